"""`edlasr prepare`"""

import argparse
from pathlib import Path

from edlasr.cli.options import add_allow_pipes, add_jobs, add_pattern, whole
from edlasr.jobs import Workers


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", metavar="CORPUS", help="a folder of audio, a CSV manifest, or Kaldi data directories")
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="gets train, dev and test")
    add_pattern(parser)
    parser.add_argument("--seed", type=whole, default=0, metavar="N", help="decides who is held out")
    add_allow_pipes(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.prepare import prepare, read_corpus

    corpus = read_corpus(args.corpus, args.output, args.pattern, args.allow_pipes)
    for name, utterances in prepare(corpus, args.output, args.seed, Workers(args.jobs)).items():
        words, speakers = {one.word for one in utterances}, {one.speaker for one in utterances}
        known = (
            f", {len(speakers)} speaker{'s' * (len(speakers) > 1)}"
            if all(one.speaker for one in corpus.splits["train"])
            else ""
        )
        print(f"{Path(args.output, name)}: {len(utterances)} recordings, {len(words)} words{known}")
