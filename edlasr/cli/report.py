"""`edlasr report`"""

import argparse
from pathlib import Path

from edlasr.cli.usage import Usage
from edlasr.files import PathLike, check_outputs
from edlasr.report.layout import FRONT_END_HOMES, SEEDS
from edlasr.report.outputs import OUTPUTS, write_outputs

FOLDERS_READ = ("data", "models", "env", *FRONT_END_HOMES, "decode", SEEDS, "trials", "examples")
DENOISING = "denoising"  # the one recipe that does not recognise


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("experiment", metavar="EXP", help="a recipe's folder; every system in its decode/ is reported")


def usage(args: argparse.Namespace) -> Usage:
    """A recipe asks this before EXP holds anything, so it lists the files of every kind of report."""
    from edlasr.report.description import DESCRIPTION

    folder = Path(args.experiment)
    return Usage(
        reads=[folder / name for name in (DESCRIPTION, *FOLDERS_READ)],
        writes=[folder / name for name in OUTPUTS],
    )


def run(args: argparse.Namespace) -> None:
    from edlasr.report import denoising, recognition
    from edlasr.report.description import Description

    folder = Path(args.experiment)
    description = Description.read(folder)
    files = usage(args)
    check_outputs(files.writes, (path for read in files.reads for path in [read, *Path(read).rglob("*")]))
    report_files = denoising.report_files if description.recipe == DENOISING else recognition.report_files
    write_outputs(folder, report_files(folder, description))
    print(closing_text(folder))


def closing_text(folder: PathLike) -> str:
    """Where a finished experiment's report is, its finding and its main table, from the files that `run` wrote."""
    from edlasr.report import denoising, recognition
    from edlasr.report.description import Description

    folder = Path(folder)
    if Description.read(folder).recipe == DENOISING:
        return denoising.closing_text(folder)
    return recognition.closing_text(folder)
