"""Model-domain VTS: what clean Gaussians become in a noise and through a channel, and the gradients of that map."""

from dataclasses import dataclass
from math import factorial

import numpy as np

from edlasr.arrays import Array, as_float32
from edlasr.compiled import HALF, ONE, ZERO, fast_exp, fast_log, kernel
from edlasr.features.cepstra import CEPSTRA, DCT, FEATURES
from edlasr.features.frontend import BANDS, MODEL_RATE, band_centres
from edlasr.gmm.models import WordModels

_TO_BANDS = np.ascontiguousarray(DCT.T)
# The Jacobian G = C diag(s) Cᵀ is symmetric, so only its upper triangle is stored: entry (i, j) is row PAIR[i, j].
_ROWS, _COLUMNS = np.triu_indices(CEPSTRA)
PAIR = np.zeros((CEPSTRA, CEPSTRA), np.uint64)
PAIR[_ROWS, _COLUMNS] = PAIR[_COLUMNS, _ROWS] = np.arange(len(_ROWS))
_JACOBIAN = DCT[_ROWS] * DCT[_COLUMNS]
NO_NOISE = np.zeros(FEATURES, np.float32)


def _warp_slope() -> Array:
    """How cepstra change as the spectrum is read at frequencies scaled by exp(warp), at a warp of 0."""
    centres = band_centres(MODEL_RATE)
    orders = np.arange(CEPSTRA) * np.pi / BANDS
    shift = centres / np.gradient(centres) * np.minimum((BANDS - 0.5 - np.arange(BANDS)) / 3, 1)  # the top edge stays
    slopes = -np.sqrt(2 / BANDS) * orders * np.sin(orders * (np.arange(BANDS)[:, None] + 0.5))
    return (DCT @ (shift[:, None] * slopes)).astype(np.float32)


WARP_SLOPE = _warp_slope()
_ORDERS = np.arange(16, dtype=np.float32)
_WARP_SERIES = as_float32(np.array([np.linalg.matrix_power(WARP_SLOPE, k).ravel() / factorial(k) for k in range(16)]))


@dataclass(frozen=True, eq=False)
class Distortion:
    """One utterance's surroundings, as float32 cepstra: `noise` and `channel` are (13,), `noise_variance` is (39,).

    `warp` is the log of the factor by which the voice's frequencies are scaled, as a vocal tract's length does.
    `phase` is the exponent under which speech and noise add: 1 adds powers and 0.5 adds magnitudes.
    """

    noise: Array
    noise_variance: Array
    channel: Array
    warp: float
    phase: float


@dataclass(frozen=True, eq=False)
class Gradient:
    """Of a score, with respect to the clean Gaussians, each (39, gaussians), and to the distortion."""

    means: Array
    variances: Array
    distortion: Distortion


@dataclass(frozen=True, eq=False)
class Compensated:
    """Noisy models, with the clean ones that they came from and the slope of the map between them."""

    noisy: WordModels
    clean: WordModels
    distortion: Distortion
    warped_means: Array  # (39, gaussians): the clean means after the warp
    gap: Array  # (bands, gaussians): log speech over noise
    lift: Array  # (bands, gaussians): log of the sum over noise
    share: Array  # (bands, gaussians): how much of each noisy band is speech
    jacobian: Array  # (91, gaussians)

    def gradient(self, statistics: Array) -> Gradient:
        """The exact gradient of the score whose `Likelihoods.statistics` these are."""
        clean = self.clean
        phase = np.float32(self.distortion.phase)
        by_mean, by_variance = gaussian_gradients(statistics, self.noisy.means, self.noisy.variances)
        means, variances = self.through(by_mean, by_variance)
        by_jacobian = _jacobian_gradient(
            self.jacobian, by_mean, by_variance, self.warped_means, clean.variances, self.distortion.noise_variance
        )
        rest = 1 - self.jacobian[PAIR.diagonal()]
        noise_variance = np.einsum("sin,in->si", by_variance.reshape(3, *rest.shape), rest).ravel()
        by_lift = _TO_BANDS @ by_mean[:CEPSTRA]
        by_odds = (_JACOBIAN.T @ by_jacobian) * self.share * (1 - self.share)
        means[:CEPSTRA] = DCT @ (by_lift * self.share + phase * by_odds)
        channel = means[:CEPSTRA].sum(axis=1)
        by_phase = np.vdot(by_odds, self.gap) + np.vdot(by_lift, self.share * self.gap - self.lift) / phase
        noise = by_mean[:CEPSTRA].sum(axis=1) - channel
        means = each_stream(warping(self.distortion.warp).T, means)
        return Gradient(means, variances, Distortion(noise, noise_variance, channel, 0.0, float(by_phase)))

    def through(self, means: Array, variances: Array) -> tuple[Array, Array]:
        """G m and G² v for each Gaussian and stream. G is symmetric, so this serves in either direction."""
        return propagate(self.jacobian, means, variances, NO_NOISE)


def each_stream(matrix: Array, means: Array) -> Array:
    """Multiply the statics, the deltas and the delta-deltas of (39, gaussians) by one (13, 13) matrix."""
    return (matrix @ means.reshape(3, CEPSTRA, -1)).reshape(means.shape)


def warping(warp: float) -> Array:
    """exp(warp × WARP_SLOPE), by its series."""
    return (np.float32(warp) ** _ORDERS @ _WARP_SERIES).reshape(CEPSTRA, CEPSTRA)


