"""Discriminative training of the clean Gaussians, through the VTS mapping, on freshly varied takes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from edlasr.adaptation.augment import Augmenter
from edlasr.adaptation import cascade
from edlasr.adaptation.cascade import Acoustics, Pass, listen, posteriors, survey
from edlasr.arrays import Array
from edlasr.features.cepstra import FEATURES, Cepstra
from edlasr.hmm.models import WordModels, single
from edlasr.hmm.training import Takes, stretch
from edlasr.jobs import Workers, batched, progress

EPOCHS = 3.0
BATCH = 64
PIECE = 32
SHARPNESS = 0.04
MARGIN = 30.0
RIVALS = 5
RATE = 0.03
VRATE = 0.5
WRATE = 1.0
ML = 0.0
DECAY = 0.0
MOM = 0.8
EPS = 0.1
SKIP = 0.02
FR = 0


def train_discriminatively(acoustics: Acoustics, takes: Takes, augmenter: Augmenter, seed: int, workers: Workers) -> Acoustics:
    examples = [(word, spectrum) for word, spectra in enumerate(takes.spectra) for spectrum in spectra]
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(len(examples)) for _ in range(int(np.ceil(EPOCHS)))])[: int(EPOCHS * len(examples))]
    steps = batched(list(order), BATCH)
    climbers = [_Climber(acoustics.sketch), _Climber(acoustics.words)]
    for step, batch in enumerate(progress(steps, "discriminative training")):
        tasks = [
            partial(_gradients, acoustics, takes.cepstra, augmenter, [examples[i] for i in piece], (seed, step, number))
            for number, piece in enumerate(batched(batch, PIECE))
        ]
        rate = RATE * min(1, 1.5 * (1 - step / len(steps)))
        sketch, words = (climber.step(sum(parts), rate) for climber, parts in zip(climbers, zip(*workers.run(tasks))))
        acoustics = replace(acoustics, sketch=sketch, words=words)
    return acoustics


def _gradients(acoustics, cepstra, augmenter, examples, seed):
    rng = np.random.default_rng(seed)
    totals = [np.zeros((len(m.log_weights), 2 * FEATURES + 1), np.float32) for m in (acoustics.sketch, acoustics.words)]
    for word, spectrum in examples:
        states = acoustics.words.first_state[word + 1] - acoustics.words.first_state[word]
        spectrum = stretch(augmenter.vary(spectrum, rng), states)
        s = survey(acoustics, cepstra.features(spectrum), spectrum)
        weights = _weights(s.sketch, word)
        if weights[word] < SKIP:
            continue
        totals[0] += _gradient(s.sketch, weights)
        rivals = [w for w in s.shortlist(RIVALS + 1, 1e9) if w != word and weights[w] < -SKIP/4][:RIVALS]
        words = np.array([word, *rivals])
        final = listen(acoustics.words.subset(words), s.frames, s.distortion)
        for _ in range(FR):
            final = listen(final.heard.clean, s.frames, final.refined(posteriors(final.found.scores, cascade.SHARPNESS), acoustics.prior, s.start))
        weights = _weights(final, 0)
        if weights[0] >= SKIP:
            totals[1][acoustics.words.gaussians_of(words)] += _gradient(final, weights)
    return totals


def _weights(done: Pass, truth: int) -> Array:
    scores = done.found.scores.copy()
    scores[truth] -= MARGIN
    weights = -posteriors(scores, SHARPNESS)
    weights[truth] += 1
    weights[np.abs(weights) < 0.003] = 0
    weights[truth] -= weights.sum()
    weights[truth] *= 1 + ML
    return weights


def _gradient(done: Pass, weights: Array) -> Array:
    statistics = done.found.statistics(weights)
    gradient = done.heard.gradient(statistics)
    return np.vstack([gradient.means, gradient.variances, statistics[-1]]).T


class _Climber:
    """Adam, on means in units of their deviation, log variances and log weights."""

    def __init__(self, models: WordModels) -> None:
        self.models = self.origin = models
        self.deviations = np.sqrt(models.variances)
        self.offset, self.velocity, self.power = np.zeros((3, 2 * FEATURES + 1, len(models.log_weights)), np.float32)
        self.steps = 0

    def step(self, gradient: Array, rate: float) -> WordModels:
        gradient = np.ascontiguousarray(gradient.T)
        gradient[:FEATURES] *= self.deviations
        gradient[FEATURES:-1] *= self.models.variances
        self.steps += 1
        self.velocity += (1 - MOM) * (gradient - self.velocity)
        self.power += max(0.01, 1 / self.steps) * (gradient * gradient - self.power)
        size = np.sqrt(self.power)
        self.offset += np.float32(rate) * (self.velocity / (size + EPS * size.mean() + 1e-9) - np.float32(DECAY) * self.offset)
        origin = self.origin
        self.models = replace(
            origin.with_gaussians(origin.means + self.deviations * self.offset[:FEATURES], origin.variances * np.exp(VRATE * self.offset[FEATURES:-1])),
            log_weights=single(origin.log_weights + WRATE * self.offset[-1]),
        )
        return self.models
