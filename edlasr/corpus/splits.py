"""Dividing a corpus into train, dev and test, by speaker."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from edlasr.corpus.manifest import SPLITS
from edlasr.corpus.tables import refuse
from edlasr.corpus.utterance import Utterance, all_words

HELD_OUT_SHARE = 0.15  # of the recordings, for each of dev and test

log = logging.getLogger(__name__)


def complete_splits(given: Mapping[str, Sequence[Utterance]], seed: int) -> dict[str, list[Utterance]]:
    """Keep the splits that are given, and take any missing one out of `train` if that has recordings to spare."""
    splits = {name: list(given.get(name, ())) for name in SPLITS}
    _check(splits)
    missing = [name for name in ("test", "dev") if not splits[name]]
    if not missing:
        return splits
    train = splits["train"]
    rng = np.random.default_rng(seed)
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
    shared = {who: names for who, names in sorted(homes.items()) if len(names) > 1}
    if len(homes) > 1:  # a corpus of one voice can only be split by take
        refuse([f"the speaker {who} is in {' and in '.join(names)}" for who, names in shared.items()])
    everything = [one for name in SPLITS for one in splits[name]]
    untrained = sorted(set(all_words(everything)) - set(all_words(splits["train"])))
    if _isolated(everything) or not splits["train"]:
        refuse([f"the word {word} has no recording in train, so it would have no model" for word in untrained])
    elif untrained:
        log.warning("These words are not in train, so they will count as errors: %s", ", ".join(untrained))


def _isolated(utterances: Sequence[Utterance]) -> bool:
    return all(len(one.words or ()) == 1 for one in utterances)


def _by_speaker(
    train: Sequence[Utterance], names: Sequence[str], rng: np.random.Generator
) -> dict[str, list[Utterance]]:
    """Nothing if the speakers cannot fill every split and still leave each word in train."""
    groups = defaultdict(list)
    for one in train:
        groups[str(one.speaker)].append(one)
    left = Counter(all_words(train))
    splits = {}
    keep_every_word = _isolated(train)  # strings have too many rare words for that
    order = [sorted(groups)[i] for i in rng.permutation(len(groups))] if len(groups) > len(names) else []
    for name in names:
        chosen: list[Utterance] = []
        for speaker in order:
            own = Counter(all_words(utterances := groups.get(speaker, [])))
            nearer = len(chosen) + len(utterances) / 2 <= HELD_OUT_SHARE * len(train)
            spare = not keep_every_word or all(count < left[word] for word, count in own.items())
            if utterances and spare and (nearer or not chosen) and len(groups) > 1:
                chosen += groups.pop(speaker)
                left.subtract(own)
        if not chosen:
            return {}
        splits[name] = chosen
    return splits | {"train": [one for group in groups.values() for one in group]}


def _by_take(train: Sequence[Utterance], names: Sequence[str], rng: np.random.Generator) -> dict[str, list[Utterance]]:
    """Each word gives each split its share and keeps half its takes. Nothing if a split would stay empty."""
    groups = defaultdict(list)
    isolated = _isolated(train)
    for index in rng.permutation(len(train)):
        groups[train[index].words if isolated else ()].append(train[index])
    splits: dict[str, list[Utterance]] = {name: [] for name in [*names, "train"]}
    for takes in groups.values():
        count = min(max(round(HELD_OUT_SHARE * len(takes)), 1), len(takes) // (2 * len(names)))
        for name in names:
            splits[name] += [takes.pop() for _ in range(count)]
        splits["train"] += takes
    return splits if all(splits.values()) else {}
