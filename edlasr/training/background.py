"""Fitting a mixture to recordings of what must not be taken for a word: talk, music, the sounds of a place."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from edlasr.arrays import Array, as_float32
from edlasr.corpus.audio import read_audio
from edlasr.errors import UserError
from edlasr.features.cepstra import FEATURES, Cepstra
from edlasr.features.frontend import FrontEnd
from edlasr.files import PathLike
from edlasr.gmm.mixture import Mixture
from edlasr.jobs import Workers, subsample

GAUSSIANS, FRAMES_PER_GAUSSIAN = 128, 50
MAX_FRAMES, MAX_FILES, MAX_FILE_SECONDS = 40_000, 500, 1800
EXCERPT_SECONDS = 1.5  # each is levelled alone, as a word is
LOUD_RANGE = 7.0  # in log energy: fainter frames are the silence model's


def fit_background(
    paths: Sequence[PathLike], front_end: FrontEnd, cepstra: Cepstra, seed: int, workers: Workers
) -> Mixture:
    from sklearn.mixture import GaussianMixture

    chosen = subsample(paths, MAX_FILES)
    frames = np.concatenate(list(workers.map(partial(_loud_frames, front_end, cepstra), chosen, "background")))
    if len(frames) < FRAMES_PER_GAUSSIAN:
        raise UserError(f"{paths[0]}: the background recordings hold almost no sound")
    frames = np.random.default_rng(seed).permutation(frames)[:MAX_FRAMES].astype(float)
    centre, scale = frames.mean(axis=0), frames.std(axis=0) + 1e-3
    count = min(GAUSSIANS, len(frames) // FRAMES_PER_GAUSSIAN)
    gmm = GaussianMixture(
        count, covariance_type="diag", reg_covar=0.03, tol=0.02, init_params="random_from_data", random_state=seed
    ).fit((frames - centre) / scale)
    means, variances = gmm.means_ * scale + centre, gmm.covariances_ * scale**2
    return Mixture(as_float32(means.T), as_float32(variances.T), as_float32(np.log(gmm.weights_)))


def _loud_frames(front_end: FrontEnd, cepstra: Cepstra, path: PathLike) -> Array:
    samples, rate = read_audio(path, MAX_FILE_SECONDS)
    frames = [np.zeros((0, FEATURES), np.float32)]
    for excerpt in np.array_split(samples, max(round(len(samples) / rate / EXCERPT_SECONDS), 1)):
        if len(excerpt) > rate / 10 and np.ptp(excerpt):
            spectrum = front_end.spectrum_of_sound(excerpt, rate)[0]
            frames.append(cepstra.features(spectrum)[spectrum[:, -1] > -LOUD_RANGE])
    return np.concatenate(frames)
