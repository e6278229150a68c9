"""A GMM of the noise in each DCT band, fitted by scikit-learn and sized by BIC."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from edlasr.archive import load_archive, require_shapes, save_archive
from edlasr.arrays import Array
from edlasr.audio.samples import require_rate
from edlasr.audio.silence import Gaps, quiet_frames
from edlasr.enhance.frames import Framing, power_of
from edlasr.enhance.offset import dc_offset, without_offset
from edlasr.enhance.risk import GAUSSIAN, Mixture
from edlasr.errors import UserError
from edlasr.files import PathLike

FORMAT = 1
MAX_COMPONENTS = 4
MAX_FRAMES = 2000
FRAMES_PER_COMPONENT = 25
PAUSE_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """A Gaussian mixture of a noise in each DCT band. `fit` or `load` makes one.

    Attributes
    ----------
    rate : int
        The sample rate that it serves, in Hz.
    scale : ndarray of shape (bands,)
        The standard deviation of each band.
    weights, means, deviations : ndarray of shape (bands, components)
        The mixtures, in units of `scale`. An unused component has no weight.
    """

    rate: int
    scale: Array
    weights: Array
    means: Array
    deviations: Array

    @classmethod
    def fit(cls, samples: Array, rate: int, pauses_only: bool = False) -> NoiseModel:
        """From mono float samples of noise, or of noisy speech if `pauses_only`."""
        rate = require_rate(rate, lowest=1)
        frames = noise_frames(samples, Framing(rate, fourier=False), pauses_only).astype(float)
        scale = np.sqrt(np.mean(frames**2, axis=0)) + 1e-8
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="sklearn")  # an unfinished fit just loses on BIC
            mixtures = np.array([_fit_band(band) for band in (frames / scale).T])
        return cls(rate, scale.astype(np.float32), *mixtures.transpose(1, 0, 2))

    @cached_property
    def mixtures(self) -> tuple[Mixture, ...]:
        bands = np.stack([self.weights, self.means, self.deviations], axis=2).tolist()
        return tuple(tuple((weight, mean, deviation) for weight, mean, deviation in band if weight) for band in bands)

    def save(self, path: PathLike) -> None:
        arrays = {name: getattr(self, name) for name in ("scale", "weights", "means", "deviations")}
        save_archive(path, "noise model", FORMAT, {"rate": self.rate}, arrays)

    @classmethod
    def load(cls, path: PathLike) -> NoiseModel:
        def build(meta: dict[str, Any], arrays: dict[str, Array]) -> NoiseModel:
            model = cls(meta["rate"], **arrays)
            shape = (len(Framing(model.rate, False).window), MAX_COMPONENTS)
            require_shapes([model.scale, model.weights, model.means, model.deviations], [shape[:1], *[shape] * 3])
            return model

        return load_archive(path, "noise model", FORMAT, build)


def noise_frames(samples: Array, framing: Framing, pauses_only: bool) -> Array:
    """At most MAX_FRAMES frames of coefficients: of all the samples, or of their quietest stretches."""
    if not len(samples):
        raise UserError("there are no samples to learn the noise from")
    samples = without_offset(samples, framing.rate, dc_offset(samples, framing.rate))
    samples = Gaps.find(samples, framing.rate).close(samples)
    frames = framing.analyse(np.pad(samples, (0, max(len(framing.window) - len(samples), 0)), "reflect"))
    if pauses_only:
        level = np.convolve(np.pad(np.log(power_of(frames)).mean(axis=1), 4, "edge"), np.ones(9), "valid")
        frames = frames[np.sort(quiet_frames(level, PAUSE_SHARE))]
    return frames[:: math.ceil(len(frames) / MAX_FRAMES)]


def _fit_band(values: Array) -> Array:
    """Weights, means and deviations, (3, MAX_COMPONENTS). The values have unit power, and components are added
    while BIC falls.
    """
    from sklearn.mixture import GaussianMixture

    best = np.array(GAUSSIAN).T
    least = len(values) * (np.log(2 * np.pi) + 1) + np.log(len(values))
    for count in range(2, min(MAX_COMPONENTS, int(np.count_nonzero(values)) // FRAMES_PER_COMPONENT) + 1):
        gmm = GaussianMixture(
            count,
            covariance_type="spherical",
            reg_covar=1e-3,
            init_params="random_from_data",
            weights_init=np.full(count, 1 / count),
            means_init=np.zeros((count, 1)),
            precisions_init=np.geomspace(0.5, count, count),
            random_state=0,
        ).fit(values[:, None])
        bic = (3 * count - 1) * np.log(len(values)) - 2 * len(values) * gmm.lower_bound_
        if bic >= least:
            break
        least = bic
        best = np.array([gmm.weights_, gmm.means_[:, 0], np.sqrt(gmm.covariances_)])
    return np.hstack([best, np.tile([[0], [0], [1]], MAX_COMPONENTS - best.shape[1])])
