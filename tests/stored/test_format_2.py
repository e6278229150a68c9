"""Files of format 2 must score as they did when they were written: a network, a room, and the richer floor.

`expected.npz` holds synthetic clips in a generated room, and their scores. None of this needs PyTorch.
"""

from pathlib import Path

import numpy as np
import pytest

from edlasr import Recognizer, UserError

STORED = Path(__file__).parent / "format_2"
EXPECTED = dict(np.load(STORED / "expected.npz"))


@pytest.mark.parametrize("name", ["hybrid", "hybrid_env", "paper", "paper_env"])
def test_scores(name, scores_of):
    np.testing.assert_allclose(scores_of(STORED, name), EXPECTED[name], atol=0.1, rtol=0)


@pytest.mark.parametrize("lost", ["steps.channel", "steps.room_level"])
def test_an_environment_that_lacks_a_parameter_is_refused(lost, tmp_path):
    arrays = {name: array for name, array in np.load(STORED / "hybrid.env").items() if name != lost}
    np.savez(tmp_path / "env.npz", **arrays)
    with pytest.raises(UserError, match="damaged"):
        Recognizer.load(STORED / "hybrid.model", tmp_path / "env.npz")
