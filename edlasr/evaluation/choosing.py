"""Choosing among models on dev sets, as Kaldi chooses its language-model weight."""

from collections.abc import Sequence

from edlasr.evaluation.significance import SIGNIFICANT, p_value
from edlasr.evaluation.wer import Score, score
from edlasr.recognition.clips import Source
from edlasr.recognition.decoding import Decoder, transcribe
from edlasr.workers import Workers


def scores_on(decoder: Decoder, sets: Sequence[Sequence[Source]], workers: Workers) -> list[Score]:
    """Each utterance is decoded alone."""
    return [
        score({one.id: " ".join(one.words or ()) for one in own}, transcribe(decoder, own, False, workers, check=False))
        for own in sets
    ]


def best_on_dev(scores: Sequence[Sequence[Score]]) -> int:
    """The place of the best model, from each one's score on each set.

    The first is replaced only by a model that is significantly better on some set, and worse on none.
    """

    def beats_first(own: Sequence[Score]) -> bool:
        pairs = list(zip(own, scores[0], strict=True))
        never_worse = all(one.errors <= first.errors for one, first in pairs)
        return never_worse and any(p_value(one, first) < SIGNIFICANT for one, first in pairs)

    winners = [place for place, own in enumerate(scores) if beats_first(own)]
    return min(winners, key=lambda place: sum(one.wer for one in scores[place]), default=0)