def compensate(models: WordModels, distortion: Distortion) -> Compensated:
    """The first-order VTS of Moreno, Raj and Stern, with C the DCT, A the warp and γ the phase exponent:

        μy = μn + C lift(Cᵀ (A μx + h - μn))        G = C diag(share) Cᵀ

    The deltas' means and all variances pass through G.
    """
    warped_means = each_stream(warping(distortion.warp), models.means)
    gap = _TO_BANDS @ (warped_means[:CEPSTRA] + (distortion.channel - distortion.noise)[:, None])
    share, lift = _mismatch(gap, np.float32(distortion.phase))
    jacobian = _JACOBIAN @ share
    means, variances = propagate(jacobian, warped_means, models.variances, distortion.noise_variance)
    np.add(DCT @ lift, distortion.noise[:, None], out=means[:CEPSTRA])
    noisy = WordModels(means, variances, models.log_weights, models.first_gaussian, models.topology)
    return Compensated(noisy, models, distortion, warped_means, gap, lift, share, jacobian)


@kernel
def _mismatch(gap: Array, phase: np.float32) -> tuple[Array, Array]:
    """Per band, for a gap u of speech over noise: speech's share of the sum, and the sum's height over the noise.

    share = 1 / (1 + exp(-γ u))        lift = log(1 + exp(γ u)) / γ
    """
    share, lift = np.empty_like(gap), np.empty_like(gap)
    gaps = gap.ravel()
    shares = share.ravel()
    lifts = lift.ravel()
    for i in range(len(gaps)):
        weaker = fast_exp(-min(abs(phase * gaps[i]), np.float32(15)))
        shares[i] = (ONE if gaps[i] > ZERO else weaker) / (ONE + weaker)
        lifts[i] = max(gaps[i], ZERO) + fast_log(ONE + weaker) * (ONE / phase)
    return share, lift


@kernel
def propagate(jacobian: Array, means: Array, variances: Array, noise_variance: Array) -> tuple[Array, Array]:
    """G μ and diag(G Σx G + (I - G) Σn), for the statics, the deltas and the delta-deltas.

    First-order VTS has (I - G) on both sides of Σn. Using it once gives a larger variance where speech and noise are
    level, which accounts for the random phase between them.
    """
    new_means, new_variances = np.empty_like(means), np.empty_like(means)
    for base in range(0, len(means), CEPSTRA):
        mean = means[base:]
        variance = variances[base:]
        for i in range(CEPSTRA):
            mean_out = new_means[base + i]
            variance_out = new_variances[base + i]
            diagonal = jacobian[PAIR[i, i]]
            noise = noise_variance[base + i]
            for n in range(np.uint64(means.shape[1])):
                mean_sum = ZERO
                variance_sum = (ONE - diagonal[n]) * noise
                for j in range(CEPSTRA):
                    slope = jacobian[PAIR[i, j], n]
                    mean_sum += slope * mean[j, n]
                    variance_sum += slope * slope * variance[j, n]
                mean_out[n], variance_out[n] = mean_sum, variance_sum
    return new_means, new_variances


@kernel
def gaussian_gradients(statistics: Array, means: Array, variances: Array) -> tuple[Array, Array]:
    """The gradient of the log-likelihood with respect to these means and variances, each (39, gaussians):

    ∂L/∂μ = Σ γ (x - μ) / σ²        ∂L/∂σ² = ½ Σ γ ((x - μ)² / σ² - 1) / σ²
    """
    by_mean, by_variance = np.empty_like(means), np.empty_like(means)
    dimensions = len(means)
    for d in range(dimensions):
        squares = statistics[d]
        sums = statistics[dimensions + d]
        counts = statistics[2 * dimensions]
        for n in range(means.shape[1]):
            mean = means[d, n]
            precision = ONE / variances[d, n]
            error = sums[n] - counts[n] * mean
            by_mean[d, n] = error * precision
            by_variance[d, n] = HALF * precision * ((squares[n] - mean * (sums[n] + error)) * precision - counts[n])
    return by_mean, by_variance


@kernel
def _jacobian_gradient(
    jacobian: Array, by_mean: Array, by_variance: Array, means: Array, variances: Array, noise_variance: Array
) -> Array:
    """With m = ∂L/∂μy and v = ∂L/∂σy², summed over the streams, and over (i, j) and (j, i), which share an entry:

        ∂L/∂Gij = m(i) μx(j) + 2 v(i) Gij σx²(j) - δij v(i) σn²(i)

    The static means do not pass through G, so they have no first term.
    """
    result = np.empty_like(jacobian)
    for i in range(CEPSTRA):
        for j in range(i + 1):
            slope = jacobian[PAIR[i, j]]
            target = result[PAIR[i, j]]
            count = HALF if i == j else ONE
            for n in range(len(target)):
                of_means, of_variances = ZERO, ZERO
                for base in range(CEPSTRA, FEATURES, CEPSTRA):
                    of_means += by_mean[base + i, n] * means[base + j, n] + by_mean[base + j, n] * means[base + i, n]
                for base in range(0, FEATURES, CEPSTRA):
                    of_variances += by_variance[base + i, n] * variances[base + j, n]
                    of_variances += by_variance[base + j, n] * variances[base + i, n]
                target[n] = count * (of_means + (slope[n] + slope[n]) * of_variances)
        for d in range(i, FEATURES, CEPSTRA):
            for n in range(len(target)):
                target[n] -= by_variance[d, n] * noise_variance[d]
    return result
