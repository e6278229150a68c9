"""Discriminative training of the clean Gaussians: boosted MMI, through the VTS mapping, on freshly varied utterances.

With κ the acoustic scale, g a string's score and E its word errors, the objective of an utterance is

    κ g(truth) - log Σ exp(κ (g(s) + b E(s)))        over the true string and its competitors s.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from kaldialign import edit_distance

from edlasr.acoustic.multipass import MultiPass
from edlasr.acoustic.vts import VtsGmm
from edlasr.arrays import Array, as_float32, posteriors
from edlasr.compensation.passes import Pass, compensate_and_search
from edlasr.compiled import ONE, kernel
from edlasr.features.cepstra import FEATURES
from edlasr.gmm.models import WordModels
from edlasr.hmm.graph import WordGraph, Words, one_word_of
from edlasr.hmm.search import leaders, search, stretch
from edlasr.training.augment import Augmenter
from edlasr.training.examples import Example
from edlasr.workers import Workers, batched, progress

BATCH_WORDS = 128
MAX_TASKS = 16  # for one batch: each is sent all the models, which smaller tasks would not repay
RESOLUTION = np.float32(2.0**-20)  # of the gradients that are summed
# These two were chosen on the dev speakers of the Arabic and English commands.
ACOUSTIC_SCALE = 0.02  # κ
BOOST = 70.0  # b: by how much the true string should lead, for each error of a competitor
# The fast-match models train against the candidates, and the full models against the best of those. A string gets one
# more of each for each further word. More of them gained nothing on dev.
CANDIDATES, STRING_CANDIDATES, COMPETITORS = 7, 5, 3
LARGE_VOCABULARY, NEIGHBOURS = 500, 128  # among more lone words than the first, each competes with just its nearest
SKETCH_STATES = 8  # words are compared at this many points
SEARCH_NBEST, SEARCH_BEAM = 3, 200.0  # for finding the competitors in a graph that is no list
NEGLIGIBLE = 0.02  # an utterance whose competitors share less posterior than this teaches nothing
RATE = 0.06
# Adam scales up the steps of a parameter that few batches reach. Past this many words, the rate falls to offset that.
FULL_RATE_WORDS = 2 * BATCH_WORDS
VARIANCE_RATE = 0.5  # relative to the means'
MOMENTUM = 0.7


class Draw(NamedTuple):
    """One presentation. `neighbours`, if there are any, are the only words that may compete with it."""

    number: int
    example: Example
    neighbours: Array | None


@dataclass(frozen=True)
class MmiTrainer:
    """The competitors come from `graph`, under the decoder's own distortion. Without an `augmenter`, nothing varies."""

    graph: WordGraph
    augmenter: Augmenter | None
    seed: int

    def train(self, acoustic: VtsGmm, examples: Sequence[Example], presentations: int, workers: Workers) -> VtsGmm:
        """Show `presentations` utterances in small batches."""
        rng = np.random.default_rng(self.seed)
        epochs = math.ceil(presentations / len(examples))
        order = np.concatenate([np.zeros(0, int), *(rng.permutation(len(examples)) for _ in range(epochs))])
        words_each = max(sum(len(one.words) for one in examples) / len(examples), 1)
        word_count = acoustic.word_models.topology.word_count
        is_large = self.graph.is_one_word and word_count > LARGE_VOCABULARY
        near = nearest_words(acoustic.models.fast_match, NEIGHBOURS) if is_large else None
        draws = [
            Draw(number, examples[index], None if near is None else near[examples[index].words[0]])
            for number, index in enumerate(order[:presentations])
        ]
        batches = batched(draws, math.ceil(BATCH_WORDS / words_each))
        start = acoustic.models
        first_rate = RATE * min(1, FULL_RATE_WORDS / word_count)
        optimisers = _Adam(start.fast_match), _Adam(start.words)
        models = replace(start, drift=np.zeros(0))  # the workers have no use for it
        for step, batch in enumerate(progress(batches, "discriminative training")):
            chunks = batched(batch, math.ceil(len(batch) / min(workers.count, MAX_TASKS)))
            task = partial(self._gradients, replace(acoustic, models=models))
            gradients = zip(*workers.map(task, chunks), strict=True)
            rate = first_rate * min(1, 1.5 * (1 - step / len(batches)))
            fast_match, words = (adam.step(own, rate) for adam, own in zip(optimisers, gradients, strict=True))
            models = replace(models, fast_match=fast_match, words=words)
        return replace(acoustic, models=replace(models, drift=start.drift + models.words.means - start.words.means))

    def _gradients(self, acoustic: VtsGmm, draws: Sequence[Draw]) -> list[Array]:
        """For the fast-match and the full models, (79, gaussians): means, variances, and the log weight.

        Each draw is varied by its own number and the sums are exact, so it does not matter how a batch is divided.
        """
        both = acoustic.models.fast_match, acoustic.models.words
        totals = [np.zeros((2 * FEATURES + 1, len(models.log_weights))) for models in both]
        topology = acoustic.word_models.topology
        options = replace(acoustic.options, shortlist=SEARCH_NBEST, shortlist_beam=SEARCH_BEAM)
        for number, example, neighbours in draws:
            spectrum = example.spectrum
            rng = np.random.default_rng([self.seed, number])
            if self.augmenter:
                spectrum = self.augmenter.vary(spectrum, rng, not self.graph.is_one_word).spectrum
            features = acoustic.cepstra.features(stretch(spectrum, topology.ample_frames(example.words)))
            passes = MultiPass(acoustic.models, features, self.graph, options)
            strings = [example.words, *self._candidates(passes, example.words, neighbours)]
            errors = _errors(example.words, strings)
            for models, total in zip(both, totals, strict=True):
                if len(strings) == 1:
                    break
                words, graph = self.graph.select(strings)
                done = compensate_and_search(models.subset(words), passes.frames, passes.distortion, graph)
                shares = boosted_posteriors(done.found.scores, errors)
                if shares[0] > 1 - NEGLIGIBLE:
                    break
                _add_gradient(total, models.gaussians_of(words), done, (errors == 0) - shares)  # ∂objective/∂g, over κ
                kept = [0, *_leading(shares, errors, len(example.words), COMPETITORS)]
                strings = [strings[place] for place in kept]
                errors = errors[kept]
        return totals

    def _candidates(self, passes: MultiPass, truth: Words, neighbours: Array | None) -> list[Words]:
        """Wrong strings that may compete. For a lone word, the coarse models pick them."""
        if not self.graph.is_one_word:
            found = passes.fast_match
            errors = _errors(truth, found.strings)
            places = _leading(boosted_posteriors(found.scores, errors), errors, len(truth), STRING_CANDIDATES)
            return [found.strings[place] for place in places]
        models = passes.models.coarse if neighbours is None else passes.models.coarse.subset(neighbours)
        found = search(one_word_of(models.topology.word_count), models.topology, passes.sampled_scores(models))
        leading = leaders(found.scores, CANDIDATES + 1, np.inf)
        words = leading if neighbours is None else neighbours[leading]
        return [(word,) for word in words.tolist() if (word,) != truth]


