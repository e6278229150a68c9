"""A GMM of the training speech's log-mel frames, against which feature-domain VTS estimates an environment."""

from collections.abc import Sequence

import numpy as np

from edlasr.arrays import as_float32
from edlasr.features.frontend import BANDS
from edlasr.gmm.mixture import Mixture
from edlasr.training.examples import Example

CLEAN_GAUSSIANS = 64
CLEAN_FRAMES = 9600


def fit_clean_speech(examples: Sequence[Example], seed: int) -> Mixture:
    from sklearn.mixture import GaussianMixture

    rng = np.random.default_rng(seed)
    spectra = (examples[index].spectrum for index in rng.integers(0, len(examples), CLEAN_FRAMES))
    frames = np.array([spectrum[rng.integers(len(spectrum)), :BANDS] for spectrum in spectra], float)
    gmm = GaussianMixture(
        CLEAN_GAUSSIANS,
        covariance_type="diag",
        reg_covar=0.05,
        tol=0.02,
        init_params="random_from_data",
        random_state=seed,
    ).fit(frames)
    return Mixture(as_float32(gmm.means_).T, as_float32(gmm.covariances_).T, as_float32(np.log(gmm.weights_)))
