"""Dividing labelled examples for cross-validation."""

from collections import defaultdict
from collections.abc import Sequence

from edlasr.hmm.graph import Words
from edlasr.training.examples import Example


def folds_by_speaker(examples: Sequence[Example], count: int) -> list[list[int]]:
    """Up to `count` folds of about equal size, as places in `examples`. No speaker is in two of them.

    With one speaker or none, each transcript's takes are cut into runs instead. Recordings are usually listed speaker
    by speaker, or session by session, so this keeps most of those together.
    """
    by_speaker: defaultdict[str | None, list[int]] = defaultdict(list)
    for place, one in enumerate(examples):
        by_speaker[one.speaker].append(place)
    groups = list(by_speaker.values()) if len(by_speaker) > 1 else _runs_of_takes(examples, count)
    folds: list[list[int]] = [[] for _ in range(min(count, len(groups)))]
    for group in sorted(groups, key=len, reverse=True):
        min(folds, key=len).extend(group)
    return [sorted(fold) for fold in folds]


def _runs_of_takes(examples: Sequence[Example], count: int) -> list[list[int]]:
    takes: defaultdict[Words, list[int]] = defaultdict(list)
    for place, one in enumerate(examples):
        takes[one.words].append(place)
    runs: defaultdict[int, list[int]] = defaultdict(list)
    for own in takes.values():
        for number, place in enumerate(own):
            # A transcript that is too rare to reach every run goes by its place among all the examples.
            runs[number * count // len(own) if len(own) >= count else place * count // len(examples)].append(place)
    return list(runs.values())
