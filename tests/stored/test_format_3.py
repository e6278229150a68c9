"""Files of format 3 must score as they did when they were written: a denoiser that EDL weighs, and a pretrained head.

The encoder is tiny and random. `expected.npz` holds synthetic clips in generated noise, and their scores.
"""

from pathlib import Path

import numpy as np
import pytest

STORED = Path(__file__).parent / "format_3"
EXPECTED = dict(np.load(STORED / "expected.npz"))


@pytest.mark.parametrize("name", ["mpe", "mpe_env", "pretrained", "pretrained_env"])
def test_scores(name, scores_of):
    np.testing.assert_allclose(scores_of(STORED, name), EXPECTED[name], atol=0.1, rtol=0)
