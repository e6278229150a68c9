#!/usr/bin/env python3
"""Fetch and prepare the Free Spoken Digit Dataset (Jackson and contributors, CC BY-SA 4.0), split by speaker."""

from collections.abc import Iterator
from pathlib import Path

from fetch import Row, fetch_and_prepare

URL = "https://github.com/Jakobovski/free-spoken-digit-dataset/archive/refs/heads/master.tar.gz"


def rows(folder: Path) -> Iterator[Row]:
    for path in sorted(folder.glob("*/recordings/[!.]*.wav")):
        digit, speaker, _ = path.stem.split("_")
        yield path, digit, speaker, "train"  # `edlasr prepare` takes the dev and test speakers out of these


if __name__ == "__main__":
    raise SystemExit(fetch_and_prepare(__doc__, URL, rows))
