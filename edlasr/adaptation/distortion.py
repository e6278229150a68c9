"""Estimating one clip's noise and channel: a first guess, then Gauss-Newton steps under a prior."""

from dataclasses import dataclass

import numpy as np

from edlasr.adaptation.vts import PAIR, WARP_SLOPE, Compensated, Distortion, each_stream, slopes
from edlasr.arrays import Array
from edlasr.compiled import ONE, ZERO, kernel, summing_kernel
from edlasr.corpus.silence import quiet_frames
from edlasr.features.cepstra import CEPSTRA

QUIET_SHARES = (0.1, 0.4)  # the least and the most of a clip that is taken for noise
WORD_FRAMES = 40  # a clip this short has no pauses
NOISE_PRECISION = 2.0  # of the first guess at the noise mean
VARIANCE_FRAMES = 20.0  # how many frames the prior's noise variance is worth
PHASE = 0.5
WARP = 2 * CEPSTRA  # the unknowns are the channel, the noise and then the warp
WARP_PRECISION = 300.0
MOST_WARP = 0.25


@dataclass(frozen=True, eq=False)
class Prior:
    """What is expected before a clip is heard: a Gaussian channel, (13,) and (13,), and a noise variance, (39,)."""

    channel: Array
    channel_precision: Array
    noise_variance: Array

    def log_density(self, distortion: Distortion, start: Distortion) -> float:
        """Up to a constant, for a clip whose first guess was `start`."""
        channel, noise = distortion.channel - self.channel, distortion.noise - start.noise
        return -0.5 * float(
            self.channel_precision @ (channel * channel)
            + NOISE_PRECISION * (noise @ noise)
            + WARP_PRECISION * distortion.warp**2
        )


def first_guess(features: Array, prior: Prior) -> Distortion:
    """The noise is the quietest frames, and the channel is the expected one."""
    share = max(min(1 - WORD_FRAMES / len(features), QUIET_SHARES[1]), QUIET_SHARES[0])
    quiet = features.take(quiet_frames(features[:, 0], share), axis=0)
    count = len(quiet)
    average = np.full(count, 1 / count, np.float32)
    mean = average @ quiet
    mean[CEPSTRA:] = 0
    trust = count / (count + VARIANCE_FRAMES)
    variance = trust * (average @ np.square(quiet - mean)) + (1 - trust) * prior.noise_variance
    return Distortion(mean[:CEPSTRA], variance, prior.channel, 0.0, PHASE)


def refine(heard: Compensated, statistics: Array, prior: Prior, start: Distortion) -> Distortion:
    """One step towards the most probable distortion, given a search's statistics under the models `heard`."""
    old, noisy = heard.distortion, heard.noisy
    by_mean, by_variance = slopes(statistics, noisy.means, noisy.variances)
    by_warp = heard.through(each_stream(WARP_SLOPE, heard.voiced), by_variance)[0]
    gradient, hessian, surplus, weight = _normal_equations(
        heard.jacobian, by_warp, by_mean, by_variance, statistics[-1] / noisy.variances
    )
    surprise = prior.channel - old.channel, start.noise - old.noise, -old.warp
    step = _solve(gradient, hessian, prior.channel_precision, *surprise)
    # EM for the variance: each frame counts as far as the noise is what it shows.
    frames = old.noise_variance * weight
    scatter = old.noise_variance * np.maximum(frames + 2 * old.noise_variance * surplus, 0)
    variance = (scatter + VARIANCE_FRAMES * prior.noise_variance) / (frames + VARIANCE_FRAMES)
    warp = min(max(old.warp + float(step[WARP]), -MOST_WARP), MOST_WARP)
    return Distortion(old.noise + step[CEPSTRA:WARP], variance, old.channel + step[:CEPSTRA], warp, old.phase)


