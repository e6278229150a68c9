"""Kaldi's text tables: on each line an id, white space, and a value. Nothing here needs numpy."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from edlasr.errors import UserError
from edlasr.files import PathLike, read_text, write_text

PROBLEMS_SHOWN = 10
SPELLINGS = "spellings"
# Unicode calls these punctuation, but they spell words: `C#`, `5%`, `-5`, `[noise]`, `'em`, and Hebrew's geresh.
SPELLING_MARKS = "#%&*@/\\_-[]{}\u05f3"
APOSTROPHES = "'\u2019"


def refuse(problems: Sequence[str]) -> None:
    """Raise one error for all the problems, if there are any."""
    if problems:
        more = [f"and {len(problems) - PROBLEMS_SHOWN} more"] if len(problems) > PROBLEMS_SHOWN else []
        raise UserError("\n  ".join([*problems[:PROBLEMS_SHOWN], *more]))


def survey_table(path: PathLike, problems: list[str]) -> dict[str, str]:
    """The values by id, in any order of lines. Repeated ids are added to `problems`."""
    table: dict[str, str] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        fields = line.split(None, 1)
        if not fields:
            continue
        if fields[0] in table:
            problems.append(f"{path}, line {number}: the id {fields[0]} is there twice")
        table[fields[0]] = fields[1].strip() if len(fields) > 1 else ""
    return table


def read_table(path: PathLike) -> dict[str, str]:
    problems: list[str] = []
    table = survey_table(path, problems)
    refuse(problems)
    return table


def read_lines(path: PathLike) -> list[str]:
    """The file's lines, trimmed, without the blank ones."""
    return [line.strip() for line in read_text(path).split("\n") if line.strip()]


def write_table(path: PathLike, rows: Mapping[str, str] | Iterable[tuple[str, str]]) -> None:
    """Rows are sorted by id as `LC_ALL=C sort` would, which is the order that Kaldi demands."""
    lines = [f"{key} {value}".rstrip(" ") for key, value in sorted(dict(rows).items())]
    refuse([f"{path}: a line break cannot be written: {line!r}" for line in lines if "\n" in line or "\r" in line])
    write_text(path, "".join(f"{line}\n" for line in lines))


def to_token(word: str) -> str:
    """A word as Kaldi's tables hold it: `zoom in` is `zoom_in`. Accents are composed, as macOS splits them."""
    return "_".join(unicodedata.normalize("NFC", word).split())


def look_alikes(kind: str, names: Iterable[str]) -> list[str]:
    """A problem for each pair of names that differ only in case, width, surrounding punctuation or hidden marks."""
    first: dict[str, str] = {}
    problems = []
    for name in sorted(set(names)):
        shown = "".join(letter for letter in name if unicodedata.category(letter) != "Cf")
        other = first.setdefault(_without_punctuation(unicodedata.normalize("NFKC", shown).lower()), name)
        if other != name:
            problems.append(
                f"the {kind} {other!r} and {name!r} differ only in case, punctuation or hidden characters; "
                "spell them alike if they are the same, and further apart if not"
            )
    return problems


def _without_punctuation(word: str) -> str:
    """The word without the punctuation that a sentence puts around it, in any script.

    A lone apostrophe is kept, as in `dogs'`. So is the dot of `.com`, and that of a letter's name, as in `a.`.
    """
    marks = {letter for letter in word if unicodedata.category(letter).startswith("P")}
    around = "".join(marks - set(SPELLING_MARKS + APOSTROPHES))
    bare = word.strip(around)
    if word.startswith(("\u2018", *APOSTROPHES)) and bare.endswith(tuple(APOSTROPHES)):  # they are quotation marks
        bare = bare.strip(around + APOSTROPHES)
    is_letter_name = len(bare) == 1 and bare.islower() and word == f"{bare}."
    if not bare or is_letter_name or word == f".{bare}":
        return word
    return bare


def read_spellings(folder: PathLike) -> dict[str, str]:
    """The words as the user wrote them, by token. Tokens that are not listed are their own spelling."""
    path = Path(folder, SPELLINGS)
    return read_table(path) if path.exists() else {}
