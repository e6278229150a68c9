"""CSV manifests, as spreadsheets save them: a path and a word for each recording, and perhaps a speaker and a split."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

from edlasr.corpus.tables import refuse
from edlasr.errors import UserError
from edlasr.files import read_text

COLUMNS = ("path", "word", "speaker", "split")
SPLITS = ("train", "dev", "test")
SPLIT_NAMES = {"training": "train", "val": "dev", "valid": "dev", "validation": "dev", "testing": "test"}
HEADER_WITHIN = 20  # rows; a title may stand above it


@dataclass(frozen=True)
class Recording:
    """`word` and `speaker` are as the user wrote them."""

    path: Path
    word: str
    speaker: str | None = None
    split: str | None = None


def read_manifest(path: Path) -> list[Recording]:
    """Paths are relative to the manifest. Every cell is text, so `007` and `no` stay words."""
    header, rows = _table(path)
    problems = [f"{path}: the column {name} is there twice" for name in COLUMNS if header.count(name) > 1]
    recordings: dict[Path, Recording] = {}
    for line, cells in rows:
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        row = dict(zip(header, cells + [""] * len(header), strict=False))
        audio = path.parent / row["path"].replace("\\", "/")
        split = row["split"].lower() if "split" in row else None
        split = SPLIT_NAMES.get(split or "", split)
        if empty := [name for name in COLUMNS if row.get(name) == ""]:
            problems.append(f"{path}, line {line}: no {' and no '.join(empty)}")
        elif any(cells[len(header) :]):
            problems.append(
                f"{path}, line {line}: more cells than the header has; quote a cell that holds the separator"
            )
        elif split not in (None, *SPLITS):
            problems.append(f"{path}, line {line}: the split must be train, dev or test, not {row['split']!r}")
        elif audio in recordings:
            problems.append(f"{path}, line {line}: {row['path']} is listed twice")
        else:
            recordings[audio] = Recording(audio, row["word"], row.get("speaker"), split)
    refuse(problems or ([] if recordings else [f"{path}: lists no recordings"]))
    return list(recordings.values())


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header in lower case, and the numbered rows under it. The separator is the one that reveals a header."""
    text = read_text(path)
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            for _, cells in zip(range(HEADER_WITHIN), reader, strict=False):
                header = [cell.strip().lower() for cell in cells]
                if {"path", "word"} <= set(header):
                    return header, [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise UserError(f"{path}, line {reader.line_num}: {error}") from error
    raise UserError(f"{path}: a manifest needs a header row with the columns `path` and `word`")
