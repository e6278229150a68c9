"""`edlasr choose`"""

import argparse
import logging

from edlasr.cli.options import add_allow_pipes, add_jobs, workers_from
from edlasr.cli.usage import Reads, Writes
from edlasr.files import check_outputs


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", type=Reads, nargs="+", metavar="MODEL", help="the first stays unless it is beaten")
    parser.add_argument("--dev", type=Reads, nargs="+", required=True, metavar="DATA", help="labelled speech")
    parser.add_argument("-o", "--output", required=True, type=Writes, metavar="MODEL", help="a copy of the best")
    add_allow_pipes(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.datadir import input_files, read_datadir
    from edlasr.edl.environment import decoder_in
    from edlasr.edl.saved import Saved
    from edlasr.evaluation.choosing import best_on_dev, scores_on

    sets = [read_datadir(path, True, args.allow_pipes) for path in args.dev]
    audio = (file for path, own in zip(args.dev, sets, strict=True) for file in input_files(path, own))
    check_outputs([args.output], [*args.models, *audio])
    candidates = list(map(Saved.load, args.models))
    workers = workers_from(args)
    scores = [scores_on(decoder_in(one.model, one.environment), sets, workers) for one in candidates]
    best = best_on_dev(scores)
    candidates[best].save(args.output)
    for place, (path, own) in enumerate(zip(args.models, scores, strict=True)):
        rates = ", ".join(f"{one.wer:.1f}" for one in own)
        logging.getLogger(__name__).info("%s: WER %s%s", path, rates, " (chosen)" if place == best else "")
