"""Recognising one clip with model-domain VTS: ever finer models of ever fewer words, re-estimating on the way."""

from dataclasses import dataclass

import numpy as np

from edlasr.adaptation.distortion import Prior, first_guess, refine
from edlasr.adaptation.vts import Compensated, Distortion, Gradient, compensate
from edlasr.arrays import Array
from edlasr.hmm.models import WordModels
from edlasr.hmm.scoring import expand
from edlasr.hmm.search import ONLY_WORD, Search, search

SHORTLIST = 6
BEAM = 120.0  # how far, in log-likelihood, a word may trail in the sketch and still be looked at
SHARPNESS = 0.1  # turns log-likelihoods, which count each frame as independent, into log posteriors
BG = 2
CR = 0
FR = 0
OWN = 0
OWNBEAM = 25.


@dataclass(frozen=True, eq=False)
class Acoustics:
    """Three sizes of clean model: any `speech` as one state, a `sketch` of one Gaussian a state, and the `words`."""

    speech: WordModels
    sketch: WordModels
    words: WordModels
    prior: Prior


@dataclass(frozen=True, eq=False)
class Pass:
    """One search of a clip under compensated models."""

    heard: Compensated
    found: Search

    def gradient(self, weights: Array) -> Gradient:
        """Of the words' scores, summed with these weights."""
        return self.heard.gradient(self.found.statistics(weights))

    def refined(self, weights: Array, prior: Prior, start: Distortion) -> Distortion:
        return refine(self.heard, self.found.statistics(weights), prior, start)


def listen(models: WordModels, frames: Array, distortion: Distortion) -> Pass:
    heard = compensate(models, distortion)
    return Pass(heard, search(heard.noisy, frames))


def posteriors(scores: Array, sharpness: float) -> Array:
    odds = np.exp(np.maximum(sharpness * (scores - scores.max()), -50))
    return odds / odds.sum()


@dataclass(frozen=True, eq=False)
class Survey:
    """The cheap passes over one clip: the `sketch` of every word, and the distortion that it points to."""

    frames: Array
    start: Distortion
    sketch: Pass
    distortion: Distortion

    def shortlist(self, size: int, beam: float) -> Array:
        scores = self.sketch.found.scores
        best = np.argsort(-scores, kind="stable")[:size]
        return best[scores[best] >= scores[best[0]] - beam]


def survey(acoustics: Acoustics, features: Array, spectrum) -> Survey:
    frames, prior = expand(features), acoustics.prior
    distortion = start = first_guess(features, prior, spectrum)
    for _ in range(BG):
        distortion = listen(acoustics.speech, frames, distortion).refined(ONLY_WORD, prior, start)
    sketch = listen(acoustics.sketch, frames, distortion)
    if CR:
        distortion = sketch.refined(posteriors(sketch.found.scores, SHARPNESS), prior, start)
    return Survey(frames, start, sketch, distortion)


def hear(acoustics, features, spectrum):
    s = survey(acoustics, features, spectrum)
    words = s.shortlist(SHORTLIST, BEAM)
    final = listen(acoustics.words.subset(words), s.frames, s.distortion)
    for _ in range(FR if len(words) > 1 else 0):
        final = listen(final.heard.clean, s.frames, final.refined(posteriors(final.found.scores, SHARPNESS), acoustics.prior, s.start))
    scores = final.found.scores.copy()
    if OWN:
        close = np.flatnonzero(scores > scores.max() - OWNBEAM)
        if len(close) > 1:
            scores -= 1000
            for k in close:
                d = final.refined(np.eye(len(words), dtype=np.float32)[k], acoustics.prior, s.start)
                scores[k] = listen(acoustics.words.subset(words[k:k+1]), s.frames, d).found.scores[0] + acoustics.prior.log_density(d, s.start)
    return s, words, scores
