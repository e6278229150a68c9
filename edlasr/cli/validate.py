"""`edlasr validate`"""

import argparse

from edlasr.cli.options import add_allow_pipes, add_data, add_jobs, workers_from


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--model", metavar="MODEL", help="also find the takes that are probably mislabelled")
    add_allow_pipes(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    from edlasr.corpus.validation import validate
    from edlasr.recognition.decoding import Decoder
    from edlasr.recognition.saved import Saved
    from edlasr.recognition.takes import doubtful_takes

    saved, workers = Saved.load(args.model) if args.model else None, workers_from(args)
    utterances, problems = validate(args.data, args.allow_pipes, workers)
    doubts = doubtful_takes(utterances, Decoder.of(saved.model, None, saved.environment) if saved else None, workers)
    sources = {one.id: one.source for one in utterances}
    counts = [f"{len(problems)} problems"] * bool(problems) + [f"{len(doubts)} doubtful takes"] * bool(doubts)
    lines = [*problems, *(f"utterance {doubt.id}: {sources[doubt.id]}: {doubt.cause}" for doubt in doubts)]
    print(*lines, f"{args.data}: {len(utterances)} utterances, {', '.join(counts) or 'no problems'}", sep="\n")
    return 1 if problems else 0
