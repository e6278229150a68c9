"""`edlasr score`"""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", metavar="REF", help="a Kaldi `text` file")
    parser.add_argument("hypothesis", metavar="HYP", help="likewise; an utterance that it lacks counts as deleted")


def run(args: argparse.Namespace) -> None:
    from edlasr.evaluation.wer import score_files

    print(score_files(args.reference, args.hypothesis))
