"""Log densities of frames under every Gaussian and every state, and the statistics that follow from a search."""

from dataclasses import dataclass

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import HALF, ONE, ZERO, fast_exp, fast_log, inlined, kernel
from edlasr.gmm.models import WordModels
from edlasr.hmm.search import Search

BLOCK_STATES = 16  # a cache line of scores
LOG_2PI = np.float32(np.log(2 * np.pi))
MIN_LOG_POSTERIOR = np.float32(-30)  # smaller numbers would turn denormal, which is slow
MIN_LOG_SHARE = np.float32(-14)  # a Gaussian with less of its state than this gets none of the frame
MIN_OCCUPANCY = np.float32(1e-5)  # where competing paths agree, their weights cancel to less than this
ONLY_STRING = np.ones(1, np.float32)  # the weights of a search through one transcript


@kernel
def expand(features: Array) -> Array:
    """Frames as [x², x, 1], (frames, 2 * features + 1). A Gaussian's log density is linear in this."""
    count = features.shape[1]
    frames = np.full((len(features), 2 * count + 1), ONE)
    for t in range(len(features)):
        for d in range(count):
            frames[t, d] = features[t, d] * features[t, d]
            frames[t, count + d] = features[t, d]
    return frames


def coefficients(models: WordModels) -> Array:
    """What to multiply expanded frames by to get weighted log densities, (2 * features + 1, gaussians)."""
    return gaussian_coefficients(models.means, models.variances, models.log_weights)


@dataclass(frozen=True, eq=False)
class Likelihoods:
    """Expanded `frames` under `models`: `densities` is (gaussians, frames), and `state_scores` is (frames, states)."""

    models: WordModels
    table: Array
    frames: Array
    densities: Array
    state_scores: Array

    @classmethod
    def of(cls, models: WordModels, frames: Array, table: Array | None = None) -> Likelihoods:
        """`table` saves working out the models' `coefficients` again."""
        table = coefficients(models) if table is None else table
        densities = table.T @ frames.T
        return cls(models, table, frames, densities, _mix(densities, models.first_gaussian))

    def feature_gradient(self, found: Search, weights: Array) -> Array:
        """The gradient of `weights @ found.scores` with respect to the features, (frames, features)."""
        shares = _posteriors(self.densities, self.state_scores, self.models.first_gaussian, *_paths(found, weights))
        by_squares, by_features = np.split(shares @ self.table[:-1].T, 2, axis=1)
        return 2 * self.frames[:, by_squares.shape[1] : -1] * by_squares + by_features

    def statistics(self, found: Search, weights: Array = ONLY_STRING) -> Array:
        """Expanded frames summed by Gaussian along the weighted strings' paths: (2 * features + 1, gaussians).

        It is also the gradient of `weights @ found.scores` with respect to the Gaussians' coefficients.
        """
        first_gaussian = self.models.first_gaussian
        return _sum_frames(self.frames, self.densities, self.state_scores, first_gaussian, *_paths(found, weights))

    def expected_statistics(self, occupancies: Array) -> Array:
        """As `statistics`, for the float32 state occupancies of a forward-backward pass, (states, frames)."""
        return (
            self.frames.T @ _share_states(self.densities, self.state_scores, self.models.first_gaussian, occupancies).T
        )


def _paths(found: Search, weights: Array) -> tuple[Array, Array]:
    """The states of the paths that have any weight, (paths, frames), and those weights."""
    chosen = (np.abs(weights) > 1e-5).nonzero()[0]
    states = np.empty((len(chosen), found.frames), np.int64)
    for row, index in enumerate(chosen):
        states[row] = found.path(index).states
    return states, weights[chosen].astype(np.float32)


@kernel
def gaussian_coefficients(means: Array, variances: Array, log_weights: Array) -> Array:
    """log w N(x; μ, σ²) = Σ (-1 / 2σ²) x² + Σ (μ / σ²) x + log w - ½ Σ (μ² / σ² + log 2πσ²)"""
    dimensions, count = means.shape
    result = np.empty((2 * dimensions + 1, count), np.float32)
    constant = log_weights.copy()
    for d in range(dimensions):
        for n in range(count):
            mean = means[d, n]
            variance = variances[d, n]
            precision = ONE / variance
            result[d, n] = -HALF * precision
            result[dimensions + d, n] = mean * precision
            constant[n] -= HALF * (mean * mean * precision + fast_log(variance) + LOG_2PI)
    for n in range(count):
        result[2 * dimensions, n] = constant[n]
    return result


