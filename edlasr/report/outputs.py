"""Every file that a report may write, and the writing of them."""

from collections.abc import Mapping
from pathlib import Path

from edlasr.files import write_bytes

RESULTS = "results.json"
SETUP = "setup.json"
MARKDOWN = "RESULTS.md"
PAGE = "report.html"
LONG_TABLE = "tables/results.csv"
TABLES = ("wer", "paper", "used", "significance", "intervals", "confusions", "pairs", "quality")
PLOTS = ("wer", "convergence", "environment", "confusions", "quality", "spectrograms")
OUTPUTS = (
    RESULTS,
    SETUP,
    MARKDOWN,
    PAGE,
    LONG_TABLE,
    *(f"tables/{name}.{suffix}" for name in TABLES for suffix in ("csv", "tex")),
    *(f"plots/{name}.{suffix}" for name in PLOTS for suffix in ("png", "pdf")),
)


def write_outputs(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write these files, and remove what an earlier report wrote beyond them."""
    assert contents.keys() <= set(OUTPUTS), "a new table or plot must be listed in OUTPUTS"
    for name in OUTPUTS:
        if name in contents:
            write_bytes(folder / name, contents[name])
        else:
            (folder / name).unlink(missing_ok=True)
