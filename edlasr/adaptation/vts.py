"""Model-domain VTS: what clean Gaussians become in a noise and through a channel, and the gradients of that map."""

from dataclasses import dataclass

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import HALF, ONE, ZERO, fast_exp, fast_log, kernel
from edlasr.features.cepstra import CEPSTRA, DCT
from edlasr.hmm.models import WordModels

_TO_BANDS = np.ascontiguousarray(DCT.T)
# The Jacobian G = C diag(s) Cᵀ is symmetric, so only its upper triangle is stored: entry (i, j) is row _PAIR[i, j].
_ROWS, _COLUMNS = np.triu_indices(CEPSTRA)
_PAIR = np.zeros((CEPSTRA, CEPSTRA), np.uint64)
_PAIR[_ROWS, _COLUMNS] = _PAIR[_COLUMNS, _ROWS] = np.arange(len(_ROWS))
_JACOBIAN = DCT[_ROWS] * DCT[_COLUMNS]


@dataclass(frozen=True, eq=False)
class Distortion:
    """One clip's surroundings, as float32 cepstra: `noise` and `channel` are (13,), `noise_variance` is (39,).

    `phase` is the exponent under which speech and noise add: 1 adds powers and 0.5 adds magnitudes.
    """

    noise: Array
    noise_variance: Array
    channel: Array
    phase: float


@dataclass(frozen=True, eq=False)
class Compensated:
    """Noisy models, with the clean ones that they came from and the slope of the map between them."""

    noisy: WordModels
    clean: WordModels
    distortion: Distortion
    gap: Array  # (bands, gaussians): log speech over noise
    share: Array  # (bands, gaussians): how much of each noisy band is speech
    jacobian: Array  # (91, gaussians)

    def slopes(self, statistics: Array) -> tuple[Array, Array]:
        """The gradient of the log-likelihood with respect to the noisy means and variances, each (39, gaussians)."""
        return _slopes(statistics, self.noisy.means, self.noisy.variances)


def compensate(models: WordModels, distortion: Distortion) -> Compensated:
    gap = _TO_BANDS @ (models.means[:CEPSTRA] + (distortion.channel - distortion.noise)[:, None])
    share, lift = _mismatch(gap, np.float32(distortion.phase))
    jacobian = _JACOBIAN @ share
    means, variances = _propagate(jacobian, models.means, models.variances, distortion.noise_variance)
    np.add(DCT @ lift, distortion.noise[:, None], out=means[:CEPSTRA])
    noisy = WordModels(means, variances, models.log_weights, models.stay, models.first_gaussian, models.first_state)
    return Compensated(noisy, models, distortion, gap, share, jacobian)


@kernel
def _mismatch(gap: Array, phase: np.float32) -> tuple[Array, Array]:
    """Per band: speech's share of the sum, and how far the sum lies above the noise."""
    share, lift = np.empty_like(gap), np.empty_like(gap)
    gaps, shares, lifts = gap.ravel(), share.ravel(), lift.ravel()
    for i in range(len(gaps)):
        weaker = fast_exp(-min(abs(phase * gaps[i]), np.float32(15)))
        shares[i] = (ONE if gaps[i] > ZERO else weaker) / (ONE + weaker)
        lifts[i] = max(gaps[i], ZERO) + fast_log(ONE + weaker) / phase
    return share, lift


@kernel
def _propagate(jacobian: Array, means: Array, variances: Array, noise_variance: Array) -> tuple[Array, Array]:
    """G μ and diag(G Σx G + (I - G) Σn (I - G)), for the statics, the deltas and the delta-deltas."""
    new_means, new_variances = np.empty_like(means), np.empty_like(means)
    for base in range(0, len(means), CEPSTRA):
        mean, variance, noise = means[base:], variances[base:], noise_variance[base:]
        for i in range(CEPSTRA):
            mean_out, variance_out, diagonal = new_means[base + i], new_variances[base + i], jacobian[_PAIR[i, i]]
            for n in range(means.shape[1]):
                first, second = ZERO, (ONE - diagonal[n] - diagonal[n]) * noise[i]
                for j in range(CEPSTRA):
                    slope = jacobian[_PAIR[i, j], n]
                    first += slope * mean[j, n]
                    second += slope * slope * (variance[j, n] + noise[j])
                mean_out[n], variance_out[n] = first, second
    return new_means, new_variances


@kernel
def _slopes(statistics: Array, means: Array, variances: Array) -> tuple[Array, Array]:
    by_mean, by_variance = np.empty_like(means), np.empty_like(means)
    dimensions = len(means)
    for d in range(dimensions):
        squares, sums, counts = statistics[d], statistics[dimensions + d], statistics[2 * dimensions]
        for n in range(means.shape[1]):
            mean, precision = means[d, n], ONE / variances[d, n]
            error = sums[n] - counts[n] * mean
            by_mean[d, n] = error * precision
            by_variance[d, n] = HALF * precision * ((squares[n] - mean * (sums[n] + error)) * precision - counts[n])
    return by_mean, by_variance


@kernel
def apply(matrices: Array, vectors: Array) -> Array:
    """Multiply each Gaussian's symmetric matrix, (91, gaussians), into each 13 rows of `vectors`."""
    result = np.empty_like(vectors)
    for base in range(0, len(vectors), CEPSTRA):
        block = vectors[base:]
        for i in range(CEPSTRA):
            row = result[base + i]
            for n in range(vectors.shape[1]):
                total = ZERO
                for j in range(CEPSTRA):
                    total += matrices[_PAIR[i, j], n] * block[j, n]
                row[n] = total
    return result
