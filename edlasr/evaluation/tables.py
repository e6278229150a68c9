"""The tables of an experiment, made from the rows of results.json, for the terminal and as Markdown."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

Row = dict[str, Any]

PAIRS_SHOWN = 10


@dataclass(frozen=True)
class Table:
    """The first `labels` columns are text, and the rest are figures."""

    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


def condition_label(row: Row) -> str:
    return str(row["noise"]) if row["snr"] is None else f"{row['noise']} {row['snr']:g} dB"


def word_label(word: str) -> str:
    return word or "(no word)"


def speech_label(row: Row) -> str:
    return " (synthetic speech)" if row["synthetic"] else ""


def result_tables(rows: Sequence[Row]) -> list[Table]:
    """The headline first."""
    return [wer_table(rows), _intervals(rows), _significance(rows), _confusions(rows)]


def _grid(rows: Sequence[Row], columns: Sequence[str], cell: Callable[[dict[str, Row], str], str]) -> list[list[str]]:
    return [[label, *(cell(systems, column) for column in columns)] for label, systems in _by_condition(rows).items()]


def _by_condition(rows: Sequence[Row]) -> dict[str, dict[str, Row]]:
    grouped: dict[str, dict[str, Row]] = {}
    for row in rows:
        grouped.setdefault(condition_label(row), {})[row["system"]] = row
    return grouped


def distinct(rows: Sequence[Row], key: str) -> list[Any]:
    return list(dict.fromkeys(row[key] for row in rows))


def wer_table(rows: Sequence[Row]) -> Table:
    """The paper's Table 1, with every other system beside it."""
    systems = distinct(rows, "system")
    values = {label: [found[name]["wer"] for name in systems] for label, found in _by_condition(rows).items()}
    header, note = ["condition", *systems], f"{rows[0]['words']} test words."
    if {"baseline", "edl"} <= set(systems):
        header.append("reduction")
        note += " The reduction is of edl's errors against baseline's, in percent; the last row averages each column."
        for line in values.values():
            baseline, edl = line[systems.index("baseline")], line[systems.index("edl")]
            line.append(100 * (1 - edl / baseline) if baseline else None)
    if len(noisy := list(values.values())[1:]) > 1:
        values["mean in noise"] = [
            None if None in column else sum(column) / len(noisy) for column in zip(*noisy, strict=True)
        ]
    lines = [[label, *("-" if value is None else f"{value:.1f}" for value in line)] for label, line in values.items()]
    return Table(f"Word error rate, %{speech_label(rows[0])}", note, header, lines)


def _intervals(rows: Sequence[Row]) -> Table:
    lines = _grid(rows, distinct(rows, "system"), lambda found, name: "{:.1f}-{:.1f}".format(*found[name]["interval"]))
    method = "Wilson intervals" if rows[0]["isolated"] else "Bootstrap intervals, from resampling whole utterances"
    note = f"{method}. They take utterances as independent, so they leave out the choice of speakers."
    return Table(
        f"95% confidence intervals{speech_label(rows[0])}", note, ["condition", *distinct(rows, "system")], lines
    )


def _significance(rows: Sequence[Row]) -> Table:
    pairs = {f"{row['system']} vs {other}": (row["system"], other) for row in rows for other in row["p_against"]}

    def cell(found: dict[str, Row], column: str) -> str:
        system, other = pairs[column]
        p, fewer = found[system]["p_against"][other], found[system]["errors"] < found[other]["errors"]
        return ("<0.001" if p < 0.001 else f"{p:.3f}") + ("" if p >= 0.05 else " better" if fewer else " worse")

    columns = list(zip(*_grid(rows, list(pairs), cell), strict=True))
    lines = [[name, *cells] for name, cells in zip(pairs, columns[1:], strict=True)]
    test = "McNemar's exact test" if rows[0]["isolated"] else "a bootstrap"
    note = f"p-values of {test} on paired utterances; those under 0.05 say which way."
    return Table(f"Significance{speech_label(rows[0])}", note, ["comparison", *columns[0]], lines)


def _confusions(rows: Sequence[Row]) -> Table:
    systems = distinct(rows, "system")
    counts: dict[tuple[str, str], dict[str, int]] = {}
    for row in rows:
        for said, heard, count in row["confusions"]:
            counts.setdefault((said, heard), dict.fromkeys(systems, 0))[row["system"]] += count
    worst = sorted(counts, key=lambda pair: -sum(counts[pair].values()))[:PAIRS_SHOWN]
    lines = [[*map(word_label, pair), *map(str, counts[pair].values())] for pair in worst]
    title = f"Most confused pairs{speech_label(rows[0])}"
    return Table(title, "Errors summed over all conditions.", ["said", "heard", *systems], lines, labels=2)


def as_text(table: Table) -> str:
    lines = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligned = (
        "  ".join(f"{cell:{'<' if i < table.labels else '>'}{widths[i]}}" for i, cell in enumerate(line))
        for line in lines
    )
    return "\n".join([table.title, *aligned, table.note])


def as_markdown(tables: Iterable[Table]) -> str:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", cell) for cell in cells) + " |\n"

    return "\n".join(
        f"## {table.title}\n\n{table.note}\n\n{line(table.header)}"
        + line("---" if i < table.labels else "--:" for i in range(len(table.header)))
        + "".join(map(line, table.rows))
        for table in tables
    )
