"""`edlasr score`"""

import argparse
from pathlib import Path

from edlasr.cli.usage import Reads


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", type=Reads, metavar="REF", help="a Kaldi `text` file")
    parser.add_argument(
        "hypothesis", type=Reads, metavar="HYP", help="likewise; an utterance that it lacks counts as deleted"
    )
    parser.add_argument(
        "--by",
        choices=["word", "speaker", "pair"],
        action="append",
        default=[],
        help="also list the errors; may be repeated",
    )
    parser.add_argument("--utt2spk", type=Reads, metavar="FILE", help="for --by speaker; default: the one beside REF")


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.tables import read_table
    from edlasr.evaluation.breakdown import by_pair, by_speaker, by_word
    from edlasr.evaluation.tables import as_text
    from edlasr.evaluation.wer import score_files

    result = score_files(args.reference, args.hypothesis)
    tables = {
        "word": lambda: by_word(result, read_table(args.reference)),
        "speaker": lambda: by_speaker(result, args.utt2spk or Path(args.reference).with_name("utt2spk")),
        "pair": lambda: by_pair(result),
    }
    print(result, *(as_text(tables[name]()) for name in args.by), sep="\n\n")
