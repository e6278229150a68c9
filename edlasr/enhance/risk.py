"""The probability of error of a shrinkage estimator (the paper's equations 4, 5 and 7), and the gains that minimise it.

Everything is in units of the noise's standard deviation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from edlasr.arrays import Array
from edlasr.compiled import ONE, ZERO, kernel
from edlasr.enhance.frames import CONTEXT

Mixture = tuple[tuple[float, float, float], ...]  # each component's weight, mean and deviation

GAUSSIAN: Mixture = ((1.0, 0.0, 1.0),)
STEPS = 100
GAINS = np.arange(1, STEPS + 1) / STEPS  # a gain of 0 is a limit, and is dealt with apart

# A table has a row for each of a set of values, evenly spaced in S / (|S| + knee): dense near ε, and reaching infinity.
KNEE = 5 / 3  # in units of ε
GAUSSIAN_ROWS, MIXTURE_ROWS = 1025, 193
_WIDTH = 112  # STEPS, padded to a whole number of vectors
_NUMBER_BITS = 127  # enough to hold the number of a gain
_PADDING = np.float32(2)  # above any probability, so never the least


def risks(values: Array, mixture: Mixture, tolerance: float) -> Array:
    """P(|a (S + W) - S| > ε) for each value of S and each of the GAINS, (values, STEPS).

    Each tail is summed as it is, never as one minus the other, so that tiny risks keep their digits.
    """
    bias, reach = values[:, None] * (1 - GAINS) / GAINS, tolerance / GAINS
    tails = (w * (ndtr((mean - bias - reach) / sd) + ndtr((bias - reach - mean) / sd)) for w, mean, sd in mixture)
    return np.asarray(sum(tails))


@dataclass(frozen=True, eq=False)
class RiskTables:
    """`tables` is (distinct mixtures, rows, gains), and `of_band` says which serves each band; one entry serves all."""

    tables: Array
    of_band: Array
    epsilon: float

    @classmethod
    def of(cls, mixtures: Sequence[Mixture], epsilon: float) -> RiskTables:
        distinct = {mixture: number for number, mixture in enumerate(dict.fromkeys(mixtures))}
        places = np.linspace(-1, 1, GAUSSIAN_ROWS if len(distinct) == 1 else MIXTURE_ROWS)
        values = KNEE * epsilon * places / np.maximum(1 - np.abs(places), 1e-9)
        tables = np.full((len(distinct), len(values), _WIDTH), _PADDING)
        for mixture, number in distinct.items():
            own = risks(values, mixture, epsilon)
            tables[number, :, :STEPS] = np.maximum(own, 1e-25)  # denormal numbers are slow
        return cls(tables, np.array([distinct[mixture] for mixture in mixtures]), epsilon)

    def best_gains(self, values: Array, tau: int) -> Array:
        """For (frames, bands), the gain of least risk, summed over the frame itself and `tau` frames on each side.

        Ties go to the smallest gain.
        """
        # Blocks start at multiples of CONTEXT. With a ring that divides it, a frame has the same slot in a block as
        # in the whole recording, and so the sums round alike.
        size = next(size for size in range(2 * tau + 1, CONTEXT + 1) if CONTEXT % size == 0)
        by_band = np.ascontiguousarray(values.T, np.float32)
        epsilon = np.float32(self.epsilon)
        knee = np.float32(KNEE * self.epsilon)
        return _best_gains(by_band, self.tables, self.of_band, epsilon, knee, tau, tuple(range(size))).T


@lru_cache(maxsize=4)
def gaussian_tables(epsilon: float) -> RiskTables:
    return RiskTables.of([GAUSSIAN], epsilon)


@kernel
def _best_gains(
    values: Array,
    tables: Array,
    of_band: Array,
    epsilon: np.float32,
    knee: np.float32,
    tau: int,
    slots: tuple[int, ...],
) -> Array:
    size = len(slots)  # a tuple's length is known to the compiler, which can then unroll the sum over the ring
    bands, frames = values.shape
    gains = np.full((bands, frames), ZERO)
    ring = np.full(size * _WIDTH, ZERO)  # the risks of the frames in the window, and zeros in the other slots
    entries = tables.ravel()
    half = np.float32((tables.shape[1] - 1) / 2)
    for band in range(bands):
        table = of_band[band % len(of_band)] * tables.shape[1]
        lost = 0  # a gain of 0 loses each value of the window that is outside the tolerance
        filled = -tau
        for t in range(-tau, frames):
            lost += t + tau < frames and abs(values[band, t + tau]) >= epsilon
            lost -= t > tau and abs(values[band, t - tau - 1]) >= epsilon
            if t < 0 or not lost:
                continue
            for other in range(max(filled, t - tau), t - tau + size):
                inside = 0 <= other < frames and other <= t + tau
                value = values[band, other] if inside else ZERO
                place = min(half + half * value / (abs(value) + knee), np.float32(1.9999) * half)
                upper = place - np.float32(int(place)) if inside else ZERO
                lower = ONE - upper if inside else ZERO
                row = np.uint64((table + int(place)) * _WIDTH)
                slot = np.uint64(other % size * _WIDTH)
                for b in range(np.uint64(_WIDTH)):
                    ring[slot + b] = lower * entries[row + b] + upper * entries[row + np.uint64(_WIDTH) + b]
            filled = t + tau + 1
            least = np.int32(2**31 - 1)
            for a in range(_WIDTH):  # summed afresh: a running sum would drown the small risks in rounding
                risk = ZERO
                for frame in range(size):
                    risk += ring[frame * _WIDTH + a]
                # Positive floats sort as their bits do. With the gain's number in the lowest, one minimum finds both.
                least = min(least, np.int32((np.float32(risk).view(np.int32) & np.int32(~_NUMBER_BITS)) | np.int32(a)))
            if least < np.float32(lost).view(np.int32):
                gains[band, t] = GAINS[least & _NUMBER_BITS]
    return gains
