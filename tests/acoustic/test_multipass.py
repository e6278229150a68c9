from dataclasses import replace

import numpy as np
import pytest
import soxr

from edlasr import Recognizer, VtsOptions
from edlasr.corpus import synth
from edlasr.corpus.noise import add_noise

FULL = VtsOptions(shortlist=1000, shortlist_beam=1e9, finalists=1000, finalist_beam=1e9)


@pytest.mark.parametrize("connected", [False, True])
def test_the_pruned_search_agrees_with_a_full_one(connected, trained, string_models, unseen, strings, rng):
    model = string_models["best"].model_ if connected else trained["best"]
    clips = [
        add_noise(clip, 8000, unseen.noise, 10, rng) for clip in (strings.noisy[-40:] if connected else unseen.noisy)
    ]
    spectra, full = [model.front_end.spectrum(clip, 8000) for clip in clips], replace(model.acoustic, options=FULL)
    agree = [model.acoustic.decode(one, model.graph).words == full.decode(one, model.graph).words for one in spectra]
    assert np.mean(agree) >= 0.95


def test_adapting_to_a_speaker_removes_errors(models, unseen, rng):
    """The voices have vocal tracts a quarter shorter than any in training, and each says every word eight times."""
    best, words = Recognizer.load(models["best"], sample_rate=8000), unseen.words[:6] * 8
    voices = [clip for voice in range(40, 46) for clip in synth.speak(words, voice, "en", 0)]
    clips = [add_noise(soxr.resample(clip, 8000, 6000), 8000, unseen.noise, 8, rng) for clip in voices]
    alone, together = (
        np.mean(best.predict(clips, speakers) != words * 6) for speakers in (None, np.arange(len(clips)) // len(words))
    )
    assert alone > 0.03
    assert together < 0.7 * alone


def test_one_utterance_for_each_speaker_changes_nothing(models, unseen):
    best = Recognizer.load(models["best"], sample_rate=8000)
    np.testing.assert_array_equal(best.predict_proba(unseen.noisy, np.arange(96)), best.predict_proba(unseen.noisy))
