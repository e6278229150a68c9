"""Discriminative training of the clean Gaussians: boosted MMI, through the VTS mapping, on freshly varied takes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from edlasr.adaptation.augment import Augmenter
from edlasr.adaptation.cascade import Acoustics, Pass, leaders, listen, survey
from edlasr.adaptation.mce import Example
from edlasr.arrays import Array
from edlasr.features.cepstra import FEATURES, Cepstra
from edlasr.hmm.models import WordModels, single
from edlasr.hmm.training import Takes, stretch
from edlasr.hmm.verdict import posteriors
from edlasr.jobs import Workers, batched, progress

BATCH = 128
PIECE = 64
SHARPNESS = 0.03
MARGIN = 40.0  # by which the true word's log-likelihood should lead
CONTENDERS = 6
NEGLIGIBLE = 0.02  # a take whose rivals share less posterior than this teaches nothing
RATE = 0.06
VARIANCE_RATE = 0.5  # relative to the means'
MOMENTUM = 0.7


def train_discriminatively(
    acoustics: Acoustics, takes: Takes, augmenter: Augmenter, presentations: int, seed: int, workers: Workers
) -> Acoustics:
    """Show `presentations` takes in small batches. Each goes through the decoder's own first passes."""
    examples = [Example(spectrum, word) for word, spectra in enumerate(takes.spectra) for spectrum in spectra]
    rng = np.random.default_rng(seed)
    order = [i for _ in range(-(-presentations // len(examples))) for i in rng.permutation(len(examples))]
    batches = batched(order[:presentations], BATCH)
    climbers = _Climber(acoustics.sketch), _Climber(acoustics.words)
    for step, batch in enumerate(progress(batches, "discriminative training")):
        tasks = [
            partial(_gradients, acoustics, takes.cepstra, augmenter, [examples[i] for i in piece], (seed, step, number))
            for number, piece in enumerate(batched(batch, PIECE))
        ]
        rate = RATE * min(1, 1.5 * (1 - step / len(batches)))
        parts = zip(*workers.run(tasks), strict=True)
        sketch, words = (climber.step(own, rate) for climber, own in zip(climbers, parts, strict=True))
        acoustics = replace(acoustics, sketch=sketch, words=words)
    return replace(acoustics, drift=acoustics.words.means - climbers[1].origin.means)


def _gradients(
    acoustics: Acoustics, cepstra: Cepstra, augmenter: Augmenter, examples: Sequence[Example], seed: Sequence[int]
) -> list[Array]:
    """For the sketch and for the words, (gaussians, 79): means, variances, and the log weight."""
    rng, both = np.random.default_rng(seed), (acoustics.sketch, acoustics.words)
    totals = [np.zeros((len(models.log_weights), 2 * FEATURES + 1), np.float32) for models in both]
    most_states = np.diff(acoustics.words.first_state).max()
    for example in examples:
        spectrum, word = example.spectrum, example.truth
        first = survey(acoustics, cepstra.features(stretch(augmenter.vary(spectrum, rng), most_states)))
        weights = _weights(first.sketch.found.scores, word)
        if weights[word] < NEGLIGIBLE:
            continue
        words = np.array([word, *(w for w in leaders(-weights, CONTENDERS - 1, 1) if weights[w] < -NEGLIGIBLE / 2)])
        for models, total in zip(both, totals, strict=True):
            done = listen(models.subset(words), first.frames, first.distortion)
            weights = _weights(done.found.scores, 0)
            if weights[0] >= NEGLIGIBLE:
                total[models.gaussians_of(words)] += _gradient(done, weights)
    return totals


def _weights(scores: Array, truth: int) -> Array:
    """The gradient of the true word's log posterior with respect to the scores, but for a constant factor."""
    is_truth = np.arange(len(scores)) == truth
    return is_truth - posteriors(scores - np.float32(MARGIN) * is_truth, SHARPNESS)


def _gradient(done: Pass, weights: Array) -> Array:
    statistics = done.found.statistics(weights)
    gradient = done.heard.gradient(statistics)
    return np.concatenate([gradient.means, gradient.variances, statistics[-1:]]).T


class _Climber:
    """Adam, on means in units of their first deviation, on log variances and on log weights.

    The weights are not renormalised, so they also learn a bias for each state.
    """

    def __init__(self, models: WordModels) -> None:
        self.origin, self.variances, self.deviations = models, models.variances, np.sqrt(models.variances)
        self.offset, self.velocity, self.power = np.zeros((3, 2 * FEATURES + 1, len(models.log_weights)), np.float32)
        self.steps = 0

    def step(self, gradients: Sequence[Array], rate: float) -> WordModels:
        gradient, origin = single(np.sum(gradients, axis=0).T), self.origin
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
