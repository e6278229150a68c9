"""Files of format 1 must score as they did in the release that wrote them.

`expected.npz` holds synthetic clips, clean and noisy, and what that release made of them. The scores also pin every
constant that a model depends on but does not store: dither, pre-emphasis, the phase term and the denoiser's tuning.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edlasr import NoiseModel, Recognizer, denoise
from edlasr.edl.environment import decoder_in
from edlasr.recognition.decoding import Decoder

STORED = Path(__file__).parent / "format_1"
EXPECTED = dict(np.load(STORED / "expected.npz"))
CLIPS = [EXPECTED[f"clip_{number}"] for number in range(8)]
TOLERANCE = 0.1  # in log-likelihoods of some thousands; rounding differs between processors


def spectra(model):
    return [model.front_end.spectrum(np.float32(clip / 32768), 8000) for clip in CLIPS]


@pytest.mark.parametrize("name", ["paper", "best", "cmn", "mpe", "paper_env", "best_env"])
def test_scores_and_probabilities(name):
    preset = name.removesuffix("_env")
    environment = STORED / f"{preset}.env" if name != preset else None
    recognizer = Recognizer.load(STORED / f"{preset}.model", environment, sample_rate=8000)
    decoder = decoder_in(recognizer.model_, recognizer.environment_)
    if environment:  # its last step, whether or not that was kept
        decoder = replace(
            decoder, acoustic=decoder.model.acoustic.in_environment(recognizer.environment_.learnt.steps[-1])
        )
    scores = [decoder.decode(one).scores for one in spectra(recognizer.model_)]
    np.testing.assert_allclose(scores, EXPECTED[name], atol=TOLERANCE, rtol=0)
    np.testing.assert_allclose(recognizer.predict_proba(CLIPS), EXPECTED[f"{name}_proba"], atol=0.005)


def test_words_after_adapting_to_the_speaker():
    """The scores may differ: that release mixed up the states of an utterance as it left that utterance out."""
    model = Recognizer.load(STORED / "best.model").model_
    words = [one.words[0] for one in Decoder.of(model).decode_speaker(spectra(model))]
    assert words == EXPECTED["best_speaker"].argmax(axis=1).tolist()


@pytest.mark.parametrize("preset", ["best", "paper"])
def test_a_noise_model(preset):
    model = NoiseModel.load(STORED / "noise.gmm")
    denoised = denoise(CLIPS[6][2000:2400], model.rate, "mpe-2-gmm", preset, model)
    np.testing.assert_allclose(denoised, EXPECTED[f"noise_{preset}"], atol=0.01)
