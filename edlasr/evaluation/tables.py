"""Tables, and their forms: for the terminal, and as Markdown, CSV and LaTeX. Users' text stays text in each."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

Row = dict[str, Any]

COLUMN_GAP = 2  # letters

# What a spreadsheet would take for a formula, a number, a date or a truth value.
_MONTH = r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sept?|oct|nov|dec|\w+(em|o)ber)"
_NOT_TEXT = re.compile(rf"\s*([=+\-@＝＋－＠\t\r]|[$€£(.]*\d|(true|false|{_MONTH}[ /-]?\d+)\s*$)", re.IGNORECASE)
_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*"},  # after a line break, these would be its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
}


@dataclass(frozen=True)
class Table:
    """The first `labels` columns are text, and the rest are figures."""

    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


def word_label(word: str) -> str:
    return word or "(no word)"


def speech_label(synthetic: bool) -> str:
    return " (synthetic speech)" if synthetic else ""


def distinct(rows: Iterable[Row], key: str) -> list[Any]:
    return list(dict.fromkeys(row[key] for row in rows))


def listed(items: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def as_text(table: Table) -> str:
    lines = [table.header, *table.rows]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]

    def aligned(column: int, cell: str) -> str:
        space = " " * (widths[column] - _width(cell))
        return cell + space if column < table.labels else space + cell

    return "\n".join(
        [table.title, *("  ".join(map(aligned, range(len(line)), line, strict=True)) for line in lines), table.note]
    )


def _width(text: str) -> int:
    """In a terminal, where marks take no column and East Asian characters take two."""
    spacing = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)


def split_columns(table: Table, width: int, cell_width: int) -> list[Table]:
    """The table in parts of at most `width` letters across, each of which repeats the columns that name the rows.

    A heading may wrap between its words, and any cell wraps at `cell_width`.
    """

    def column_width(column: int) -> int:
        texts = [*table.header[column].split(), *(row[column] for row in table.rows)]
        return min(max(map(_width, texts), default=0), cell_width) + COLUMN_GAP

    repeated = table.labels if table.labels < len(table.header) else 1
    parts = [list(range(repeated))]
    for column in range(repeated, len(table.header)):
        if len(parts[-1]) > repeated and sum(map(column_width, [*parts[-1], column])) > width:
            parts.append(list(range(repeated)))
        parts[-1].append(column)
    return [
        replace(
            table,
            header=[table.header[column] for column in columns],
            rows=[[row[column] for column in columns] for row in table.rows],
            labels=min(table.labels, len(columns)),
        )
        for columns in parts
    ]


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))


def as_markdown(tables: Iterable[Table]) -> str:
    return "\n".join(
        f"## {markdown_text(table.title)}\n\n{markdown_text(table.note)}\n\n{markdown_grid(table)}" for table in tables
    )


def markdown_grid(table: Table) -> str:
    """The header and the rows alone."""
    rule = ["---" if column < table.labels else "--:" for column in range(len(table.header))]
    return "".join(f"| {' | '.join(map(markdown_text, cells))} |\n" for cells in [table.header, rule, *table.rows])


def as_csv(table: Table) -> str:
    """A label that a spreadsheet would run or convert gets an apostrophe in front. Excel needs the byte-order mark."""

    def text(cell: str) -> str:
        return f"'{cell}" if _NOT_TEXT.match(cell) else cell

    writer = csv.writer(file := io.StringIO())
    writer.writerow(map(text, table.header))
    for row in table.rows:
        writer.writerow(
            [*map(text, row[: table.labels]), *("" if cell == "-" else cell for cell in row[table.labels :])]
        )
    return "\N{BYTE ORDER MARK}" + file.getvalue()


def as_latex(table: Table) -> str:
    """A `table` environment, which needs the package booktabs."""

    def text(cell: str) -> str:
        escaped = "".join(_LATEX.get(letter, letter) for letter in " ".join(cell.split()))
        return re.sub(r"([-'])(?=\1)", r"\1{}", escaped)  # pairs would become dashes and quotation marks

    header, *rows = (" & ".join(map(text, cells)) + r" \\" for cells in [table.header, *table.rows])
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{text(f'{table.title}. {table.note}')}}}",
        rf"\begin{{tabular}}{{{'l' * table.labels}{'r' * (len(table.header) - table.labels)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


FORMATS: dict[str, Callable[[Table], str]] = {".csv": as_csv, ".tex": as_latex, ".md": lambda one: as_markdown([one])}
