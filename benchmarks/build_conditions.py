"""Build the noisy and reverberant sets that the benchmarks read, as Kaldi data directories, from one corpus.

`train`, `dev` and `test` are clean. `dev_<noise>_<snr>` and `test_<noise>_<snr>` pass through a small microphone and
then meet a noise, and `dev_<room>` and `test_<room>` are in a simulated room. `train_multi` has each training take
twice: clean, and in one of the seen noises. Train, dev and test each get their own third of every noise.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, product, starmap
from pathlib import Path

import numpy as np

from edlasr import UserError
from edlasr.audio.samples import Sound
from edlasr.corpus.corruption import Scene, corrupt
from edlasr.corpus.datadir import write_datadir
from edlasr.corpus.importing import read_corpus
from edlasr.corpus.manifest import SPLITS
from edlasr.corpus.noise import choose_noises, generate, read_noise, seeded
from edlasr.corpus.rooms import generate_response
from edlasr.corpus.splits import complete_splits
from edlasr.corpus.utterance import Utterance
from edlasr.workers import Workers, subsample

SEED = 0
SEEN, UNSEEN, SNRS = ("babble", "cockpit", "street"), ("car", "factory"), (30, 20, 10, 5, 0)
ROOMS = {"office": (0.3, 0.0), "kitchen": (0.6, -3.0), "hall": (1.0, -6.0)}  # T60 in s, and direct over reverberant dB
ROOM_NOISE, ROOM_SNR, POSITIONS = "washer", 15, 4
STAND_INS = {"factory": "white", "washer": "pink"}  # for the noises that edlasr cannot generate
BABBLE_TAKES = 240


def noises_for(folder: Path | None, takes: Sequence[Utterance]) -> dict[str, Sound]:
    names = [*SEEN, *UNSEEN, ROOM_NOISE]
    if folder is not None:
        return {name: read_noise(path) for name, path in choose_noises(folder, names, []).items()}
    speech = [one.read() for one in subsample(takes, BABBLE_TAKES)]
    return {name: generate(STAND_INS.get(name, name), SEED, speech) for name in names}


def sampled(takes: Sequence[Utterance], words: Sequence[str] | None, max_takes: int | None) -> list[Utterance]:
    """At most `max_takes` random takes of each transcript that holds only these words."""
    counts, chosen = Counter(), []
    for index in seeded(SEED, "sample").permutation(len(takes)):
        one = takes[index]
        counts[one.words] += 1
        if (words is None or set(one.words) <= set(words)) and (max_takes is None or counts[one.words] <= max_takes):
            chosen.append(one)
    return chosen


def build(split: str, takes: Sequence[Utterance], noises: dict[str, Sound], output: Path, workers: Workers) -> None:
    """Ids begin with the speaker, as Kaldi wants. A speaker in another condition counts as another speaker."""

    def scene(noise: str, snr: float) -> Scene:
        samples, rate = noises[noise]
        return Scene(noise, SEED, True, (np.array_split(samples, len(SPLITS))[SPLITS.index(split)], rate), snr, ())

    def write(name: str, own: Scene) -> list[Utterance]:
        written = corrupt(numbered, [own], output / name, output / name, workers)
        write_datadir(output / name, written, {})
        return written

    speakers = {name: f"s{number:05d}" for number, name in enumerate(sorted({str(one.speaker) for one in takes}))}
    numbered = [
        replace(one, id=f"{speakers[str(one.speaker)]}-{number:06d}", speaker=speakers[str(one.speaker)])
        for number, one in enumerate(takes)
    ]
    clean = write(split, Scene("clean", SEED, False, None, None, ()))
    if split == "train":
        conditions, folder = list(product(SEEN, SNRS)), output / "train_multi"
        prefixes = {one.id: "{}{:02d}".format(*condition) for one, condition in zip(numbered, cycle(conditions))}
        copies = [
            replace(one, id=prefixes[one.id] + one.id, speaker=f"{prefixes[one.id]}{one.speaker}")
            for one in corrupt(numbered, list(starmap(scene, conditions)), folder, folder, workers)
        ]
        write_datadir(folder, clean + copies, {})
        return
    for noise, snr in product(SEEN + UNSEEN * (split == "test"), SNRS):
        write(f"{split}_{noise}_{snr}", scene(noise, snr))
    for room, sizes in ROOMS.items():
        responses = [generate_response(*sizes, seeded(SEED, room, split, place)) for place in range(POSITIONS)]
        write(f"{split}_{room}", replace(scene(ROOM_NOISE, ROOM_SNR), name=room, channel=False, responses=responses))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="anything that `edlasr prepare` reads")
    parser.add_argument("output", type=Path, help="a new folder")
    parser.add_argument("--noise-dir", type=Path, help=f"has {', '.join([*SEEN, *UNSEEN, ROOM_NOISE])}; else generated")
    parser.add_argument("--words", nargs="+", help="keep only these")
    parser.add_argument("--takes", nargs=3, type=int, default=[None] * 3, help="of a word, in train, dev and test")
    parser.add_argument("--jobs", type=int, default=Workers().count)
    args = parser.parse_args()
    if args.output.exists():
        parser.error(f"{args.output} exists already")
    try:
        splits = complete_splits(read_corpus(args.corpus).splits, SEED)
        noises = noises_for(args.noise_dir, splits["train"])
        for split, max_takes in zip(SPLITS, args.takes, strict=True):
            takes = sampled(splits.get(split, []), args.words, max_takes)
            build(split, takes, noises, args.output.absolute(), Workers(args.jobs))
    except UserError as error:
        parser.exit(1, f"{parser.prog}: error: {error}\n")


if __name__ == "__main__":
    main()
