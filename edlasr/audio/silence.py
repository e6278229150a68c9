"""Digital silence, which is not sound, and the quiet frames from which every noise estimate starts.

Padding, dropouts and mutes leave *gaps*: runs of samples far below the recording's own noise. They say nothing about
that noise, so they are found and set aside before it is estimated.
"""

from dataclasses import dataclass

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import kernel

MIN_GAP_SECONDS = 0.01
# How far the samples of a gap may stray, as a share of the peak. The first allows for dither and lossy coding.
TOLERANCES = (1e-3, 1e-4)
FLOOR_MARGIN = 3.0  # the noise must stand this far above the tolerance, or the gaps are just its quieter moments
FLOOR_SHARE = 0.1
STEADY_SHARE, STEADY_DB = 0.2, 4.2  # in noise, the bands of this share of the frames deviate by less than that
STEADY_SECONDS, STEADY_BANDS, STEADY_BINS = 0.032, 8, 16  # frames, and bands of 500 Hz


def quiet_frames(levels: Array, share: float) -> Array:
    """The indices of the quietest `share` of the frames, and of one at least. Gaps must have been left out."""
    return levels.argsort()[: max(int(share * len(levels) + 1e-9), 1)]


def has_noise_floor(sound: Array, rate: int) -> bool:
    """Whether the quietest moments share a spectrum, as in noise. In clean speech cut tight, they differ widely."""
    size = max(round(STEADY_SECONDS * rate), 2 * STEADY_BANDS * STEADY_BINS)
    frames = sound[: len(sound) // size * size].reshape(-1, size) * np.hanning(size).astype(np.float32)
    if len(frames) < 2 / STEADY_SHARE:
        return False
    power = np.square(np.abs(np.fft.rfft(frames)[:, 1 : 1 + STEADY_BANDS * STEADY_BINS]))
    decibels = 10 * np.log10(power.reshape(-1, STEADY_BANDS, STEADY_BINS).mean(axis=2) + 1e-30)
    return bool(decibels[quiet_frames(decibels.mean(axis=1), STEADY_SHARE)].std(axis=0).mean() < STEADY_DB)


@dataclass(frozen=True, eq=False)
class Gaps:
    """`spans` is (gaps, 2): the first and the last-plus-one sample of each."""

    spans: Array
    rate: int

    def __bool__(self) -> bool:
        return len(self.spans) > 0

    @classmethod
    def find(cls, samples: Array, rate: int, min_sound: float = MIN_GAP_SECONDS) -> Gaps:
        """The gaps in mono samples. A recording with under `min_sound` seconds of sound has none."""
        samples = np.ascontiguousarray(samples, np.float32)
        frame = _min_gap(rate)
        peak = float(samples.max() - samples.min()) / 2 if len(samples) else 0.0
        for tolerance in TOLERANCES:
            gaps = cls(_flat_runs(samples, np.float32(tolerance * peak), frame), rate)
            if not gaps:
                break
            sound = gaps.close(samples)
            levels = sound[: len(sound) // frame * frame].reshape(-1, frame).std(axis=1)
            enough = len(levels) and len(sound) >= min_sound * rate
            if enough and levels[quiet_frames(levels, FLOOR_SHARE)].mean() > FLOOR_MARGIN * tolerance * peak:
                return gaps
        return cls(np.zeros((0, 2), np.int64), rate)

    @classmethod
    def of_zeros(cls, samples: Array, rate: int) -> Gaps:
        """The runs of exact zeros in mono samples, whatever the level of the rest."""
        runs = _flat_runs(np.ascontiguousarray(samples, np.float32), np.float32(0), _min_gap(rate))
        return cls(runs[samples[runs[:, 0]] == 0], rate)

    def mask(self, length: int) -> Array:
        """True for each sample that lies in a gap."""
        edges = np.concatenate([[0], self.spans.ravel(), [length]])
        return np.repeat(np.arange(len(edges) - 1) % 2 == 1, np.diff(edges))

    def close(self, samples: Array) -> Array:
        """The sound, with the gaps cut out."""
        return samples[~self.mask(len(samples))] if self else samples

    def restore(self, start: float, end: float) -> tuple[float, float]:
        """Turn a span of the closed recording, in seconds, into the span of the whole one."""
        removed = np.concatenate([[0], np.cumsum(self.spans[:, 1] - self.spans[:, 0])]) / self.rate
        cuts = self.spans[:, 0] / self.rate - removed[:-1]
        before_start = cuts.searchsorted(start, "right")
        before_end = cuts.searchsorted(end, "left")
        return start + float(removed[before_start]), end + float(removed[max(before_end, before_start)])


def _min_gap(rate: int) -> int:
    return max(round(MIN_GAP_SECONDS * rate), 8)


@kernel
def _flat_runs(samples: Array, tolerance: np.float32, min_length: int) -> Array:
    """The runs of at least `min_length` samples that stay within `tolerance` of one value.

    Such a run holds a multiple of `min_length`, so only those places are tried.
    """
    runs = np.empty((len(samples) // min_length + 1, 2), np.int64)
    count, done = 0, 0
    for place in range(0, len(samples), min_length):
        if place < done:
            continue
        start = place
        end = place + 1
        while start > done and abs(samples[start - 1] - samples[place]) <= tolerance:
            start -= 1
        while end < len(samples) and abs(samples[end] - samples[place]) <= tolerance:
            end += 1
        if end - start >= min_length:
            runs[count, 0], runs[count, 1] = start, end
            count = count + 1
            done = end
    return runs[:count]