@kernel
def _solve(
    gradient: Array, hessian: Array, channel_precision: Array, channel: Array, noise: Array, warp: float
) -> Array:
    """Add the priors, which pull by the last three arguments, and solve by elimination. It overwrites the first two."""
    for i in range(CEPSTRA):
        gradient[i] += channel_precision[i] * channel[i]
        hessian[i, i] += channel_precision[i]
        gradient[CEPSTRA + i] += NOISE_PRECISION * noise[i]
        hessian[CEPSTRA + i, CEPSTRA + i] += NOISE_PRECISION
    gradient[WARP] += WARP_PRECISION * warp
    hessian[WARP, WARP] += WARP_PRECISION
    for i in range(WARP + 1):
        for row in range(WARP + 1):
            factor = ZERO if row == i else hessian[row, i] / hessian[i, i]
            gradient[row] -= factor * gradient[i]
            for column in range(WARP + 1):
                hessian[row, column] -= factor * hessian[i, column]
    step = np.empty(WARP + 1, np.float32)
    for i in range(WARP + 1):
        step[i] = gradient[i] / hessian[i, i]
    return step


@summing_kernel
def _normal_equations(
    jacobian: Array, by_warp: Array, by_mean: Array, by_variance: Array, weights: Array
) -> tuple[Array, Array, Array, Array]:
    """The gradient (27,) and the Gauss-Newton Hessian of the unknowns, and two sums for the variance."""
    count = weights.shape[1]
    gradient, hessian = np.zeros(WARP + 1), np.zeros((WARP + 1, WARP + 1))
    surplus, weight = np.full(len(weights), ZERO), np.full(len(weights), ZERO)
    mixed = np.zeros((CEPSTRA, CEPSTRA))
    for d in range(len(weights)):
        a, b, c = ZERO, ZERO, ZERO
        for n in range(count):
            a += by_warp[d, n] * by_mean[d, n]
            b += by_warp[d, n] * by_warp[d, n] * weights[d, n]
            c += by_warp[d, n] * weights[d, n]
        gradient[WARP] += a
        hessian[WARP, WARP] += b
        diagonal, a, b = jacobian[PAIR[d % CEPSTRA, d % CEPSTRA]], ZERO, ZERO
        for n in range(count):
            a += (ONE - diagonal[n]) * by_variance[d, n]
            b += (ONE - diagonal[n]) * weights[d, n]
        surplus[d], weight[d] = a, b
        if d < CEPSTRA:
            hessian[WARP, CEPSTRA + d] = c
    for i in range(CEPSTRA):
        for j in range(CEPSTRA):
            slope = jacobian[PAIR[i, j]]
            a, b, c = ZERO, ZERO, ZERO
            for n in range(count):
                a += slope[n] * by_mean[j, n]
                b += slope[n] * weights[j, n]
                c += slope[n] * weights[j, n] * by_warp[j, n]
            gradient[i] += a
            hessian[WARP, i] += c
            mixed[i, j] = b
    for i in range(CEPSTRA):
        a, b = ZERO, ZERO
        for n in range(count):
            a += by_mean[i, n]
            b += weights[i, n]
        gradient[CEPSTRA + i] = a - gradient[i]
        hessian[WARP, CEPSTRA + i] -= hessian[WARP, i]
        hessian[i, WARP], hessian[CEPSTRA + i, WARP] = hessian[WARP, i], hessian[WARP, CEPSTRA + i]
        for j in range(i + 1):
            a = ZERO
            for k in range(CEPSTRA):
                left, right, middle = jacobian[PAIR[i, k]], jacobian[PAIR[j, k]], weights[k]
                for n in range(count):
                    a += left[n] * middle[n] * right[n]
            hessian[i, j] = hessian[j, i] = a
            hessian[i, CEPSTRA + j] = hessian[CEPSTRA + j, i] = mixed[i, j] - a
            hessian[j, CEPSTRA + i] = hessian[CEPSTRA + i, j] = mixed[j, i] - a
            both = a - mixed[i, j] - mixed[j, i] + (b if i == j else ZERO)
            hessian[CEPSTRA + i, CEPSTRA + j] = hessian[CEPSTRA + j, CEPSTRA + i] = both
    return gradient, hessian, surplus, weight
