"""CSV manifests, as spreadsheets save them: a path, a word or a text, and perhaps a speaker and a split."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edlasr.corpus.finding import AUDIO_SUFFIXES
from edlasr.corpus.tables import refuse
from edlasr.errors import UserError
from edlasr.files import as_on_disk, read_text

COLUMNS = ("path", "word", "text", "speaker", "split")
SPLITS = ("train", "dev", "test")
SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "development", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["test", "testing"], "test"),
}
HEADER_WITHIN = 20  # rows; a title may stand above it


@dataclass(frozen=True)
class Recording:
    """`words` and `speaker` are as the user wrote them."""

    path: Path
    words: tuple[str, ...]
    speaker: str | None = None
    split: str | None = None


def split_named(name: str) -> str | None:
    return SPLIT_NAMES.get(name.lower())


def read_manifest(path: Path) -> list[Recording]:
    """Paths are relative to the manifest. Every cell is text, so `007` and `no` stay words."""
    header, rows = _table(path)
    problems = [f"{path}: the column {name} is there twice" for name in COLUMNS if header.count(name) > 1]
    recordings: dict[Path, Recording] = {}
    for line, cells in rows:
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        row = dict(zip(header, cells + [""] * len(header), strict=False))
        if "word" in row and "text" in row:  # the word has the last say, if there is one
            del row["text" if row["word"] or not row["text"] else "word"]
        audio = Path(as_on_disk(str(path.parent / row["path"].replace("\\", "/"))))
        split = split_named(row.get("split", ""))
        if empty := [name for name in COLUMNS if row.get(name) == "" and name != "text"]:
            problems.append(f"{path}, line {line}: no {' and no '.join(empty)}")
        elif any("\n" in row.get(name, "") for name in COLUMNS):
            problems.append(f"{path}, line {line}: a cell runs on into the next line; is a quote not closed?")
        elif any(cells[len(header) :]):
            problems.append(
                f"{path}, line {line}: more cells than the header has; quote a cell that holds the separator"
            )
        elif "split" in row and split is None:
            problems.append(f"{path}, line {line}: the split must be train, dev or test, not {row['split']!r}")
        elif audio in recordings:
            problems.append(f"{path}, line {line}: {row['path']} is listed twice")
        else:
            words = (row["word"],) if "word" in row else tuple(row["text"].split())
            recordings[audio] = Recording(audio, words, row.get("speaker"), split)
    refuse(problems or ([] if recordings else [f"{path}: lists no recordings"]))
    return list(recordings.values())


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header in lower case, and the numbered rows under it. The separator is the one that reveals a header."""
    lines = list(io.StringIO(read_text(path)))
    for separator in ",;\t|":
        for number, line in enumerate(lines[:HEADER_WITHIN], 1):
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
            header = [cell.strip().lower() for cell in cells]
            if "path" in header and {"word", "text"} & set(header):
                return header, list(_rows(path, lines, number, separator))
    raise UserError(f"{path}: a manifest needs a header row with the columns `path`, and `word` or `text`")


def _rows(path: Path, lines: list[str], skipped: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line that it begins on. Reading is strict, or an unclosed quote would swallow rows."""
    trimmed = (line.rstrip(" \n") + "\n" for line in lines[skipped:])
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for row in reader:
            if any(_holds_a_row(cell, separator, len(row)) for cell in row):
                raise csv.Error("a quoted cell holds whole rows")
            yield line, [cell.strip() for cell in row]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {line}: a quote is misplaced or not closed ({error})") from error


def _holds_a_row(cell: str, separator: str, columns: int) -> bool:
    """Two stray quotes make one cell of all that lies between them."""
    return any(
        part.count(separator) >= columns - 1
        and any(Path(one).suffix.lower() in AUDIO_SUFFIXES for one in part.split(separator))
        for part in cell.split("\n")[1:]
    )
