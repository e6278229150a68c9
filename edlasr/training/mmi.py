"""Discriminative training of the clean Gaussians: boosted MMI, through the VTS mapping, on freshly varied utterances.

With κ the acoustic scale, g a string's score and E its word errors, the objective of an utterance is

    κ g(truth) - log Σ exp(κ (g(s) + b E(s)))        over the true string and its competitors s.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from kaldialign import edit_distance

from edlasr.acoustic.multipass import MultiPass
from edlasr.acoustic.vts import VtsGmm
from edlasr.arrays import Array, as_float32, posteriors
from edlasr.compensation.passes import Pass, compensate_and_search
from edlasr.features.cepstra import FEATURES
from edlasr.gmm.models import WordModels
from edlasr.hmm.graph import WordGraph, Words
from edlasr.hmm.search import Search, leaders, stretch
from edlasr.jobs import Workers, batched, progress
from edlasr.training.augment import Augmenter
from edlasr.training.examples import Example

BATCH_WORDS = 128
TASKS_PER_BATCH = 2
ACOUSTIC_SCALE = 0.03  # κ
BOOST = 40.0  # b: by how much the true string should lead, for each error of a competitor
COMPETITORS = 5  # of a lone word; a string gets one more for each further word
SEARCH_NBEST, SEARCH_BEAM = 3, 200.0  # for finding the competitors in a graph that is no list
NEGLIGIBLE = 0.02  # an utterance whose competitors share less posterior than this teaches nothing
RATE = 0.06
VARIANCE_RATE = 0.5  # relative to the means'
MOMENTUM = 0.7


@dataclass(frozen=True)
class MmiTrainer:
    """The competitors come from `graph`, by the decoder's own first passes. Without an `augmenter`, nothing varies."""

    graph: WordGraph
    augmenter: Augmenter | None
    seed: int

    def train(self, acoustic: VtsGmm, examples: Sequence[Example], presentations: int, workers: Workers) -> VtsGmm:
        """Show `presentations` utterances in small batches."""
        rng = np.random.default_rng(self.seed)
        epochs = math.ceil(presentations / len(examples))
        order = np.concatenate([np.zeros(0, int), *(rng.permutation(len(examples)) for _ in range(epochs))])
        words_each = max(sum(len(one.words) for one in examples) / len(examples), 1)
        chunk_size = math.ceil(BATCH_WORDS / words_each / TASKS_PER_BATCH)
        batches = batched([examples[index] for index in order[:presentations]], chunk_size * TASKS_PER_BATCH)
        start = acoustic.models
        optimisers = _Adam(start.fast_match), _Adam(start.words)
        for step, batch in enumerate(progress(batches, "discriminative training")):
            chunks = enumerate(batched(batch, chunk_size))
            tasks = [partial(self._gradients, acoustic, chunk, (self.seed, step, number)) for number, chunk in chunks]
            rate = RATE * min(1, 1.5 * (1 - step / len(batches)))
            gradients = zip(*workers.run(tasks), strict=True)
            fast_match, words = (adam.step(own, rate) for adam, own in zip(optimisers, gradients, strict=True))
            acoustic = replace(acoustic, models=replace(start, fast_match=fast_match, words=words))
        drift = start.drift + acoustic.models.words.means - start.words.means
        return replace(acoustic, models=replace(acoustic.models, drift=drift))

    def _gradients(self, acoustic: VtsGmm, examples: Sequence[Example], seed: Sequence[int]) -> list[Array]:
        """For the fast-match and the full models, (gaussians, 79): means, variances, and the log weight."""
        rng, both = np.random.default_rng(seed), (acoustic.models.fast_match, acoustic.models.words)
        totals = [np.zeros((len(models.log_weights), 2 * FEATURES + 1), np.float32) for models in both]
        topology = acoustic.word_models.topology
        options = replace(acoustic.options, shortlist=SEARCH_NBEST, shortlist_beam=SEARCH_BEAM)
        for example in examples:
            spectrum = (
                self.augmenter.vary(example.spectrum, rng, not self.graph.is_one_word).spectrum
                if self.augmenter
                else example.spectrum
            )
            needed = max(topology.state_counts.max(), topology.state_counts[list(example.words)].sum())
            passes = MultiPass(
                acoustic.models, acoustic.cepstra.features(stretch(spectrum, needed)), self.graph, options
            )
            strings, errors = _with_competitors(example.words, passes.fast_match.found)
            if len(strings) == 1:
                continue
            words, graph = self.graph.select(strings)
            for models, total in zip(both, totals, strict=True):
                done = compensate_and_search(models.subset(words), passes.frames, passes.distortion, graph)
                weights = (errors == 0) - boosted_posteriors(done.found.scores, errors)  # ∂objective/∂g, over κ
                if weights[0] >= NEGLIGIBLE:
                    total[models.gaussians_of(words)] += _gradient(done, weights)
        return totals


def boosted_posteriors(scores: Array, errors: Array) -> Array:
    return posteriors(scores + np.float32(BOOST) * errors, ACOUSTIC_SCALE)


def _with_competitors(truth: Words, found: Search) -> tuple[list[Words], Array]:
    """The true string and then those competitors that matter, with the word errors of each."""
    if found.graph.is_one_word:
        errors = as_float32(np.arange(len(found.scores)) != truth[0])
    else:
        errors = as_float32([edit_distance(truth, one)["total"] if truth else len(one) for one in found.strings])
    shares = boosted_posteriors(found.scores, errors) * (errors > 0)
    ranked = leaders(shares, COMPETITORS + max(len(truth) - 1, 0), 1)
    chosen = [index for index in ranked if shares[index] > NEGLIGIBLE / 2] if shares.sum() >= NEGLIGIBLE else []
    return [truth, *(found.strings[index] for index in chosen)], as_float32([0, *errors[chosen]])


def _gradient(done: Pass, weights: Array) -> Array:
    statistics = done.statistics(weights)
    gradient = done.compensated.gradient(statistics)
    return np.concatenate([gradient.means, gradient.variances, statistics[-1:]]).T


class _Adam:
    """Ascends on means in units of their first deviation, on log variances and on log weights.

    The weights are not renormalised, so they also learn a bias for each state.
    """

    def __init__(self, models: WordModels) -> None:
        self.origin, self.variances, self.deviations = models, models.variances, np.sqrt(models.variances)
        self.offset, self.velocity, self.power = np.zeros((3, 2 * FEATURES + 1, len(models.log_weights)), np.float32)
        self.steps = 0

    def step(self, gradients: Sequence[Array], rate: float) -> WordModels:
        gradient, origin = as_float32(sum(gradients[1:], gradients[0]).T), self.origin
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
