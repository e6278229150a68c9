"""Two of the paper's rivals: Wiener filtering and the log-spectral amplitude estimator, both decision-directed."""

from functools import cache

import numpy as np
from scipy.special import exp1

from edlasr.arrays import Array
from edlasr.compiled import ONE, ZERO, kernel
from edlasr.enhance.frames import carry, power_of
from edlasr.enhance.sohn import MEMORY, SohnTracker

MIN_PRIOR = np.float32(10**-2.5)
ROOT_STEPS = 1024  # table entries per unit of √v


class DecisionDirected:
    """The Wiener gain ξ / (1 + ξ), or with `lsa` that times exp(½ E1(v)), where v = γ ξ / (1 + ξ)."""

    def __init__(self, lsa: bool) -> None:
        self.boost = _lsa_boost() if lsa else np.ones(1, np.float32)
        self.tracker = SohnTracker(fourier=True)
        self.speech: Array | None = None

    def gains(self, coefficients: Array, resume: int) -> Array:
        power = power_of(coefficients)
        if self.speech is None:
            self.speech = np.ones_like(power[0])
        posterior = power / self.tracker(power, resume)
        return carry(lambda speech, frames: _gains(speech, frames, self.boost), self.speech, resume, posterior)


@cache
def _lsa_boost() -> Array:
    return np.exp(0.5 * exp1(((np.arange(3 * ROOT_STEPS) + 0.5) / ROOT_STEPS) ** 2)).astype(np.float32)


@kernel
def _gains(speech: Array, posterior: Array, boost: Array) -> Array:
    gains = np.empty_like(posterior)
    for t in range(len(posterior)):
        for k in range(len(speech)):
            heard = posterior[t, k]
            prior = max(MEMORY * speech[k] + (ONE - MEMORY) * max(heard - ONE, ZERO), MIN_PRIOR)
            gain = prior / (ONE + prior)
            gain *= boost[int(min(np.sqrt(gain * heard) * ROOT_STEPS, len(boost) - 1))]
            gains[t, k], speech[k] = gain, gain * gain * heard
    return gains
