"""How well `align` places word lists whose transcripts are not exact, and what it names."""

import argparse
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from conditions import Conditions, show
from scenes import RATE, Scene, joined, levelled, recordings

from edlasr.arrays import Array
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.noise import generate
from edlasr.corpus.timings import Alignment
from edlasr.corpus.utterance import Waveform
from edlasr.recognition.alignment import align
from edlasr.recognition.decoding import Decoder
from edlasr.workers import ONE_WORKER, Workers

LISTS, WORDS, SNR = 8, 60, 30
SLACK_SECONDS = 0.3  # a word is misplaced if it reaches further than this outside its take, or its middle lies outside


@dataclass(frozen=True, eq=False)
class Trial:
    """The scene's `said` is the transcript; a word that was not said has no times. `left_out` is what it lacks."""

    scene: Scene
    left_out: Sequence[tuple[float, float]] = ()


def word_lists(folder: Path, rng: np.random.Generator) -> Iterator[list[Scene]]:
    """Each list has the takes of as few speakers as will fill it, at one level."""
    utterances = sorted(read_datadir(folder, True), key=lambda one: str(one.speaker))
    for first in np.linspace(0, len(utterances) - WORDS, LISTS).astype(int):
        takes = [Scene.of(utterances[first + place]).trimmed() for place in rng.permutation(WORDS)]
        yield list(map(levelled, takes))


def trials(takes: Sequence[Scene], talk: Array, words: Sequence[str], rng: np.random.Generator) -> dict[str, Trial]:
    pauses = rng.uniform(0.4, 1.0, len(takes))
    whole = joined(takes, pauses).padded(0.5, 0)
    places = rng.choice(len(takes), 3, replace=False).tolist()
    unsaid = list(whole.said)
    for place in sorted(places, reverse=True):
        near = {word for word, *_ in whole.said[max(place - 1, 0) : place + 1]}
        unsaid.insert(place, (str(rng.choice(sorted(set(words) - near))), np.nan, np.nan))
    return {
        "exact": Trial(whole),
        "three spoken words are missing": Trial(
            replace(whole, said=[one for place, one in enumerate(whole.said) if place not in places]),
            [whole.said[place][1:] for place in places],
        ),
        "10 s of talk comes first": Trial(joined([levelled(Scene(talk)), whole], [0, 0]), [(0, len(talk) / RATE)]),
        "a pause of 30 s": Trial(joined(takes, np.where(np.arange(len(takes)) == places[0], 30, pauses))),
        "three words were never said": Trial(replace(whole, said=unsaid)),
    }


def counts(trial: Trial, found: Alignment) -> dict[str, Array]:
    """Each measure has a truth value for each word or stretch that it concerns."""
    truth = np.array([one[1:] for one in trial.scene.said])
    spoken = ~np.isnan(truth[:, 0])
    (first, last), (start, end) = truth[spoken].T, found.times[spoken].T
    middle = (start + end) / 2
    in_place = (start > first - SLACK_SECONDS) & (end < last + SLACK_SECONDS) & (first < middle) & (middle < last)
    named = [((found.left_out[:, 0] < end) & (found.left_out[:, 1] > start)).any() for start, end in trial.left_out]
    return {
        "Misplaced": ~(in_place & (start < end)),
        "Spoken, but doubted": ~found.said[spoken],
        "Differences that are named": np.concatenate([named, ~found.said[~spoken]]),
    }


def measure(
    aligner: Callable[[Waveform], Alignment], folder: Path, words: Sequence[str], talk: Sequence[Array]
) -> Iterator[list[object]]:
    rng, noise = np.random.default_rng(0), generate("pink", 0, [])[0][::2]
    totals: dict[str, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
    for takes, own_talk in zip(word_lists(folder, rng), talk, strict=False):
        for name, trial in trials(takes, own_talk[: 10 * RATE], words, rng).items():
            heard = trial.scene.in_noise(noise, SNR, rng)
            for kind, values in counts(
                trial, aligner(Waveform(name, (heard.samples, RATE), tuple(heard.words)))
            ).items():
                totals[name][kind].append(values)
    for name, own in totals.items():
        pooled = [np.concatenate(values) for values in own.values()]
        yield [name, *(100 * float(values.mean()) if len(values) else "-" for values in pooled)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, help="folders that build_conditions.py wrote")
    parser.add_argument("--talk", type=Path, default=Path("talk"))
    parser.add_argument("--split", default="test")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    talk = [one for one in recordings(args.talk / args.split) if len(one) >= 10 * RATE]
    rows = []
    for corpus in args.corpora:
        decoder = Decoder.of(Conditions(corpus, Workers()).model("best", "train"))
        aligner = lambda one, decoder=decoder: align(decoder, [one], ONE_WORKER)[0]  # noqa: E731
        rows += [[corpus.name, *row] for row in measure(aligner, corpus / args.split, decoder.model.words, talk)]
    show(["Corpus", "Transcript", "Misplaced, %", "Spoken, but doubted, %", "Differences named, %"], rows, labels=2)


if __name__ == "__main__":
    main()
