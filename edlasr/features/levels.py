"""How far the frames of a spectrum stand above its noise."""

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.silence import quiet_frames
from edlasr.compiled import ZERO, kernel
from edlasr.features.frontend import BANDS, ENERGY, FRAMES_PER_SECOND

QUIET_SHARE = 0.25
SMOOTHING_FRAMES = 7
SUSTAINED_FRAMES = 8
LIMIT_DB = 12.0  # over the sustained peak: the syllables of a short word stay under this
MIN_SOUND_DB = 5.0
SPEECH_RISE_DB = 12.0
LEVEL_DB, FAINT_DB, MIN_TAIL_FRAMES = 3.0, 15.0, 5  # a tail is this near a word's lowest, and this far under its peak
DB = 10 / np.log(10)  # in one unit of log energy
_OVER_TIME = np.array([1, 2, 2, 2, 1], np.float32) / 8


def spectrum_of(power: Array) -> Array:
    """The spectrum of mel energies, (frames, BANDS), as the front end would give it: with the loudest frame at 0."""
    power = np.hstack([power, power.sum(axis=1, keepdims=True)])
    return np.log(power / power[:, -1].max())


def quiet_level(spectrum: Array) -> Array:
    """An utterance's own noise estimate, (BANDS,): the mean of its quietest frames."""
    quiet = quiet_frames(spectrum[:, ENERGY], QUIET_SHARE)
    return np.full(len(quiet), 1 / len(quiet), np.float32) @ spectrum[quiet, :BANDS]


def speech_level(spectrum: Array) -> np.float32:
    """The log energy at which a recording's words peak. Neither a bang nor a long pause moves it.

    It is the upper quartile of the peaks of those seconds that rise well over the noise.
    """
    energy = spectrum[:, ENERGY]
    peaks = np.maximum.reduceat(energy, np.arange(0, len(energy), FRAMES_PER_SECOND))
    noise = energy[quiet_frames(energy, QUIET_SHARE)].mean()
    sounding = np.sort(peaks[peaks >= min(noise + SPEECH_RISE_DB / DB, peaks.max())])
    return sounding[3 * len(sounding) // 4]


def sustained(levels: Array) -> Array:
    """The level that is held for SUSTAINED_FRAMES from each frame on, as a vowel's is and a click's is not."""
    return np.lib.stride_tricks.sliding_window_view(levels, min(SUSTAINED_FRAMES, len(levels))).min(axis=1)


def sustained_peak(levels: Array) -> float:
    return float(sustained(levels).max())


def limited(spectrum: Array) -> Array:
    """With whatever rises far over the sustained peak turned down, such as a bang within a word."""
    energy = spectrum[:, ENERGY]
    ceiling = np.float32(min(sustained_peak(energy) + LIMIT_DB / DB, energy.max()))
    return spectrum - np.maximum(energy, ceiling)[:, None]


def prominence(spectrum: Array) -> Array:
    """Each frame's power over the noise, in dB, averaged over the bands and over its neighbours."""
    ratios = np.exp(spectrum[:, :BANDS] - quiet_level(spectrum)).mean(axis=1)
    smooth = np.convolve(ratios, np.full(SMOOTHING_FRAMES, 1 / SMOOTHING_FRAMES))
    return DB * np.log(smooth[SMOOTHING_FRAMES // 2 :][: len(ratios)])


def without_tails(rise: Array, spans: Array) -> Array:
    """The words' first and end frames, (words, 2), without any faint and level run of frames that a word ends in.

    `rise` is the frames' `prominence`.
    A word's last states also stand for a room's tail. Under the noise they are as good as silence, and may run on.
    """
    cut = spans.copy()
    for place, (start, end) in enumerate(spans):
        own = rise[start : max(end - SMOOTHING_FRAMES // 2, start)]  # the rest is smeared with the next word
        faint = min(own.min() + LEVEL_DB, max(own.max() - FAINT_DB, LEVEL_DB)) if len(own) else 0
        audible = start + np.flatnonzero(own > faint)
        if len(audible) and end - audible[-1] > MIN_TAIL_FRAMES:
            cut[place, 1] = audible[-1] + 1
    return cut


def is_silent(spectrum: Array) -> bool:
    """Whether nothing rises above the noise."""
    return bool(prominence(spectrum).max() < MIN_SOUND_DB)


@kernel
def blurred(power: Array) -> Array:
    """A weighted mean over five frames, and then a plain one over three bands."""
    over_time = np.full(power.shape, ZERO)
    result = np.empty_like(power)
    for t in range(len(power)):
        for k in range(len(_OVER_TIME)):
            source = power[min(max(t + k - len(_OVER_TIME) // 2, 0), len(power) - 1)]
            for b in range(BANDS):
                over_time[t, b] += _OVER_TIME[k] * source[b]
        for b in range(BANDS):
            result[t, b] = (over_time[t, max(b - 1, 0)] + over_time[t, b] + over_time[t, min(b + 1, BANDS - 1)]) / 3
    return result
