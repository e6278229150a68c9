"""`edlasr validate`"""

import argparse

from edlasr.cli.options import add_allow_pipes, add_data, add_jobs, workers_from


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    add_allow_pipes(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    from edlasr.corpus.validation import validate

    count, problems = validate(args.data, args.allow_pipes, workers_from(args))
    print(*problems, f"{args.data}: {count} utterances, {len(problems) or 'no'} problems", sep="\n")
    return 1 if problems else 0
