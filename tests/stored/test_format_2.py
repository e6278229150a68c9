"""Files of format 2 must score as they did when they were written: a network, a room, and the richer floor.

`expected.npz` holds synthetic clips in a generated room, and their scores. None of this needs PyTorch.
"""

from pathlib import Path

import numpy as np
import pytest

from edlasr import Recognizer, UserError
from edlasr.edl.environment import decoder_in

STORED = Path(__file__).parent / "format_2"
EXPECTED = dict(np.load(STORED / "expected.npz"))


@pytest.mark.parametrize("name", ["hybrid", "hybrid_env", "paper", "paper_env"])
def test_scores(name):
    preset = name.removesuffix("_env")
    recognizer = Recognizer.load(STORED / f"{preset}.model", STORED / f"{preset}.env" if name != preset else None)
    decoder, front_end = decoder_in(recognizer.model_, recognizer.environment_), recognizer.model_.front_end
    spectra = [front_end.spectrum(np.float32(EXPECTED[f"clip_{number}"] / 32768), 8000) for number in range(3)]
    np.testing.assert_allclose([decoder.decode(one).scores for one in spectra], EXPECTED[name], atol=0.1, rtol=0)


@pytest.mark.parametrize("lost", ["steps.channel", "steps.room_level"])
def test_an_environment_that_lacks_a_parameter_is_refused(lost, tmp_path):
    arrays = {name: array for name, array in np.load(STORED / "hybrid.env").items() if name != lost}
    np.savez(tmp_path / "env.npz", **arrays)
    with pytest.raises(UserError, match="damaged"):
        Recognizer.load(STORED / "hybrid.model", tmp_path / "env.npz")
