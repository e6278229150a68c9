"""The environment θ in the model domain.

It holds the prior of each utterance's distortion, offsets to its estimate, a room, and a map of the words' Gaussians
for what the mismatch function leaves out.
"""

from dataclasses import replace

import numpy as np

from edlasr.arrays import Array, as_float32
from edlasr.compensation.distortion import Prior
from edlasr.compensation.model_set import PRIOR_SHAPES, ModelSet
from edlasr.compensation.model_vts import Distortion, Gradient
from edlasr.compensation.room import no_room
from edlasr.features.cepstra import CEPSTRA, FEATURES
from edlasr.gmm.models import WordModels

Parameters = dict[str, Array]  # θ, in either domain

_ZERO_SHAPES = {
    "noise": (CEPSTRA,),
    "log_noise_variance": (FEATURES,),
    "channel": (CEPSTRA,),
    "log_phase": (1,),
    "means_map": (FEATURES, FEATURES),
    "variances_scale": (FEATURES,),
    "variances_pooling": (FEATURES,),
}


def neutral_environment(models: ModelSet) -> Parameters:
    """The θ that changes nothing."""
    prior = {f"prior_{name}": as_float32(getattr(models.prior, name)) for name in PRIOR_SHAPES}
    zeros = {name: np.zeros(shape, np.float32) for name, shape in _ZERO_SHAPES.items()}
    return prior | typical_gaussian(models.words) | no_room() | zeros


def typical_gaussian(words: WordModels) -> Parameters:
    """The units of a map of the Gaussians or of the features. They are part of θ, but never move."""
    means = words.means[:, words.silence_size :]
    variances = words.variances[:, words.silence_size :]
    return {
        "typical_mean": means.mean(axis=1),
        "typical_spread": means.std(axis=1) + np.float32(1e-3),
        "typical_variance": np.exp(np.log(variances).mean(axis=1)),
    }


def models_in(models: ModelSet, theta: Parameters) -> ModelSet:
    return replace(
        models,
        fast_match=GaussianMap(models.fast_match, theta).mapped,
        words=GaussianMap(models.words, theta).mapped,
        prior=prior_of(theta),
    )


def prior_of(theta: Parameters) -> Prior:
    return Prior(**{name: theta[f"prior_{name}"] for name in PRIOR_SHAPES})


def with_offsets(distortion: Distortion, theta: Parameters) -> Distortion:
    return Distortion(
        noise=distortion.noise + theta["noise"],
        noise_variance=distortion.noise_variance * np.exp(theta["log_noise_variance"]),
        channel=distortion.channel + theta["channel"],
        warp=distortion.warp,
        phase=distortion.phase * float(np.exp(theta["log_phase"][0])),
    )


class GaussianMap:
    """One map for the Gaussians of all words. With m, s and v the typical mean, spread of the means, and variance:

    μ' = μ + √v A (μ - m) / s        log σ'² = log σ² + scale + pooling (log v - log σ²)
    """

    def __init__(self, models: WordModels, theta: Parameters) -> None:
        self.words = slice(models.silence_size, None)
        typical = theta["typical_variance"][:, None]
        means = models.means.copy()
        variances = models.variances.copy()
        self.deviation = np.sqrt(typical)
        self.regressors = (means[:, self.words] - theta["typical_mean"][:, None]) / theta["typical_spread"][:, None]
        self.narrowness = np.log(typical / variances[:, self.words])
        means[:, self.words] += self.deviation * (theta["means_map"] @ self.regressors)
        variances[:, self.words] *= np.exp(
            theta["variances_scale"][:, None] + theta["variances_pooling"][:, None] * self.narrowness
        )
        self.mapped = models.with_gaussians(means, variances)

    def gradient(self, by_mapped: Gradient) -> Parameters:
        by_log_variance = (by_mapped.variances * self.mapped.variances)[:, self.words]
        return {
            "means_map": self.deviation * (by_mapped.means[:, self.words] @ self.regressors.T),
            "variances_scale": by_log_variance.sum(axis=1),
            "variances_pooling": (by_log_variance * self.narrowness).sum(axis=1),
        }
