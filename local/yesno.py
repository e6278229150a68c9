#!/usr/bin/env python3
"""Fetch and prepare yesno (OpenSLR resource 1), Kaldi's first example: one speaker, 60 strings of eight words."""

from collections.abc import Iterator
from pathlib import Path

from fetch import Row, fetch_and_prepare

URL = "https://www.openslr.org/resources/1/waves_yesno.tar.gz"
SHA256 = "c3f49e0cca421f96b75b41640749167b52118f232498667ca7a5f9416aef8e73"  # as torchaudio has it
TRAINING_STRINGS = 31  # the first in order of name, as in Kaldi's recipe


def rows(folder: Path) -> Iterator[Row]:
    for number, path in enumerate(sorted(folder.rglob("[01]_*.wav"))):
        text = " ".join("yes" if digit == "1" else "no" for digit in path.stem.split("_"))
        yield path, text, "one", "train" if number < TRAINING_STRINGS else "test"


if __name__ == "__main__":
    raise SystemExit(fetch_and_prepare(__doc__, URL, rows, SHA256))
