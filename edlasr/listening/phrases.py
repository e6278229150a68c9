"""A vocabulary's phrase, such as "zoom in", said with a pause inside. Its model has no place for one."""

from dataclasses import replace

import numpy as np

from edlasr.listening.endpoints import Stretch
from edlasr.listening.hearing import Hearer, Hypothesis

PAUSE_SECONDS = 0.1, 0.7
MARGIN_SECONDS, KEPT_SECONDS = 0.3, 0.02  # around the phrase, and of the pause on each side of the cut
SURE = 0.9  # two words with this confidence are not joined


def joined_phrase(
    hearer: Hearer, first: tuple[Hypothesis, Stretch], second: tuple[Hypothesis, Stretch]
) -> Hypothesis | None:
    """The phrase that two hypotheses make without the pause between them, if it is likelier than they are."""
    (before, earlier) = first
    (after, later) = second
    model = hearer.model
    confidences = before.confidence, after.confidence
    are_two_words = min(confidences) > SURE and not all("_" in model.words[one.word] for one in (before, after))
    if not PAUSE_SECONDS[0] < after.start - before.end < PAUSE_SECONDS[1] or are_two_words:
        return None
    head, tail = (
        own.samples[slice(*(max(round((time - own.start) * model.front_end.rate), 0) for time in times))]
        for own, times in [
            (earlier, (before.start - MARGIN_SECONDS, before.end + KEPT_SECONDS)),
            (later, (after.start - KEPT_SECONDS, after.end + MARGIN_SECONDS)),
        ]
    )
    seam = len(head) / model.front_end.rate
    for one in hearer.hear(replace(earlier, samples=np.concatenate([head, tail]), start=0.0)):
        spans_seam = one.start + PAUSE_SECONDS[0] < seam < one.end - PAUSE_SECONDS[0]
        as_other_words = [part.confidence for part in (before, after) if part.word != one.word]
        to_beat = max(min(*confidences, SURE), *as_other_words, 0)
        if spans_seam and "_" in model.words[one.word] and one.confidence > to_beat:
            return replace(one, start=before.start, end=after.end)
    return None
