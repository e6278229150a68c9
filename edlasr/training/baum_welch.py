"""The bridge to hmmlearn: Baum-Welch through its forward-backward, and words as ordinary `GMMHMM`s.

hmmlearn gives the expectations. The maximisation is edlasr's, because hmmlearn's cannot share the silence between
words, has no variance floor, and turns an unused Gaussian into NaN.
"""

import logging
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from hmmlearn.base import BaseHMM
from hmmlearn.hmm import GMMHMM
from sklearn import config_context

from edlasr.arrays import Array
from edlasr.gmm.models import WordModels
from edlasr.gmm.scoring import Likelihoods, expand
from edlasr.hmm.graph import WordGraph, Words
from edlasr.hmm.search import search
from edlasr.hmm.topology import SILENCE, Topology
from edlasr.training.examples import Sums, TrainingSet
from edlasr.workers import Workers

MIN_LOG_RATIO = -40.0  # no state is less likely than this beside a frame's best, so that no path underflows
UNFINISHED = 1e-250  # the weight of ending before the last state; hmmlearn itself has no final state
MAX_CHAIN_STATES = 48  # hmmlearn's transitions are dense, so its time grows with the square of this
MIN_OCCUPANCY = 1e-8  # smaller ones would turn denormal, which is slow

log = logging.getLogger(__name__)


class PrescoredHMM(BaseHMM):
    """An HMM whose observations are each frame's state likelihoods, so that scoring stays one matrix product."""

    def _check(self) -> None:
        """The length of a silence is free, so the transitions are weights that need not sum to one."""

    def _compute_likelihood(self, X: Array) -> Array:
        return X


def train_baum_welch(data: TrainingSet, models: WordModels, passes: int, workers: Workers) -> WordModels:
    for number in range(passes):
        sums = data.accumulate(models, _baum_welch_sums, workers)
        log_pass(number, passes, sums.log_likelihood / data.frame_count)
        models = data.estimate(models, sums.statistics)
    return models


def log_pass(number: int, passes: int, per_frame: float) -> None:
    log.info("  Baum-Welch pass %d of %d: log-likelihood %.3f per frame", number + 1, passes, per_frame)


def _baum_welch_sums(models: WordModels, graph: WordGraph, features: Array, _: Any) -> Sums:
    return forward_backward_expectation(Likelihoods.of(models, expand(features)), graph)


def forward_backward_expectation(likelihoods: Likelihoods, graph: WordGraph) -> Sums:
    """Statistics over all paths through one transcript, with optional silence around every word."""
    scores = likelihoods.state_scores
    topology = likelihoods.models.topology
    occupancies = np.zeros(scores.shape[::-1], np.float32)
    log_likelihood = 0.0
    for words, frames in _parts(graph, topology, scores):
        states, hmm, end = _prescored(topology, words)
        own = scores[frames, states]
        peaks = own.max(axis=1, keepdims=True)
        scaled = np.exp(np.maximum(own - peaks, MIN_LOG_RATIO)).astype(float)
        scaled[-1] *= np.maximum(end, UNFINISHED)
        with config_context(assume_finite=True):
            log_probability, posteriors = hmm.score_samples(scaled)
        log_likelihood += log_probability + float(peaks.sum())
        owners = states == np.arange(len(occupancies))[:, None]
        occupancies[:, frames] = owners.astype(float) @ posteriors.T
    occupancies[occupancies < MIN_OCCUPANCY] = 0
    return Sums(likelihoods.expected_statistics(occupancies), log_likelihood)


@lru_cache(maxsize=1)  # the takes of one transcript come one after another
def _prescored(topology: Topology, words: Words) -> tuple[Array, PrescoredHMM, Array]:
    """The states of the `_chain`, its HMM, and its weights for ending."""
    states, start, transitions, end = _chain(topology, words)
    hmm = PrescoredHMM(len(states), implementation="scaling")
    hmm.startprob_, hmm.transmat_ = start, transitions
    return states, hmm, end


def _parts(graph: WordGraph, topology: Topology, scores: Array) -> Iterator[tuple[Words, slice]]:
    """A long transcript in parts of a few words, cut where its best path passes from one word to the next."""
    assert graph.strings is not None
    words = graph.strings[0]
    sizes = topology.state_counts[list(words)]
    if len(words) < 2 or sizes.sum() <= MAX_CHAIN_STATES:
        yield words, slice(None)
        return
    spans = search(graph, topology, scores).path(0).spans
    first_word = 0
    first_frame = 0
    for word in range(1, len(words)):
        if sizes[first_word : word + 1].sum() > MAX_CHAIN_STATES:
            cut = (spans[word - 1, 1] + spans[word, 0]) // 2
            yield words[first_word:word], slice(first_frame, cut)
            first_word, first_frame = word, cut
    yield words[first_word:], slice(first_frame, None)


def _chain(topology: Topology, words: Words) -> tuple[Array, Array, Array, Array]:
    """The state at each place of [silence, word, silence, ...]; and the weights to start, to move on and to end."""
    states = np.concatenate([[SILENCE], *(np.append(topology.states_of(word), SILENCE) for word in words)])
    silent = states == SILENCE
    stay = np.where(silent, 1.0, topology.stay[states])
    leave = np.where(silent, 1.0, 1 - stay)
    transitions = np.diag(stay) + np.diag(leave[:-1], 1)
    pauses = np.flatnonzero(silent)[1:-1]
    transitions[pauses - 1, pauses + 1] = leave[pauses - 1]  # a pause between words may be skipped
    start, end = np.zeros((2, len(states)))
    start[:2] = 1
    end[-2:] = leave[-2:]
    return states, start, transitions, end


def to_hmmlearn(models: WordModels, word: int) -> GMMHMM:
    """A stock model of silence, the word and silence. Smaller mixtures repeat their Gaussians to fill `n_mix`."""
    one = models.subset([word])
    states, start, transitions, _ = _chain(one.topology, (0,))
    transitions[0, :2] = one.topology.stay[SILENCE], 1 - one.topology.stay[SILENCE]
    sizes = one.mixture_sizes[states, None]
    slots = np.arange(sizes.max()) % sizes
    gaussians = one.first_gaussian[states, None] + slots
    copies = (slots[:, :, None] == slots[:, None, :]).sum(axis=2)
    weights = np.exp(one.log_weights[gaussians].astype(float)) / copies
    hmm = GMMHMM(len(states), int(sizes.max()), covariance_type="diag", init_params="")
    hmm.n_features = len(one.means)
    hmm.startprob_ = start / start.sum()
    hmm.transmat_ = transitions
    hmm.weights_ = weights / weights.sum(axis=1, keepdims=True)
    hmm.means_ = one.means.T[gaussians].astype(float)
    hmm.covars_ = one.variances.T[gaussians].astype(float)
    return hmm
