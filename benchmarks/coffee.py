"""Spoken coffee orders, decoded by a model of their typed grammar.

An order is accepted if every labelled slot is right. The folder is part of Picovoice's speech-to-intent benchmark:
`coffee.jsgf`, `kitchen.flac`, `slots.json`, and the orders in `dev/` and `test/`.
"""

import argparse
import json
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from conditions import KEPT, show
from scenes import RATE, recordings

from edlasr import Recognizer
from edlasr.arrays import Array
from edlasr.audio.reading import read_audio
from edlasr.audio.samples import resample
from edlasr.cli.main import main as edlasr
from edlasr.hmm.jsgf import compile_grammar

SNRS = range(6, 25, 3)
LOUDEST_SAMPLES = 1024  # the benchmark's SNR compares the loudest 128 ms of the speech and of the noise


def read(path: Path) -> Array:
    return resample(*read_audio(path), RATE)


def typed_model(folder: Path) -> Path:
    data, model = Path(KEPT, "coffee"), Path(KEPT, "coffee.model")
    if not model.exists():
        edlasr(["synthesize", str(folder / "coffee.jsgf"), "-o", str(data)])
        edlasr(["train", str(data), "-o", str(model), "--preset", "pretrained"])
    return model


def orders(folder: Path, split: str, noise: Array | None) -> Iterator[tuple[Array, dict[str, str]]]:
    """Each with its slots. They take the SNRs in turn."""
    rng, labels = np.random.default_rng(0), json.loads((folder / "slots.json").read_text())
    for number, name in enumerate(name for name in labels if name.startswith(split)):
        samples = read(folder / name)
        if noise is not None:
            excerpt = noise.take(rng.integers(len(noise)) + np.arange(len(samples)), mode="wrap")
            gain = np.sqrt(_loudest(samples) / _loudest(excerpt) / 10 ** (SNRS[number % len(SNRS)] / 10))
            samples = np.float32(samples + gain * excerpt)
        yield samples, {slot: value.strip() for slot, value in labels[name].items()}


def _loudest(samples: Array) -> float:
    energy = np.cumsum(np.square(samples, dtype=float))
    return float((energy[LOUDEST_SAMPLES:] - energy[:-LOUDEST_SAMPLES]).max())


def is_accepted(slots: Mapping[str, str], labels: Mapping[str, str]) -> bool:
    return labels.items() <= slots.items()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("babble", type=Path, help="a recording of babble")
    parser.add_argument("--talk", type=Path, default=Path("talk"), help="holds the folders dev and test")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    recognizer, path = Recognizer.load(typed_model(args.folder), sample_rate=RATE), args.folder / "coffee.jsgf"
    model = recognizer.model_
    grammar = compile_grammar(path.read_text(), model.words, 1, 0)

    def decoded(samples: Array) -> dict[str, str]:
        (words,) = recognizer.predict([samples], grammar=path)
        return grammar.meaning(model.numbered(words), words)[1]

    def commanded(samples: Array) -> dict[str, str]:
        commands = recognizer.commands(samples, path)
        return commands[0].slots if len(commands) == 1 else {}

    rows = []
    for name, noise in {"none": None, "kitchen": args.folder / "kitchen.flac", "babble": args.babble}.items():
        own = list(orders(args.folder, args.split, noise and read(noise)))
        accepted = [
            [is_accepted(slots_of(samples), labels) for samples, labels in own] for slots_of in (decoded, commanded)
        ]
        rows.append([name, *100 * np.mean(accepted, axis=1)])
    false = sum(len(recognizer.commands(one, path)) for one in recordings(args.talk / args.split))
    rows.append(["orders found in talk", "", false])
    show(["Noise", "Accepted by decode, %", "By recognize --commands"], rows)


if __name__ == "__main__":
    main()
