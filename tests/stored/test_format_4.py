"""An environment of format 4 must score as it did when it was written: it moves a pretrained head's means.

Its model and its clips are those of format 3.
"""

from pathlib import Path

import numpy as np

STORED = Path(__file__).parent / "format_4"


def test_scores(scores_of):
    scores = scores_of(STORED.with_name("format_3"), "pretrained_env", STORED)
    np.testing.assert_allclose(scores, np.load(STORED / "scores.npy"), atol=0.1, rtol=0)
