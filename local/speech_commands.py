#!/usr/bin/env python3
"""Fetch and prepare Speech Commands 0.02 (Warden 2018, CC BY 4.0; 2.3 GB), with its own splits."""

from collections.abc import Iterator
from pathlib import Path

from fetch import Row, fetch_and_prepare

URL = "https://storage.googleapis.com/download.tensorflow.org/data/speech_commands_v0.02.tar.gz"
SHA256 = "af14739ee7dc311471de98f5f9d2c9191b18aedfe957f4a6ff791c709868ff58"  # as torchaudio has it


def rows(folder: Path) -> Iterator[Row]:
    lists = {"dev": "validation_list.txt", "test": "testing_list.txt"}
    splits = {name: split for split, file in lists.items() for name in (folder / file).read_text().split()}
    for path in sorted(folder.glob("[!_.]*/[!.]*.wav")):  # _background_noise_ is not a word
        yield path, path.parent.name, path.name.split("_")[0], splits.get(f"{path.parent.name}/{path.name}", "train")


if __name__ == "__main__":
    raise SystemExit(fetch_and_prepare(__doc__, URL, rows, SHA256))
