"""`edlasr compare`"""

import argparse
from pathlib import Path

from edlasr.errors import UserError
from edlasr.files import check_outputs, write_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("experiments", nargs="+", metavar="EXP", help="the others are tested against the first")
    parser.add_argument("--against", metavar="SYSTEM", help="test every system against this one of the first EXP")
    parser.add_argument("-o", "--output", metavar="FILE", help="also write the table, as .csv, .tex or .md")


def run(args: argparse.Namespace) -> None:
    from edlasr.evaluation.tables import FORMATS, as_text
    from edlasr.report.comparison import compare, read_experiments

    experiments = read_experiments(args.experiments)
    suffix = Path(args.output or "").suffix.lower()
    if args.output:
        if suffix not in FORMATS:
            raise UserError(f"{args.output}: name the table {', '.join(FORMATS)}, for its format")
        check_outputs([args.output], (path for one in experiments for path in one.files))
    table = compare(experiments, args.against)
    if args.output:
        write_text(args.output, FORMATS[suffix](table))
    print(as_text(table))
