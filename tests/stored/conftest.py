import numpy as np
import pytest

from edlasr import Recognizer
from edlasr.edl.environment import decoder_in


@pytest.fixture
def scores_of():
    """The scores of a folder's three clips. A name that ends in `_env` is that model in its environment."""

    def scores(folder, name, environments=None):
        kind, clips = name.removesuffix("_env"), dict(np.load(folder / "expected.npz"))
        recognizer = Recognizer.load(
            folder / f"{kind}.model", (environments or folder) / f"{kind}.env" if name != kind else None
        )
        decoder, front_end = decoder_in(recognizer.model_, recognizer.environment_), recognizer.model_.front_end
        spectra = [front_end.spectrum(np.float32(clips[f"clip_{number}"] / 32768), 8000) for number in range(3)]
        return [decoder.decode(one).scores for one in spectra]

    return scores
