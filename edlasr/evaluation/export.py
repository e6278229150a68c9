"""An experiment's tables and plots as files of their own, for papers and spreadsheets."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from edlasr.evaluation.drawing import Plot
from edlasr.evaluation.tables import Table, as_csv, as_latex, markdown_text
from edlasr.files import write_bytes, write_text


def exported_files(tables: Iterable[str] = (), plots: Iterable[str] = ()) -> list[str]:
    """What `export` may write for these names."""
    return [
        *(f"tables/{name}.{suffix}" for name in tables for suffix in ("csv", "tex")),
        *(f"plots/{name}.{suffix}" for name in plots for suffix in ("png", "pdf")),
    ]


def export(folder: Path, tables: Mapping[str, Table], plots: Mapping[str, Plot]) -> None:
    for name, table in tables.items():
        write_text(folder / "tables" / f"{name}.csv", as_csv(table))
        write_text(folder / "tables" / f"{name}.tex", as_latex(table))
    for name, plot in plots.items():
        write_bytes(folder / "plots" / f"{name}.png", plot.png)
        write_bytes(folder / "plots" / f"{name}.pdf", plot.pdf)


def markdown_image(name: str, plot: Plot) -> str:
    """The exported plot, with its note and its key under it."""
    caption = markdown_text(f"{plot.note} {plot.key}")
    return f"![{markdown_text(plot.title)}](plots/{name}.png)\n" + (f"\n{caption}\n" if caption else "")
