"""A hybrid model whose ONNX graph holds float16 matrices must score as it did when it was written.

It was trained on three synthetic words. `expected.npz` holds each of them in another voice and in white noise, with
the words' scores and the network's output at each of its steps. None of this needs PyTorch.
"""

from pathlib import Path

import numpy as np
import pytest

from edlasr import Recognizer
from edlasr.recognition.decoding import Decoder

STORED = Path(__file__).parent / "format_2_float16"
EXPECTED = dict(np.load(STORED / "expected.npz"))


@pytest.mark.parametrize(("number", "word"), list(enumerate(["bat", "no", "window"])))
def test_scores_and_posteriors(number, word):
    recognizer = Recognizer.load(STORED / "hybrid.model", sample_rate=8000)
    model = recognizer.model_
    clip = np.float32(EXPECTED[f"clip_{number}"] / 32768)
    spectrum = model.front_end.spectrum(clip, 8000)
    log_posteriors = model.acoustic.network.log_posteriors(spectrum)[::2]
    np.testing.assert_allclose(log_posteriors, EXPECTED[f"log_posteriors_{number}"], atol=0.002, rtol=0)
    np.testing.assert_allclose(Decoder.of(model).decode(spectrum).scores, EXPECTED["scores"][number], atol=0.1, rtol=0)
    assert recognizer.predict([clip]).tolist() == [word]
