"""Fitting a mixture to recordings of what must not be taken for a word: talk, music, the sounds of a place."""

from collections.abc import Sequence

import numpy as np

from edlasr.arrays import Array, as_float32
from edlasr.errors import UserError
from edlasr.features.cepstra import Cepstra
from edlasr.features.frontend import ENERGY
from edlasr.gmm.mixture import Mixture

GAUSSIANS, FRAMES_PER_GAUSSIAN = 128, 50
MAX_FRAMES = 40_000
LOUD_RANGE = 7.0  # in log energy: fainter frames are the silence model's


def fit_background(spectra: Sequence[Array], cepstra: Cepstra, seed: int) -> Mixture:
    from sklearn.mixture import GaussianMixture

    frames = np.concatenate([cepstra.features(one)[one[:, ENERGY] > -LOUD_RANGE] for one in spectra])
    if len(frames) < FRAMES_PER_GAUSSIAN:
        raise UserError("the background recordings hold almost no sound")
    frames = np.random.default_rng(seed).permutation(frames)[:MAX_FRAMES].astype(float)
    centre = frames.mean(axis=0)
    scale = frames.std(axis=0) + 1e-3
    count = min(GAUSSIANS, len(frames) // FRAMES_PER_GAUSSIAN)
    gmm = GaussianMixture(
        count, covariance_type="diag", reg_covar=0.03, tol=0.02, init_params="random_from_data", random_state=seed
    ).fit((frames - centre) / scale)
    means, variances = gmm.means_ * scale + centre, gmm.covariances_ * scale**2
    return Mixture(as_float32(means.T), as_float32(variances.T), as_float32(np.log(gmm.weights_)))
