"""What a search makes of one clip, whatever the compensation."""

from dataclasses import dataclass

import numpy as np

from edlasr.arrays import Array
from edlasr.hmm.models import SILENCE
from edlasr.hmm.search import Search


@dataclass(frozen=True, eq=False)
class Verdict:
    """`scores` is (words,). `start` and `end` are the frames that the best word spans.

    `gain` is how much better that word explains the clip than silence does.
    """

    scores: Array
    start: int
    end: int
    gain: float

    @classmethod
    def of(cls, found: Search, scores: Array) -> "Verdict":
        """The `scores` may be finer than the search's own."""
        best = scores.argmax()
        spoken = (found.path(best) != SILENCE).nonzero()[0]
        start, end = (int(spoken[0]), int(spoken[-1]) + 1) if len(spoken) else (0, 0)
        return cls(scores, start, end, float(found.scores[best]) - found.silence_score)

    @property
    def best(self) -> int:
        return int(self.scores.argmax())

    def contest(self, truth: int, rivals: int) -> Array:
        """The true word, then the best wrong ones."""
        order = (-self.scores).argsort(kind="stable")
        return np.concatenate([[truth], order[order != truth][:rivals]])


def posteriors(scores: Array, sharpness: float) -> Array:
    """Scores count every frame as fresh evidence, so they are flattened by a `sharpness` well under 1."""
    odds = np.exp(np.maximum(sharpness * (scores - scores.max()), -50))
    return odds / odds.sum()