@kernel
def _mix(densities: Array, first_gaussian: Array) -> Array:
    """score(t, s) = peak + log Σ exp(density(n, t) - peak), over the state's Gaussians n, whose largest is the peak.

    The result is (frames, states), so each block of states is transposed as it is finished.
    """
    states = len(first_gaussian) - 1
    frames = densities.shape[1]
    scores = np.empty((frames, states), np.float32)
    peaks = np.empty((BLOCK_STATES, frames), np.float32)
    totals = np.empty((BLOCK_STATES, frames), np.float32)
    for start in range(0, states, BLOCK_STATES):
        count = np.uint64(min(BLOCK_STATES, states - start))
        first = np.uint64(first_gaussian[start])
        one_gaussian_each = first_gaussian[start + np.int64(count)] - first_gaussian[start] == np.int64(count)
        if one_gaussian_each:
            for t in range(frames):
                for k in range(count):
                    scores[t, np.uint64(start) + k] = densities[first + k, t]
            continue
        for k in range(np.int64(count)):
            first = np.uint64(first_gaussian[start + k])
            end = np.uint64(first_gaussian[start + k + 1])
            for t in range(frames):
                peaks[k, t] = densities[first, t]
                totals[k, t] = ZERO
            for n in range(first + np.uint64(1), end):
                for t in range(frames):
                    peaks[k, t] = max(peaks[k, t], densities[n, t])
            for n in range(first, end):
                for t in range(frames):
                    totals[k, t] += fast_exp(densities[n, t] - peaks[k, t])
        best = peaks.ravel()
        total = totals.ravel()
        for i in range(np.int64(count) * frames):
            best[i] += fast_log(total[i])
        for t in range(frames):
            for k in range(count):
                scores[t, np.uint64(start) + k] = peaks[k, t]
    return scores


@inlined
def _occupancy(paths: Array, weights: Array, path: int, t: int) -> np.float32:
    """The summed weight of the paths that are in this path's state; 0 for all but the first of them."""
    total = ZERO
    for other in range(len(paths)):
        if paths[other, t] == paths[path, t]:
            if other < path:
                return ZERO
            total += weights[other]
    return total if abs(total) > MIN_OCCUPANCY else ZERO


@kernel
def _posteriors(densities: Array, state_scores: Array, first_gaussian: Array, paths: Array, weights: Array) -> Array:
    """γ(t, n) = occupancy(t, s) × exp(density(n, t) - score(t, s)), where Gaussian n belongs to state s."""
    posteriors = np.full(densities.shape[::-1], ZERO)
    for t in range(paths.shape[1]):
        for path in range(len(paths)):
            state = paths[path, t]
            occupancy = _occupancy(paths, weights, path, t)
            for n in range(first_gaussian[state], first_gaussian[state + 1] if occupancy else 0):
                posteriors[t, n] = occupancy * fast_exp(
                    max(densities[n, t] - state_scores[t, state], MIN_LOG_POSTERIOR)
                )
    return posteriors


@kernel
def _sum_frames(
    frames: Array, densities: Array, state_scores: Array, first_gaussian: Array, paths: Array, weights: Array
) -> Array:
    """Σt γ(t, n) frame(t), with γ as in `_posteriors`. Few Gaussians are on a path at once, so this beats a product."""
    sums = np.full((len(densities), frames.shape[1]), ZERO)
    used = np.zeros(len(densities), np.bool_)
    for t in range(paths.shape[1]):
        frame = frames[t]
        for path in range(len(paths)):
            state = paths[path, t]
            occupancy = _occupancy(paths, weights, path, t)
            for n in range(first_gaussian[state], first_gaussian[state + 1] if occupancy else 0):
                log_share = densities[n, t] - state_scores[t, state]
                if log_share > MIN_LOG_SHARE:
                    posterior = occupancy * fast_exp(log_share)
                    row = sums[n]
                    used[n] = True
                    for d in range(len(frame)):
                        row[d] += posterior * frame[d]
    statistics = np.full(sums.shape[::-1], ZERO)
    for n in range(len(sums)):
        if used[n]:
            for d in range(len(statistics)):
                statistics[d, n] = sums[n, d]
    return statistics


@kernel
def _share_states(densities: Array, state_scores: Array, first_gaussian: Array, occupancies: Array) -> Array:
    """posterior(n, t) = occupancy(s, t) × exp(density(n, t) - score(t, s)), where Gaussian n belongs to state s."""
    posteriors = np.empty_like(densities)
    for state in range(len(occupancies)):
        scores = state_scores[:, state].copy()
        occupancy = occupancies[state]
        for n in range(first_gaussian[state], first_gaussian[state + 1]):
            for t in range(len(scores)):
                posteriors[n, t] = occupancy[t] * fast_exp(max(densities[n, t] - scores[t], MIN_LOG_POSTERIOR))
    return posteriors
