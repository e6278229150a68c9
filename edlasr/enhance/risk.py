"""The probability of error of a shrinkage estimator (the paper's equations 4, 5 and 7), and the gains that minimise it.

Everything is in units of the noise's standard deviation.
"""

from functools import cache

import numpy as np
from scipy.special import ndtr

from edlasr.arrays import Array
from edlasr.compiled import ONE, ZERO, kernel

GAINS = 100  # steps from 0 to 1
TAIL_REACH = 12  # deviations either side of zero that the tables cover
TAIL_STEPS = 64  # table entries per deviation
_POINTS = np.linspace(-TAIL_REACH, TAIL_REACH, 2 * TAIL_REACH * TAIL_STEPS + 1)
_INVERSES = (GAINS / np.arange(1, GAINS + 1)).astype(np.float32)


def tail_tables(weights: Array, means: Array, deviations: Array) -> Array:
    """P(W > u) and P(-W > u) on a grid of u, for mixtures (bands, components): (bands, 2, points).

    Each tail is summed as it is, never as one minus the other, so that tiny risks keep their digits.
    """
    tables = np.zeros((len(weights), 2, len(_POINTS)), np.float32)
    for band, component in zip(*np.nonzero(weights), strict=True):
        centres = np.array([[1], [-1]]) * means[band, component]
        tables[band] += weights[band, component] * ndtr((centres - _POINTS) / deviations[band, component])
    tables[tables < 1e-25] = 0  # denormal numbers are slow
    return tables


@cache
def gaussian_tails() -> Array:
    return tail_tables(np.ones((1, 1)), np.zeros((1, 1)), np.ones((1, 1)))


def best_gains(values: Array, tails: Array, tolerance: float, reach: int) -> Array:
    """For `values` of the signal, (frames, bands), the gain with the least risk summed over `reach` frames each side.

    `tails` has a table for each band, or one for all. Ties go to the smallest gain.
    """
    return _best_gains(np.ascontiguousarray(values.T, np.float32), tails, np.float32(tolerance), reach).T


@kernel
def _best_gains(values: Array, tails: Array, tolerance: np.float32, reach: int) -> Array:
    bands, frames = values.shape
    gains = np.full((bands, frames), ZERO)
    rows = np.empty((2 * reach + 1, GAINS), np.float32)  # the risks of the frames in the window, in a ring
    total = np.empty(GAINS, np.float32)
    ranks = total.view(np.int32)  # positive floats sort as their bits do, and integer minima vectorise
    for band in range(bands):
        signal, table = values[band], tails[band % len(tails)]
        lost, filled = 0, 0  # a gain of 0 loses each value of the window that is outside the tolerance
        for t in range(-reach, frames):
            if t + reach < frames and abs(signal[t + reach]) >= tolerance:
                lost += 1
            if t > reach and abs(signal[t - reach - 1]) >= tolerance:
                lost -= 1
            if t < 0 or not lost:
                continue
            first, end = max(t - reach, 0), min(t + reach + 1, frames)
            for other in range(max(filled, first), end):
                _risks(signal[other], table, tolerance, rows[other % len(rows)])
            filled = end
            for a in range(GAINS):
                total[a] = ZERO
            for other in range(first, end):  # summed afresh: a running sum would drown the small risks in rounding
                row = rows[other % len(rows)]
                for a in range(GAINS):
                    total[a] += row[a]
            least = ranks[0]
            for a in range(GAINS):
                least = min(least, ranks[a])
            best = GAINS - 1
            for a in range(GAINS):
                best = min(best, a if ranks[a] == least else GAINS)
            if total[best] < lost:
                gains[band, t] = (best + 1) / GAINS
    return gains


@kernel
def _risks(value: np.float32, table: Array, tolerance: np.float32, risks: Array) -> None:
    """P(W > (ε + (1 - a) S) / a) + P(-W > (ε - (1 - a) S) / a) for each gain a above 0."""
    steps, last = np.float32(TAIL_STEPS), np.float32(table.shape[1] - 1.001)
    for a in range(GAINS):
        risks[a] = ZERO
    for side in range(2):
        signed, tail = value if side == 0 else -value, table[side]
        slope, shift = (tolerance + signed) * steps, (np.float32(TAIL_REACH) - signed) * steps
        for a in range(GAINS - 1, -1, -1):
            place = slope * _INVERSES[a] + shift
            if place >= last and slope >= ZERO:  # smaller gains lie further out still
                break
            place = min(max(place, ZERO), last)
            below = np.uint32(place)
            part = place - np.float32(below)
            risks[a] += tail[below] * (ONE - part) + tail[below + np.uint32(1)] * part
