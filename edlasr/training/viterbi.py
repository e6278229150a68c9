"""Maximum-likelihood training as HTK does it: cut each word evenly, then Viterbi passes while the mixtures split."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from edlasr.arrays import Array, offsets
from edlasr.features.cepstra import FEATURES
from edlasr.gmm.estimation import split
from edlasr.gmm.models import WordModels
from edlasr.gmm.scoring import Likelihoods, expand
from edlasr.hmm.graph import WordGraph
from edlasr.hmm.search import search
from edlasr.hmm.topology import SILENCE, Topology
from edlasr.training.examples import Sums, TrainingSet
from edlasr.workers import Workers

FIRST_PASSES = 4
PASSES_PER_SPLIT = 2
SAMPLE_TAKES = 12  # of a word, for each Gaussian in its states

Expectation = Callable[[Likelihoods, WordGraph], Sums]  # the E step for one transcript


def initial_models(data: TrainingSet, spans: Sequence[Array], states: Array, workers: Workers) -> WordModels:
    """One Gaussian in each of `states[word]` states, from cutting the `spans` of a first alignment evenly."""
    count = 1 + int(states.sum())
    zeros = np.zeros((FEATURES, count), np.float32)
    topology = Topology(1 + offsets(states), np.full(count, 0.5, np.float32))
    blank = WordModels(zeros, zeros + 1, zeros[0], np.arange(count + 1), topology)
    return data.estimate(blank, data.accumulate(blank, _even_sums, workers, spans).statistics)


def train_viterbi(data: TrainingSet, models: WordModels, sizes: Array, seed: int, workers: Workers) -> WordModels:
    """Grow the models to `sizes[state]` Gaussians.

    Of lone words, each pass but the last takes only a sample. Strings need all the data to settle their boundaries.
    """
    rng = np.random.default_rng(seed)
    passes = FIRST_PASSES
    turns = itertools.count()
    while True:
        is_grown = len(models.log_weights) == sizes.sum()
        for number in range(passes):
            is_last = is_grown and number == passes - 1
            takes = SAMPLE_TAKES * models.mixture_sizes[1:].max()
            own = data.sample(takes, next(turns)) if data.has_only_lone_words and not is_last else data
            models = own.estimate(models, own.accumulate(models, viterbi_sums, workers).statistics)
        if is_grown:
            return models
        models = split(models, sizes, rng)
        passes = PASSES_PER_SPLIT


def best_path_expectation(likelihoods: Likelihoods, graph: WordGraph) -> Sums:
    found = search(graph, likelihoods.models.topology, likelihoods.state_scores)
    return Sums(likelihoods.statistics(found), float(found.scores[0]))


def viterbi_sums(models: WordModels, graph: WordGraph, features: Array, _: Any) -> Sums:
    return best_path_expectation(Likelihoods.of(models, expand(features)), graph)


def _even_sums(models: WordModels, graph: WordGraph, features: Array, spans: Array) -> Sums:
    """A word with fewer frames than states gives each of its frames to several."""
    assert graph.strings is not None
    topology = models.topology
    posteriors = np.zeros((len(features), len(topology.stay)), np.float32)
    for word, (start, end) in zip(graph.strings[0], np.rint(spans * len(features)).astype(int), strict=True):
        states = topology.states_of(word)
        length = max(end - start, 1)
        steps = np.arange(count := max(length, len(states)))
        posteriors[
            np.minimum(start + steps * length // count, len(features) - 1), states[steps * len(states) // count]
        ] = 1
    posteriors[:, SILENCE] = ~posteriors.any(axis=1)
    posteriors[features[:, 0].argmin(), SILENCE] = 1  # so that tightly cut utterances still give silence a start
    return Sums(expand(features).T @ posteriors, 0.0)
