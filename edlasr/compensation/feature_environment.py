"""The environment θ in the feature domain: from a noisy spectrum to the features that plain models score."""

import numpy as np

from edlasr.arrays import Array
from edlasr.compensation import feature_vts
from edlasr.compensation.environment import Parameters, typical_gaussian
from edlasr.compensation.feature_vts import SecondOrderEstimate
from edlasr.compensation.moreno import moreno_estimate
from edlasr.features.cepstra import FEATURES, Cepstra
from edlasr.features.frontend import BANDS, COLUMNS, ENERGY
from edlasr.gmm.mixture import Mixture
from edlasr.gmm.models import WordModels

# With `from_input`, a model that denoises compensates the denoiser's input, and its output is one more estimate.
_ZERO_SHAPES = {
    "moreno_share": (BANDS,),
    "moreno_channel": (BANDS,),
    "denoiser_strength": (BANDS,),
    "from_input": (1,),
    "map": (FEATURES, FEATURES),
    "map_scale": (FEATURES,),
    "map_shift": (FEATURES,),
}


def neutral_environment(models: WordModels) -> Parameters:
    """The parameters that go with no adaptation data: the second-order estimate alone, with no channel."""
    zeros = {name: np.zeros(shape, np.float32) for name, shape in _ZERO_SHAPES.items()}
    return feature_vts.neutral_parameters() | zeros | typical_gaussian(models)


def noisy_view(spectrum: Array, theta: Parameters) -> Array:
    """The columns of the spectrum that are compensated."""
    return np.ascontiguousarray(spectrum[:, -COLUMNS:] if theta["from_input"][0] > 0.5 else spectrum[:, :COLUMNS])


class FeatureCompensation:
    """Up to three estimates of the clean log-mel energies are mixed, band by band, and their features are mapped:

        x̂ = p + g (m - p) + s (d - h - p)
        f' = f + √v (A r + a r + b)        r = (f - mean) / spread

    p is the second-order estimate, m is Moreno's, and d is a denoiser's output, whose strength is s. The mean, the
    spread and v are those of a typical Gaussian. The energy follows the sum of the bands, with the loudest frame at 0.
    """

    def __init__(self, spectrum: Array, theta: Parameters, clean_speech: Mixture | None, cepstra: Cepstra) -> None:
        noisy = noisy_view(spectrum, theta)
        self.theta, self.cepstra = theta, cepstra
        self.second_order = SecondOrderEstimate(noisy, theta)
        self.departures: dict[str, Array] = {}  # of the other estimates from p, by the name of their share
        if clean_speech is not None and theta["moreno_share"].any():
            estimate = moreno_estimate(noisy, clean_speech, theta["moreno_channel"])
            self.departures["moreno_share"] = estimate - self.second_order.bands
        if theta["denoiser_strength"].any():
            estimate = spectrum[:, :BANDS] - theta["moreno_channel"]
            self.departures["denoiser_strength"] = estimate - self.second_order.bands
        bands = self.second_order.bands + sum(theta[name] * one for name, one in self.departures.items())

        self.power = np.exp(bands)
        self.total = self.power.sum(axis=1)
        energy = noisy[:, ENERGY] + np.log(self.total / self.second_order.noisy_power.sum(axis=1))
        self.loudest = energy.argmax()
        self.spectrum = np.column_stack([bands, energy - energy[self.loudest]])

        features = cepstra.features(self.spectrum)
        self.regressors = (features - theta["typical_mean"]) / theta["typical_spread"]
        self.deviation = np.sqrt(theta["typical_variance"])
        moves = self.regressors @ theta["map"].T + self.regressors * theta["map_scale"] + theta["map_shift"]
        self.features = features + self.deviation * moves

    def gradient(self, by_features: Array) -> Parameters:
        """Carry a gradient with respect to `features` back to the parameters."""
        theta = self.theta
        by_moves = by_features * self.deviation
        by_regressors = by_moves @ theta["map"] + by_moves * theta["map_scale"]
        by_spectrum = self.cepstra.backpropagate(by_features + by_regressors / theta["typical_spread"])
        by_energy = by_spectrum[:, ENERGY].copy()
        by_energy[self.loudest] -= by_energy.sum()
        by_bands = by_spectrum[:, :BANDS] + self.power * (by_energy / self.total)[:, None]
        own_share = 1 - sum(theta[name] for name in self.departures)
        return {
            "map": by_moves.T @ self.regressors,
            "map_scale": (by_moves * self.regressors).sum(axis=0),
            "map_shift": by_moves.sum(axis=0),
            **{name: (by_bands * one).sum(axis=0) for name, one in self.departures.items()},
            **self.second_order.gradient(by_bands * own_share),
        }
