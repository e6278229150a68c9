"""`edlasr features`"""

import argparse
from pathlib import Path

from edlasr.cli.options import add_allow_pipes, add_data, add_jobs, positive, workers_from
from edlasr.cli.usage import Writes
from edlasr.files import check_outputs


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument(
        "-o", "--output", required=True, type=Writes, metavar="DIR", help="gets feats.ark and feats.scp"
    )
    parser.add_argument("--rate", type=positive, metavar="HZ", help="default: that of the first recording")
    parser.add_argument("--cmn", action="store_true", help="subtract each utterance's cepstral mean")
    add_allow_pipes(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.datadir import input_files, read_datadir
    from edlasr.features.export import export_features

    utterances = read_datadir(args.data, False, args.allow_pipes)
    ark, scp = Path(args.output, "feats.ark"), Path(args.output, "feats.scp")
    check_outputs([ark, scp], input_files(args.data, utterances))
    export_features(utterances, ark, scp, args.rate or utterances[0].read()[1], args.cmn, workers_from(args))
