"""`edlasr validate`"""

import argparse

from edlasr.cli.options import add_allow_pipes, add_data, add_jobs, workers_from
from edlasr.cli.usage import Reads

IDS_SHOWN = 3


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument(
        "--model", type=Reads, metavar="MODEL", help="also find the takes that are probably mislabelled"
    )
    add_allow_pipes(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    from edlasr.corpus.validation import validate
    from edlasr.edl.environment import decoder_in
    from edlasr.edl.saved import Saved
    from edlasr.recognition.takes import review_takes

    saved = Saved.load(args.model) if args.model else None
    decoder = decoder_in(saved.model, saved.environment) if saved else None
    workers = workers_from(args)
    utterances, problems = validate(args.data, args.allow_pipes, workers)
    review = review_takes(utterances, decoder, workers)

    sources = {one.id: one.source for one in utterances}
    for problem in problems:
        print(problem)
    for doubt in review.doubts:
        print(f"utterance {doubt.id}: {sources[doubt.id]}: {doubt.cause}")
    for cause, ids in review.unchecked.items():
        more = f" and {len(ids) - IDS_SHOWN} more" if len(ids) > IDS_SHOWN else ""
        print(f"not checked against the model, as {cause}: {', '.join(ids[:IDS_SHOWN])}{more}")
    counts = {
        "problems": len(problems),
        "doubtful takes": len(review.doubts),
        "not checked against the model": sum(map(len, review.unchecked.values())),
    }
    summary = ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    print(f"{args.data}: {len(utterances)} utterances, {summary or 'no problems'}")
    return 1 if problems else 0
