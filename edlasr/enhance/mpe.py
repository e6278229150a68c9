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

    def __init__(self, pooled: bool, noise: NoiseModel | None) -> None:
        self.pooled, self.noise, self.tracker = pooled, noise, SohnTracker(fourier=False)

    def gains(self, coefficients: Array, resume: int) -> Array:
        if self.noise is not None:
            return _risk_tables(self.noise.mixtures).best_gains(coefficients / self.noise.scale, self.pooled)
        deviations = np.sqrt(self.tracker(power_of(coefficients), resume))
        return gaussian_tables().best_gains(coefficients / deviations, self.pooled)
