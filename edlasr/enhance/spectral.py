"""Two of the paper's rivals: Wiener filtering and the log-spectral amplitude estimator, both decision-directed."""

from functools import cache

import numpy as np
from scipy.special import exp1

from edlasr.arrays import Array
from edlasr.compiled import ONE, ZERO, kernel
from edlasr.enhance.frames import carry, power_of
from edlasr.enhance.sohn import MEMORY, SohnTracker

MIN_PRIOR = np.float32(10**-2.5)
STEPS = 1024  # table entries per unit of v
MIN_V, MAX_V = np.float32(1e-10), 10  # beyond the latter, the LSA gain is Wiener's to five digits


class DecisionDirected:
    """The Wiener gain ξ / (1 + ξ), or with `lsa` that times exp(½ E1(v)), where v = γ ξ / (1 + ξ)."""

    def __init__(self, lsa: bool) -> None:
        self.lsa = lsa
        self.tracker = SohnTracker(fourier=True)
        self.speech: Array | None = None

    def gains(self, coefficients: Array, resume: int) -> Array:
        power = power_of(coefficients)
        if self.speech is None:
            self.speech = np.ones_like(power[0])
        posterior = power / self.tracker(power, resume)
        excess = _lsa_excess()
        return carry(lambda speech, frames: _gains(speech, frames, self.lsa, excess), self.speech, resume, posterior)


@cache
def _lsa_excess() -> Array:
    """A table of D(v), such that exp(½ E1(v)) = √(1 + D(v) / v). The left side has a pole at 0, but D is smooth."""
    v = (np.arange(MAX_V * STEPS) + 0.5) / STEPS
    return (v * np.expm1(exp1(v))).astype(np.float32)


@kernel
def _gains(speech: Array, posterior: Array, lsa: bool, excess: Array) -> Array:
    gains = np.empty_like(posterior)
    for t in range(len(posterior)):
        for k in range(len(speech)):
            heard = posterior[t, k]
            prior = max(MEMORY * speech[k] + (ONE - MEMORY) * max(heard - ONE, ZERO), MIN_PRIOR)
            gain = prior / (ONE + prior)
            if lsa:
                v = max(gain * heard, MIN_V)
                gain *= np.sqrt(ONE + excess[int(min(v * STEPS, len(excess) - 1))] / v)
            gains[t, k] = gain
            speech[k] = gain * gain * heard
    return gains
