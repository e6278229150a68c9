"""Files of format 2 must score as they did when they were written: a network, a room, and the richer floor.

`expected.npz` holds synthetic clips in a generated room, and their scores. None of this needs PyTorch.
"""

from pathlib import Path

import numpy as np
import pytest

from edlasr import Recognizer
from edlasr.recognition.decoding import Decoder

STORED = Path(__file__).parent / "format_2"
EXPECTED = dict(np.load(STORED / "expected.npz"))


@pytest.mark.parametrize("name", ["hybrid", "hybrid_env", "paper", "paper_env"])
def test_scores(name):
    preset = name.removesuffix("_env")
    recognizer = Recognizer.load(STORED / f"{preset}.model", STORED / f"{preset}.env" if name != preset else None)
    decoder, front_end = Decoder.of(recognizer.model_, None, recognizer.environment_), recognizer.model_.front_end
    spectra = [front_end.spectrum(np.float32(EXPECTED[f"clip_{number}"] / 32768), 8000) for number in range(3)]
    np.testing.assert_allclose([decoder.decode(one).scores for one in spectra], EXPECTED[name], atol=0.1, rtol=0)
