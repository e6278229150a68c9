"""How far the frames of a spectrum stand above its noise."""

import numpy as np

from edlasr.arrays import Array
from edlasr.corpus.silence import quiet_frames
from edlasr.features.frontend import BANDS

QUIET_SHARE = 0.25
SMOOTHING_FRAMES = 7
MIN_SOUND_DB = 5.0
DB = 10 / np.log(10)  # in one unit of log energy


def quiet_level(spectrum: Array) -> Array:
    """An utterance's own noise estimate, (BANDS,): the mean of its quietest frames."""
    quiet = quiet_frames(spectrum[:, -1], QUIET_SHARE)
    return np.full(len(quiet), 1 / len(quiet), np.float32) @ spectrum[quiet, :BANDS]


def prominence(spectrum: Array) -> Array:
    """Each frame's power over the noise, in dB, averaged over the bands and over its neighbours."""
    ratios = np.exp(spectrum[:, :BANDS] - quiet_level(spectrum)).mean(axis=1)
    smooth = np.convolve(ratios, np.full(SMOOTHING_FRAMES, 1 / SMOOTHING_FRAMES))
    return DB * np.log(smooth[SMOOTHING_FRAMES // 2 :][: len(ratios)])


def is_silent(spectrum: Array) -> bool:
    """Whether nothing rises above the noise."""
    return bool(prominence(spectrum).max() < MIN_SOUND_DB)
