"""An experiment's tables and plots as files of their own, for papers and spreadsheets."""

from collections.abc import Mapping

from edlasr.evaluation.drawing import Plot
from edlasr.evaluation.tables import Table, as_csv, as_latex, markdown_text


def exported(tables: Mapping[str, Table], plots: Mapping[str, Plot]) -> dict[str, bytes]:
    """The content of each file, by its path in the experiment."""
    files = {}
    for name, table in tables.items():
        files[f"tables/{name}.csv"] = as_csv(table).encode()
        files[f"tables/{name}.tex"] = as_latex(table).encode()
    for name, plot in plots.items():
        files[f"plots/{name}.png"] = plot.png
        files[f"plots/{name}.pdf"] = plot.pdf
    return files


def markdown_image(name: str, plot: Plot) -> str:
    """The exported plot, with its note and its key under it."""
    caption = markdown_text(f"{plot.note} {plot.key}")
    return f"![{markdown_text(plot.title)}](plots/{name}.png)\n" + (f"\n{caption}\n" if caption else "")
