"""The default MPE estimator: the risk is taken at an a priori estimate of the speech, and not at the noisy signal.

That estimate is the decision-directed one of Ephraim and Malah (1984), with the second step and the harmonic
regeneration of Plapous, Marro and Scalart (2006).
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import HALF, ONE, ZERO, fast_log, kernel
from edlasr.enhance.frames import Framing, power_of
from edlasr.enhance.noise_model import NoiseModel
from edlasr.enhance.risk import GAINS, GAUSSIAN, Mixture, risks
from edlasr.enhance.settings import EPSILONS
from edlasr.enhance.tracking import GROUP, blur_bands, track_noise

AMPLITUDE_SCALE = 0.58  # the a priori SNR overstates weak speech
NOISE_MARGIN = np.float32(1.35)
MEMORY = np.float32(0.95)
MIN_PRIOR = np.float32(0.012)
OWN_SHARE = np.float32(0.25)  # of the a priori SNR, from the frame itself
BLUR = np.float32(0.08)
HARMONICS = 0.42
GAIN_FLOOR = np.float32(0.06)
PAUSE_SNR, PAUSE_GAIN = 0.026, 0.2  # a frame with less speech than this is turned down towards that

LEVELS, LOWEST, HIGHEST = 96, -8.0, 8.0
LOG_SNRS = np.linspace(LOWEST, HIGHEST, LEVELS)  # at which the gains are tabulated


@dataclass(frozen=True, eq=False)
class APrioriGain:
    """A gain for each a priori SNR, which comes from the frames before and, if `pooled`, after.

    `table` has the gains at LOG_SNRS, for each band or for all. `harmonics` is the weight of the regenerated ones.
    """

    framing: Framing
    pooled: bool
    table: Array
    harmonics: float = HARMONICS

    def gains(self, coefficients: Array, resume: int) -> Array:
        power = power_of(coefficients)
        noise = track_noise(power) * NOISE_MARGIN
        posterior = _over_noise(power, noise)
        forward = _decision_directed(posterior, False)
        backward = _decision_directed(posterior, True) if self.pooled else forward
        prior = blur_bands(_second_step(forward, backward, posterior), BLUR)
        first = _look_up(prior, self.table)

        # Rectifying a voiced sound spreads power to all its harmonics, which shows where the lost ones were.
        rough = self.framing.synthesise(coefficients * first, whole=True)
        harmonics = _over_noise(power_of(self.framing.analyse(np.abs(rough))), noise)
        gains = _look_up(prior + self.harmonics * harmonics * (1 - first), self.table)

        speech = np.vecdot(gains * gains, power) / noise.sum(axis=1).repeat(GROUP)[: len(power)]
        speech = np.convolve(speech, np.array([1, 2, 3, 2, 1], np.float32) / 9)[2:-2]
        gains *= (PAUSE_GAIN + (1 - PAUSE_GAIN) * speech / (speech + PAUSE_SNR))[:, None]
        return gains


def mpe_table(noise: NoiseModel | None, epsilon: float = EPSILONS["best"]) -> Array:
    """The noise level is always tracked, so a noise model gives only the shape of each band's distribution."""
    return _least_risk((GAUSSIAN,) if noise is None else noise.mixtures[::2] + noise.mixtures[-1:], epsilon)


@lru_cache(maxsize=4)
def _least_risk(mixtures: tuple[Mixture, ...], epsilon: float) -> Array:
    """The gain of least risk at each a priori SNR, for speech of either sign: (mixtures, LEVELS)."""
    sizes = AMPLITUDE_SCALE * np.exp(LOG_SNRS / 2)
    curves = {}
    for mixture in set(mixtures):
        risk = risks(sizes, mixture, epsilon) + risks(-sizes, mixture, epsilon)
        curves[mixture] = np.where(sizes < epsilon, 0, GAINS[risk.argmin(axis=1)])
    return np.maximum(np.array([curves[mixture] for mixture in mixtures], np.float32), GAIN_FLOOR)


@kernel
def _over_noise(power: Array, noise: Array) -> Array:
    result = np.empty_like(power)
    for t in range(len(power)):
        frame = power[t]
        level = noise[t // GROUP]
        target = result[t]
        for k in range(len(frame)):
            target[k] = min(frame[k] / level[k], np.float32(1e8))
    return result


@kernel
def _decision_directed(posterior: Array, backwards: bool) -> Array:
    """Each frame's a priori SNR, mostly from the clean power estimated for the frame before it."""
    result = np.empty_like(posterior)
    speech = np.full(posterior.shape[1], ZERO)
    for step in range(len(posterior)):
        t = len(posterior) - 1 - step if backwards else step
        frame = posterior[t]
        target = result[t]
        for k in range(len(frame)):
            prior = max(MEMORY * speech[k] + (ONE - MEMORY) * (frame[k] - ONE), MIN_PRIOR)
            wiener = prior / (ONE + prior)
            target[k] = prior
            speech[k] = wiener * wiener * frame[k]
    return result


@kernel
def _second_step(forward: Array, backward: Array, posterior: Array) -> Array:
    """Join the two directions, which lag at onsets and at endings, and apply their Wiener gain to the frame."""
    result = np.empty_like(posterior)
    first = forward.ravel()
    second = backward.ravel()
    heard = posterior.ravel()
    target = result.ravel()
    for i in range(len(target)):
        prior = np.float32(0.8) * np.sqrt(first[i] * second[i]) + np.float32(0.2) * HALF * (first[i] + second[i])
        wiener = prior / (ONE + prior)
        target[i] = OWN_SHARE * wiener * wiener * heard[i] + (ONE - OWN_SHARE) * prior
    return result


@kernel
def _look_up(prior: Array, table: Array) -> Array:
    gains = np.empty_like(prior)
    places = gains.ravel()
    values = prior.ravel()
    for i in range(len(places)):
        place = (fast_log(values[i]) - np.float32(LOWEST)) * np.float32((LEVELS - 1) / (HIGHEST - LOWEST))
        places[i] = min(max(place, ZERO), np.float32(LEVELS - 1.001))
    stride = np.uint32(LEVELS if len(table) > 1 else 0)
    entries = table.ravel()
    for t in range(len(gains)):
        row = gains[t]
        for k in range(len(row)):
            below = np.uint32(row[k])
            entry = np.uint32(k) * stride + below
            row[k] = entries[entry] + (row[k] - np.float32(below)) * (entries[entry + np.uint32(1)] - entries[entry])
    return gains
