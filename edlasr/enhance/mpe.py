"""The MPE estimators as published."""

from functools import lru_cache

import numpy as np

from edlasr.arrays import Array
from edlasr.enhance.frames import power_of
from edlasr.enhance.noise_model import NoiseModel
from edlasr.enhance.risk import RiskTables, gaussian_tables
from edlasr.enhance.sohn import SohnTracker

_risk_tables = lru_cache(maxsize=1)(RiskTables.of)


class PaperMpe:
    """The risk is taken at S = X. Without a noise model the noise is Gaussian, and its variance is tracked."""

    def __init__(self, epsilon: float, tau: int, noise: NoiseModel | None) -> None:
        self.epsilon = epsilon
        self.tau = tau
        self.noise = noise
        self.tracker = SohnTracker(fourier=False)

    def gains(self, coefficients: Array, resume: int) -> Array:
        if self.noise is not None:
            return _risk_tables(self.noise.mixtures, self.epsilon).best_gains(coefficients / self.noise.scale, self.tau)
        deviations = np.sqrt(self.tracker(power_of(coefficients), resume))
        return gaussian_tables(self.epsilon).best_gains(coefficients / deviations, self.tau)
