"""Log densities of frames under every Gaussian and every state."""

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import HALF, ONE, ZERO, fast_exp, fast_log, kernel

_BLOCK = 16
LOG_2PI = np.float32(np.log(2 * np.pi))


def expand(features: Array) -> Array:
    """Frames as [x², x, 1], (frames, 2 * features + 1). A Gaussian's log density is linear in this."""
    return np.concatenate([features * features, features, np.ones((len(features), 1), np.float32)], axis=1)


@kernel
def coefficients(means: Array, variances: Array, log_weights: Array) -> Array:
    """What to multiply expanded frames by to get weighted log densities, (2 * features + 1, gaussians)."""
    dimensions, count = means.shape
    result = np.empty((2 * dimensions + 1, count), np.float32)
    constant = log_weights.copy()
    for d in range(dimensions):
        for n in range(count):
            mean, variance = means[d, n], variances[d, n]
            precision = ONE / variance
            result[d, n] = -HALF * precision
            result[dimensions + d, n] = mean * precision
            constant[n] -= HALF * (mean * mean * precision + fast_log(variance) + LOG_2PI)
    for n in range(count):
        result[2 * dimensions, n] = constant[n]
    return result


@kernel
def mix(densities: Array, first_gaussian: Array) -> Array:
    """Sum each state's Gaussians: log densities (gaussians, frames) to (frames, states)."""
    states, frames = len(first_gaussian) - 1, densities.shape[1]
    scores = np.empty((frames, states), np.float32)
    peaks, totals = np.empty((_BLOCK, frames), np.float32), np.empty((_BLOCK, frames), np.float32)
    for start in range(0, states, _BLOCK):  # a block of states is turned on its side at once, a cache line at a time
        count, first = np.uint64(min(_BLOCK, states - start)), np.uint64(first_gaussian[start])
        if first_gaussian[start + np.int64(count)] - first_gaussian[start] == np.int64(count):
            for t in range(frames):
                for k in range(count):
                    scores[t, np.uint64(start) + k] = densities[first + k, t]
            continue
        for k in range(np.int64(count)):
            first, end = np.uint64(first_gaussian[start + k]), np.uint64(first_gaussian[start + k + 1])
            for t in range(frames):
                peaks[k, t], totals[k, t] = densities[first, t], ZERO
            for n in range(first + np.uint64(1), end):
                for t in range(frames):
                    peaks[k, t] = max(peaks[k, t], densities[n, t])
            for n in range(first, end):
                for t in range(frames):
                    totals[k, t] += fast_exp(densities[n, t] - peaks[k, t])
        best, total = peaks.ravel(), totals.ravel()
        for i in range(np.int64(count) * frames):
            best[i] += fast_log(total[i])
        for t in range(frames):
            for k in range(count):
                scores[t, np.uint64(start) + k] = peaks[k, t]
    return scores
