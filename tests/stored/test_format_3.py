"""Files of format 3 must score as they did when they were written: a denoiser that EDL weighs, and a pretrained head.

The encoder is tiny and random. `expected.npz` holds synthetic clips in generated noise, and their scores.
"""

from pathlib import Path

import numpy as np
import pytest

from edlasr import Recognizer
from edlasr.edl.environment import decoder_in

STORED = Path(__file__).parent / "format_3"
EXPECTED = dict(np.load(STORED / "expected.npz"))


@pytest.mark.parametrize("name", ["mpe", "mpe_env", "pretrained", "pretrained_env"])
def test_scores(name):
    kind = name.removesuffix("_env")
    recognizer = Recognizer.load(STORED / f"{kind}.model", STORED / f"{kind}.env" if name != kind else None)
    decoder, front_end = decoder_in(recognizer.model_, recognizer.environment_), recognizer.model_.front_end
    spectra = [front_end.spectrum(np.float32(EXPECTED[f"clip_{number}"] / 32768), 8000) for number in range(3)]
    np.testing.assert_allclose([decoder.decode(one).scores for one in spectra], EXPECTED[name], atol=0.1, rtol=0)
