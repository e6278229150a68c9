"""What a search makes of one clip, whatever the compensation."""

from dataclasses import dataclass

import numpy as np

from edlasr.arrays import Array
from edlasr.hmm.models import SILENCE, WordModels
from edlasr.hmm.scoring import expand
from edlasr.hmm.search import Search, search


@dataclass(frozen=True, eq=False)
class Verdict:
    """The `words` that were scored in full, best first, and their `scores`.

    `start` and `end` are the frames that the best word spans, and `silence` is the score of no word at all.
    """

    words: Array
    scores: Array
    start: int
    end: int
    silence: float

    @classmethod
    def of(cls, found: Search, words: Array | None = None) -> "Verdict":
        """`words` numbers the searched words in the vocabulary, if they are only some of it."""
        order = (-found.scores).argsort(kind="stable")
        spoken = (found.paths[order[0]] != SILENCE).nonzero()[0]
        start, end = (int(spoken[0]), int(spoken[-1]) + 1) if len(spoken) else (0, 0)
        return cls(order if words is None else words[order], found.scores[order], start, end, found.silence_score)

    @property
    def best(self) -> int:
        return int(self.words[0])

    def contest(self, truth: int, rivals: int) -> Array:
        """The true word, then the best wrong ones."""
        return np.concatenate([[truth], self.words[self.words != truth][:rivals]])


def plain_verdict(models: WordModels, features: Array, table: Array) -> Verdict:
    return Verdict.of(search(models, expand(features), table))


def posteriors(scores: Array, sharpness: float) -> Array:
    """Scores count every frame as fresh evidence, so they are flattened by a `sharpness` well under 1."""
    odds = np.exp(np.maximum(sharpness * (scores - scores.max()), -50))
    return odds / odds.sum()
