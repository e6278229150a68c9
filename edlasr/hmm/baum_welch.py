"""The bridge to hmmlearn: Baum-Welch through its forward-backward, and words as ordinary `GMMHMM`s."""

from collections.abc import Sequence

import numpy as np
from hmmlearn.hmm import GMMHMM

from edlasr.arrays import Array
from edlasr.features.cepstra import Cepstra
from edlasr.hmm.models import SILENCE, WordModels
from edlasr.hmm.scoring import coefficients, expand, mix
from edlasr.hmm.training import Takes, stretch
from edlasr.jobs import Workers

DEEPEST = -40.0  # no state is less likely than this, in logs, beside a frame's best: so no path underflows
FRAMES_AT_ONCE = 2000


class WordHMM(GMMHMM):
    """One word between silences, whose "observations" are each frame's state likelihoods, already worked out.

    Scoring stays in one matrix product, and the caller can close the unfinished states on a take's last frame.
    """

    def _check(self) -> None:
        """The topology is built by `_chain`, so it is not validated again on every call."""

    def _compute_likelihood(self, X: Array) -> Array:
        return X


def train_baum_welch(models: WordModels, takes: Takes, iterations: int, workers: Workers) -> WordModels:
    """hmmlearn gives the expectations. The maximisation is ours: it shares the silence and floors the variances."""
    for _ in range(iterations):
        models = takes.estimate(models, takes.total(models, expected_statistics, workers))
    return models


def expected_statistics(models: WordModels, cepstra: Cepstra, spectra: Sequence[Array]) -> Array:
    """Expanded frames summed by Gaussian over all paths through a one-word model."""
    states, start, transitions = _chain(models)
    hmm = WordHMM(len(states), implementation="scaling")
    hmm.startprob_, hmm.transmat_ = start, transitions
    table = coefficients(models.means, models.variances, models.log_weights)
    total = np.zeros(table.shape)
    step = max(FRAMES_AT_ONCE // max(map(len, spectra)), 1)
    for first in range(0, len(spectra), step):
        features = [cepstra.features(stretch(spectrum, len(states) - 2)) for spectrum in spectra[first : first + step]]
        lengths, frames = np.array([len(one) for one in features]), expand(np.concatenate(features))
        densities = table.T @ frames.T
        scores, owner = mix(densities, models.first_gaussian), models.state_of_gaussian
        likelihoods = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), DEEPEST)).take(states, axis=1)
        likelihoods = likelihoods.astype(float)
        likelihoods[lengths.cumsum() - 1, :-2] *= 1e-250  # a take ends in the word's last state or after it
        occupancy = hmm.score_samples(likelihoods, lengths)[1].T.astype(np.float32, order="C")
        occupancy[0] += occupancy[-1]
        occupancy[occupancy < 1e-8] = 0  # denormal numbers would slow the product below
        densities -= scores.T.copy()[owner]
        total += frames.T @ (occupancy[owner] * np.exp(np.maximum(densities, -30, out=densities), out=densities)).T
    return total


def _chain(models: WordModels) -> tuple[Array, Array, Array]:
    """The state at each place of [silence, word..., silence], the start probabilities and the transitions."""
    states = np.append(np.arange(len(models.stay)), SILENCE)
    stay = models.stay[states].astype(float)
    stay[-1] = 1
    start = np.zeros(len(states))
    start[:2] = 0.5
    return states, start, np.diag(stay) + np.diag(1 - stay[:-1], 1)


def to_hmmlearn(models: WordModels, word: int) -> GMMHMM:
    """A stock model of silence, the word and silence. Smaller mixtures repeat their Gaussians to fill `n_mix`."""
    one = models.subset([word])
    states, start, transitions = _chain(one)
    sizes = np.diff(one.first_gaussian)[states, None]
    slots = np.arange(sizes.max()) % sizes
    gaussians = one.first_gaussian[states, None] + slots
    copies = (slots[:, :, None] == slots[:, None, :]).sum(axis=2)
    weights = np.exp(one.log_weights[gaussians].astype(float)) / copies
    hmm = GMMHMM(len(states), int(sizes.max()), covariance_type="diag", init_params="")
    hmm.n_features, hmm.startprob_, hmm.transmat_ = len(one.means), start, transitions
    hmm.weights_ = weights / weights.sum(axis=1, keepdims=True)
    hmm.means_, hmm.covars_ = one.means.T[gaussians].astype(float), one.variances.T[gaussians].astype(float)
    return hmm
