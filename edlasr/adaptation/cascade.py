"""Recognising one clip with model-domain VTS: ever finer models of ever fewer words, re-estimating on the way."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edlasr.adaptation.distortion import Prior, first_guess, refine
from edlasr.adaptation.vts import Compensated, Distortion, Gradient, compensate
from edlasr.arrays import Array
from edlasr.hmm.models import WordModels
from edlasr.hmm.scoring import expand
from edlasr.hmm.search import ONLY_WORD, Search, search
from edlasr.hmm.verdict import Verdict

# Beams are how far a word's log-likelihood may trail the best one's for it to reach the next pass.
SPEECH_PASSES = 2
SHORTLIST, SHORTLIST_BEAM = 6, 70.0
FINALISTS, FINALIST_BEAM = 3, 25.0

Tuning = Callable[[Distortion], Distortion]


@dataclass(frozen=True, eq=False)
class Acoustics:
    """Three sizes of clean model: any `speech` as one state, a `sketch` of one Gaussian a state, and the `words`.

    `drift` is how far discriminative training moved the words' means.
    """

    speech: WordModels
    sketch: WordModels
    words: WordModels
    prior: Prior
    drift: Array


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


@dataclass(frozen=True, eq=False)
class Survey:
    """The cheap passes: a `distortion` that needs no guess at the word, and under it the `sketch` of every word."""

    frames: Array
    start: Distortion
    distortion: Distortion
    sketch: Pass


def survey(acoustics: Acoustics, features: Array, known: Distortion | None = None) -> Survey:
    frames, prior = expand(features), acoustics.prior
    start = first_guess(features, prior)
    distortion = known or start
    for _ in range(0 if known else SPEECH_PASSES):
        distortion = listen(acoustics.speech, frames, distortion).refined(ONLY_WORD, prior, start)
    return Survey(frames, start, distortion, listen(acoustics.sketch, frames, distortion))


class Hearing:
    """One clip's way down the cascade. A pass is made only when it is needed, so a clear case stops at the sketch."""

    def __init__(
        self, acoustics: Acoustics, features: Array, tuning: Tuning | None = None, known: Distortion | None = None
    ) -> None:
        self.acoustics, self.tuning, self.survey = acoustics, tuning, survey(acoustics, features, known)
        self.words = leaders(self.survey.sketch.found.scores, SHORTLIST, SHORTLIST_BEAM)

    @cached_property
    def full(self) -> Pass:
        """The full models of the shortlisted `words`."""
        return listen(self.acoustics.words.subset(self.words), self.survey.frames, self.survey.distortion)

    def verdict(self) -> Verdict:
        """Close finalists are each scored under the distortion that suits them best, so none is favoured."""
        sketch = self.survey.sketch.found
        if len(self.words) == 1:
            return Verdict.of(sketch, sketch.scores)
        scores = self.full.found.scores
        finalists = leaders(scores, FINALISTS, FINALIST_BEAM)
        if len(finalists) > 1:
            scores = _merge(scores, finalists, np.array([self._own_score(place) for place in finalists]))
        return Verdict.of(sketch, _merge(sketch.scores, self.words, scores))

    def _own_score(self, place: int) -> float:
        models, distortion, cost = own_distortion(self.full, place, self.acoustics.prior, self.survey.start)
        tuned = self.tuning(distortion) if self.tuning else distortion
        return listen(models, self.survey.frames, tuned).found.scores[0] + cost


def own_distortion(done: Pass, place: int, prior: Prior, start: Distortion) -> tuple[WordModels, Distortion, float]:
    """One word of a pass: its models, the distortion refined on its path alone, and that distortion's log prior."""
    weights = np.zeros(len(done.found.scores), np.float32)
    weights[place] = 1
    distortion = done.refined(weights, prior, start)
    return done.heard.clean.subset([place]), distortion, prior.log_density(distortion, start)


def leaders(scores: Array, most: int, beam: float) -> Array:
    best = (-scores).argsort(kind="stable")[:most]
    return best[scores[best] >= scores[best[0]] - beam]


def _merge(rough: Array, chosen: Array, fine: Array) -> Array:
    """Scores for all words: the `fine` ones, and under them the others, as far behind as they were."""
    merged = np.minimum(rough + (fine.max() - rough.max()), fine.min() - 1)
    merged[chosen] = fine
    return merged
