"""Log densities of frames under every Gaussian and every state."""

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import HALF, ONE, ZERO, fast_exp, fast_log, kernel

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
    frames = densities.shape[1]
    scores = np.empty((frames, len(first_gaussian) - 1), np.float32)
    best, total = np.empty(frames, np.float32), np.empty(frames, np.float32)
    for state in range(scores.shape[1]):
        first, end = np.uint64(first_gaussian[state]), np.uint64(first_gaussian[state + 1])
        if end - first == 1:
            for t in range(frames):
                scores[t, state] = densities[first, t]
            continue
        for t in range(frames):
            best[t], total[t] = densities[first, t], ZERO
        for n in range(first, end):
            for t in range(frames):
                best[t] = max(best[t], densities[n, t])
        for n in range(first, end):
            for t in range(frames):
                total[t] += fast_exp(densities[n, t] - best[t])
        for t in range(frames):
            best[t] += fast_log(total[t])
        for t in range(frames):
            scores[t, state] = best[t]
    return scores
