"""Estimating one utterance's noise, channel and warp: a first guess, then Gauss-Newton steps under a prior."""

from dataclasses import dataclass

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.silence import quiet_frames
from edlasr.compensation.model_vts import (
    NO_NOISE,
    PAIR,
    WARP_SLOPE,
    Compensated,
    Distortion,
    each_stream,
    gaussian_gradients,
    propagate,
)
from edlasr.compensation.options import VtsOptions
from edlasr.compiled import ONE, ZERO, inlined, kernel, summing_kernel
from edlasr.features.cepstra import CEPSTRA, FEATURES
from edlasr.gmm.models import columns

# The share of an utterance that the first guess takes for noise. Strings of words have fewer pauses than single ones.
MIN_QUIET_SHARE, MAX_QUIET_SHARE, STRING_QUIET_SHARE = 0.1, 0.4, 0.2
WORD_FRAMES = 40  # an utterance this short has no pauses
NOISE_PRECISION = 2.0  # of the first guess at the noise mean
VARIANCE_FRAMES = 20.0  # how many frames the prior's noise variance is worth
WARP_PRECISION = 300.0
MAX_USED_SHARE = 0.4  # where a path uses fewer of the Gaussians than this, picking them out saves time
NOISE, WARP = CEPSTRA, 2 * CEPSTRA  # where these begin among the unknowns, which open with the channel
UNKNOWNS = WARP + 1


@dataclass(frozen=True, eq=False)
class Prior:
    """What is expected of any utterance: a Gaussian channel, (13,) and (13,), and a noise variance, (39,)."""

    channel: Array
    channel_precision: Array
    noise_variance: Array


@dataclass(frozen=True, eq=False)
class DistortionEstimator:
    """For one utterance, whose noise is expected near the `start` that its quietest frames give."""

    prior: Prior
    start: Distortion
    max_warp: float

    @classmethod
    def of(cls, features: Array, prior: Prior, options: VtsOptions, one_word: bool) -> DistortionEstimator:
        share = min(max(1 - WORD_FRAMES / len(features), MIN_QUIET_SHARE), MAX_QUIET_SHARE)
        if not one_word:
            share = min(share, max(STRING_QUIET_SHARE, WORD_FRAMES / len(features)))
        noise, variance = _first_guess(features, quiet_frames(features[:, 0], share), prior.noise_variance)
        return cls(prior, Distortion(noise, variance, prior.channel, 0.0, options.phase), options.max_warp)

    def log_prior(self, distortion: Distortion) -> float:
        """Up to a constant."""
        channel = distortion.channel - self.prior.channel
        noise = distortion.noise - self.start.noise
        return -0.5 * float(
            self.prior.channel_precision @ (channel * channel)
            + NOISE_PRECISION * (noise @ noise)
            + WARP_PRECISION * distortion.warp**2
        )

    def refine(self, compensated: Compensated, statistics: Array) -> Distortion:
        """One step towards the most probable distortion, given a search's statistics under the compensated models."""
        old = compensated.distortion
        noisy = compensated.noisy
        prior = self.prior
        by_gaussian = [statistics, noisy.means, noisy.variances, compensated.warped_means, compensated.jacobian]
        if len(used := statistics[-1].nonzero()[0]) < MAX_USED_SHARE * len(noisy.log_weights):
            by_gaussian = [columns(one, used) for one in by_gaussian]
        statistics, means, variances, warped_means, jacobian = by_gaussian
        by_mean, by_variance = gaussian_gradients(statistics, means, variances)
        warp_slopes = propagate(jacobian, each_stream(WARP_SLOPE, warped_means), by_variance, NO_NOISE)[0]
        weights = statistics[-1] / variances
        gradient, hessian = _normal_equations(jacobian, warp_slopes, by_mean, weights)
        expected = prior.channel, prior.channel_precision, self.start.noise
        channel, noise, warp = _newton_step(gradient, hessian, old.channel, old.noise, old.warp, *expected)
        variance = _noise_variance(jacobian, by_variance, weights, old.noise_variance, prior.noise_variance)
        return Distortion(noise, variance, channel, min(max(warp, -self.max_warp), self.max_warp), old.phase)


@kernel
def _first_guess(features: Array, quiet: Array, prior_variance: Array) -> tuple[Array, Array]:
    """The mean of the quiet frames' statics, and their variance under the prior. The deltas of noise have mean 0."""
    mean, variance = np.full(FEATURES, ZERO), np.full(FEATURES, ZERO)
    for t in quiet:
        for d in range(CEPSTRA):
            mean[d] += features[t, d] / np.float32(len(quiet))
    for t in quiet:
        for d in range(FEATURES):
            variance[d] += (features[t, d] - mean[d]) * (features[t, d] - mean[d])
    for d in range(FEATURES):
        variance[d] = _smoothed(variance[d], len(quiet), prior_variance[d])
    return mean[:CEPSTRA], variance


@inlined
def _smoothed(scatter: float, frames: float, prior_variance: float) -> float:
    return (scatter + VARIANCE_FRAMES * prior_variance) / (frames + VARIANCE_FRAMES)


