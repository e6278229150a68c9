"""Dividing a corpus into train, dev and test, by speaker."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from edlasr.corpus.manifest import SPLITS
from edlasr.corpus.tables import refuse
from edlasr.corpus.utterance import Utterance

HELD_OUT_SHARE = 0.15  # of the recordings, for each of dev and test

log = logging.getLogger(__name__)


def complete_splits(given: Mapping[str, Sequence[Utterance]], seed: int) -> dict[str, list[Utterance]]:
    """Keep the splits that are given, and take any missing one out of `train` if that has recordings to spare."""
    splits = {name: list(given.get(name, ())) for name in SPLITS}
    _check(splits)
    missing = [name for name in ("test", "dev") if not splits[name]]
    if not missing:
        return splits
    train, rng = splits["train"], np.random.default_rng(seed)
    known = all(one.speaker is not None for one in train)
    if drawn := known and _by_speaker(train, missing, rng):
        return splits | drawn
    if not (drawn := _by_take(train, missing, rng)):
        log.warning("There are too few takes to hold any out, so there is no %s set.", " or ".join(missing[::-1]))
        return {name: utterances for name, utterances in splits.items() if utterances}
    if known:
        log.warning(
            "There are too few speakers to hold any out, so the splits share voices and take different recordings. "
            "Scores will hold for these voices only. `prepare --no-split` keeps every take for training."
        )
    else:
        log.warning(
            "Cannot tell the speakers apart, so one voice may be in several splits, which flatters the scores. "
            "Name the speakers with --pattern, such as '{speaker}_{take}', or in a manifest's `speaker` column."
        )
    return splits | drawn


def _check(splits: Mapping[str, Sequence[Utterance]]) -> None:
    homes = defaultdict(list)
    for name, utterances in splits.items():
        for speaker in {one.speaker for one in utterances if one.speaker is not None}:
            homes[speaker].append(name)
    trained = {one.word for one in splits["train"]}
    untrained = {one.word for name in SPLITS for one in splits[name]} - trained
    refuse(
        [f"the speaker {who} is in {' and in '.join(names)}" for who, names in sorted(homes.items()) if len(names) > 1]
        + [
            f"the word {word} has no recording in train, so it would have no model"
            for word in sorted(map(str, untrained))
        ]
    )


def _by_speaker(
    train: Sequence[Utterance], names: Sequence[str], rng: np.random.Generator
) -> dict[str, list[Utterance]]:
    """Nothing if the speakers cannot fill every split and still leave each word in train."""
    groups = defaultdict(list)
    for one in train:
        groups[str(one.speaker)].append(one)
    left, splits = Counter(one.word for one in train), {}
    order = [sorted(groups)[i] for i in rng.permutation(len(groups))] if len(groups) > len(names) else []
    for name in names:
        chosen: list[Utterance] = []
        for speaker in order:
            own = Counter(one.word for one in groups.get(speaker, ()))
            nearer = len(chosen) + own.total() / 2 <= HELD_OUT_SHARE * len(train)
            if own and (nearer or not chosen) and all(count < left[word] for word, count in own.items()):
                chosen += groups.pop(speaker)
                left.subtract(own)
        if not chosen:
            return {}
        splits[name] = chosen
    return splits | {"train": [one for group in groups.values() for one in group]}


def _by_take(train: Sequence[Utterance], names: Sequence[str], rng: np.random.Generator) -> dict[str, list[Utterance]]:
    """Each word gives each split its share and keeps half its takes. Nothing if a split would stay empty."""
    groups = defaultdict(list)
    for index in rng.permutation(len(train)):
        groups[train[index].word].append(train[index])
    splits: dict[str, list[Utterance]] = {name: [] for name in [*names, "train"]}
    for takes in groups.values():
        count = min(max(round(HELD_OUT_SHARE * len(takes)), 1), len(takes) // (2 * len(names)))
        for name in names:
            splits[name] += [takes.pop() for _ in range(count)]
        splits["train"] += takes
    return splits if all(splits.values()) else {}
