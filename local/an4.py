#!/usr/bin/env python3
"""Fetch and prepare the CMU Census database, AN4: connected letters, numbers and commands, with its own test set."""

import re
from collections.abc import Iterator
from pathlib import Path

from fetch import Row, fetch_and_prepare

URL = "https://huggingface.co/datasets/espnet/an4/resolve/main/an4_sphere.tar.gz"  # ESPnet's copy


def rows(folder: Path) -> Iterator[Row]:
    """A line of a transcription is `<s> WORDS </s> (id)`, and the same line of the file list names its audio."""
    corpus = folder / "an4"
    for split in "train", "test":
        names, lines = (
            (corpus / "etc" / f"an4_{split}.{kind}").read_text().splitlines() for kind in ("fileids", "transcription")
        )
        for name, line in zip(names, lines, strict=True):
            path = corpus / "wav" / f"{name.strip()}.sph"
            yield path, " ".join(re.sub(r"</?s>|\(.*\)", "", line).lower().split()), path.parent.name, split


if __name__ == "__main__":
    raise SystemExit(fetch_and_prepare(__doc__, URL, rows))