@kernel
def _newton_step(
    gradient: Array,
    hessian: Array,
    channel: Array,
    noise: Array,
    warp: float,
    prior_channel: Array,
    channel_precision: Array,
    prior_noise: Array,
) -> tuple[Array, Array, float]:
    """The channel, the noise and the warp after a step of (H + P)⁻¹ (g + P d). It overwrites g and H.

    P is the prior's precision, and d leads from the present values to its means. The matrix is symmetric and positive
    definite, so Gaussian elimination needs only its upper triangle, and no pivots.
    """
    for i in range(CEPSTRA):
        gradient[i] += channel_precision[i] * (prior_channel[i] - channel[i])
        hessian[i, i] += channel_precision[i]
        gradient[NOISE + i] += NOISE_PRECISION * (prior_noise[i] - noise[i])
        hessian[NOISE + i, NOISE + i] += NOISE_PRECISION
    gradient[WARP] -= WARP_PRECISION * warp
    hessian[WARP, WARP] += WARP_PRECISION
    for i in range(UNKNOWNS):
        for row in range(i + 1, UNKNOWNS):
            factor = hessian[i, row] / hessian[i, i]
            gradient[row] -= factor * gradient[i]
            for column in range(np.uint64(row), np.uint64(UNKNOWNS)):
                hessian[row, column] -= factor * hessian[i, column]
    step = gradient
    for i in range(UNKNOWNS - 1, -1, -1):
        for column in range(i + 1, UNKNOWNS):
            step[i] -= hessian[i, column] * step[column]
        step[i] /= hessian[i, i]
    new_channel = np.empty(CEPSTRA, np.float32)
    new_noise = np.empty(CEPSTRA, np.float32)
    for i in range(CEPSTRA):
        new_channel[i], new_noise[i] = channel[i] + step[i], noise[i] + step[NOISE + i]
    return new_channel, new_noise, warp + step[WARP]


@summing_kernel
def _noise_variance(jacobian: Array, by_variance: Array, weights: Array, old: Array, prior_variance: Array) -> Array:
    """An EM step, in which each frame counts as far as it shows the noise. For feature d, summed over the Gaussians:

    frames = σn² Σ (1 - Gdd) γ / σ²        scatter = σn² (frames + 2 σn² Σ (1 - Gdd) ∂L/∂σ²)
    """
    variance = np.empty(FEATURES, np.float32)
    for d in range(FEATURES):
        diagonal = jacobian[PAIR[d % CEPSTRA, d % CEPSTRA]]
        gradient = ZERO
        precision = ZERO
        for n in range(weights.shape[1]):
            gradient += (ONE - diagonal[n]) * by_variance[d, n]
            precision += (ONE - diagonal[n]) * weights[d, n]
        frames = old[d] * precision
        variance[d] = _smoothed(old[d] * max(frames + 2 * old[d] * gradient, 0), frames, prior_variance[d])
    return variance


@summing_kernel
def _normal_equations(jacobian: Array, warp_slopes: Array, by_mean: Array, weights: Array) -> tuple[Array, Array]:
    """The gradient (27,) of the channel, the noise and the warp, and the upper triangle of their Gauss-Newton Hessian.

    A noisy mean moves by J = [G, I - G, v] with them, where v is its slope with the warp, and the first two blocks act
    on the statics alone. With e = ∂L/∂μ and W = γ / σ², summed over the Gaussians:

        g = Σ Jᵀ e        H = Σ Jᵀ W J

    The noise's blocks follow from the channel's: for instance (I - G) W G = W G - G W G.
    """
    count = weights.shape[1]
    gradient, hessian = np.zeros(UNKNOWNS), np.zeros((UNKNOWNS, UNKNOWNS))
    g_w = np.zeros((CEPSTRA, CEPSTRA))
    for d in range(len(weights)):
        v_e, v_w_v, v_w = ZERO, ZERO, ZERO
        for n in range(count):
            v_e += warp_slopes[d, n] * by_mean[d, n]
            v_w_v += warp_slopes[d, n] * warp_slopes[d, n] * weights[d, n]
            v_w += warp_slopes[d, n] * weights[d, n]
        gradient[WARP] += v_e
        hessian[WARP, WARP] += v_w_v
        if d < CEPSTRA:
            hessian[NOISE + d, WARP] = v_w
    for i in range(CEPSTRA):
        for j in range(CEPSTRA):
            slope = jacobian[PAIR[i, j]]
            g_e = ZERO
            g_w_entry = ZERO
            g_w_v = ZERO
            for n in range(count):
                g_e += slope[n] * by_mean[j, n]
                g_w_entry += slope[n] * weights[j, n]
                g_w_v += slope[n] * weights[j, n] * warp_slopes[j, n]
            gradient[i] += g_e
            hessian[i, WARP] += g_w_v
            g_w[i, j] = g_w_entry
    for i in range(CEPSTRA):
        e, w = ZERO, ZERO
        for n in range(count):
            e += by_mean[i, n]
            w += weights[i, n]
        gradient[NOISE + i] = e - gradient[i]
        hessian[NOISE + i, WARP] -= hessian[i, WARP]
        for j in range(i + 1):
            g_w_g = ZERO
            for k in range(CEPSTRA):
                left = jacobian[PAIR[i, k]]
                right = jacobian[PAIR[j, k]]
                middle = weights[k]
                for n in range(count):
                    g_w_g += left[n] * middle[n] * right[n]
            hessian[j, i] = g_w_g
            hessian[i, NOISE + j] = g_w[i, j] - g_w_g
            hessian[j, NOISE + i] = g_w[j, i] - g_w_g
            hessian[NOISE + j, NOISE + i] = g_w_g - g_w[i, j] - g_w[j, i] + (w if i == j else ZERO)
    return gradient, hessian