def nearest_words(models: WordModels, count: int) -> Array:
    """(words, count): each word, and then those whose means are nearest to its own at a few evenly spaced states."""
    from sklearn.neighbors import NearestNeighbors

    topology = models.topology
    scale = np.sqrt(models.variances.mean(axis=1))
    shares = (np.arange(SKETCH_STATES) + 0.5) / SKETCH_STATES
    states = topology.first_state[:-1, None] + (shares * topology.state_counts[:, None]).astype(int)
    sketches = (models.means.T[models.first_gaussian[states]] / scale).reshape(len(states), -1)
    others = NearestNeighbors(n_neighbors=count - 1).fit(sketches).kneighbors(return_distance=False)
    return np.column_stack([np.arange(len(others)), others])


def boosted_posteriors(scores: Array, errors: Array) -> Array:
    return posteriors(scores + np.float32(BOOST) * errors, ACOUSTIC_SCALE)


def _errors(truth: Words, strings: Sequence[Words]) -> Array:
    """The word errors of each string."""
    if len(truth) == 1 and all(len(one) == 1 for one in strings):  # the usual case, at a tenth of the cost
        return as_float32([one != truth for one in strings])
    return as_float32([edit_distance(truth, one)["total"] if truth else len(one) for one in strings])


def _leading(shares: Array, errors: Array, word_count: int, count: int) -> list[int]:
    """The places of the wrong strings with the largest posteriors: `count`, and one more for each further word."""
    wrong = shares * (errors > 0)
    ranked = leaders(wrong, count + max(word_count - 1, 0), 1).tolist()
    return [place for place in ranked if wrong[place] > NEGLIGIBLE / 2]


def _add_gradient(total: Array, gaussians: Array, done: Pass, weights: Array) -> None:
    statistics = done.statistics(weights)
    gradient = done.compensated.gradient(statistics)
    for first, rows in (0, gradient.means), (FEATURES, gradient.variances), (2 * FEATURES, statistics[-1:]):
        _add_rounded(total[first:], gaussians, rows)


@kernel
def _add_rounded(total: Array, gaussians: Array, rows: Array) -> None:
    """total[:, gaussians] += rows, in whole multiples of RESOLUTION. Doubles add those without rounding."""
    for row in range(len(rows)):
        for place in range(len(gaussians)):
            total[row, np.uint64(gaussians[place])] += np.rint(rows[row, place] * (ONE / RESOLUTION)) * RESOLUTION


class _Adam:
    """Ascends on means in units of their first deviation, on log variances and on log weights.

    The weights are not renormalised, so they also learn a bias for each state.
    """

    def __init__(self, models: WordModels) -> None:
        self.origin = models
        self.variances = models.variances
        self.deviations = np.sqrt(models.variances)
        self.offset, self.velocity, self.power = np.zeros((3, 2 * FEATURES + 1, len(models.log_weights)), np.float32)
        self.steps = 0

    def step(self, gradients: Sequence[Array], rate: float) -> WordModels:
        gradient = as_float32(sum(gradients[1:], gradients[0]))
        origin = self.origin
        gradient[:FEATURES] *= self.deviations
        gradient[FEATURES:-1] *= self.variances
        self.steps += 1
        self.power += max(0.02, 1 / self.steps) * (gradient * gradient - self.power)
        self.velocity += (1 - MOMENTUM) * (gradient - self.velocity)
        size = np.sqrt(self.power)
        self.offset += rate * self.velocity / (size + (0.1 * size.mean() + 1e-9))  # rarely seen Gaussians move less
        self.variances = origin.variances * np.exp(VARIANCE_RATE * self.offset[FEATURES:-1])
        means = origin.means + self.deviations * self.offset[:FEATURES]
        return replace(origin.with_gaussians(means, self.variances), log_weights=origin.log_weights + self.offset[-1])
