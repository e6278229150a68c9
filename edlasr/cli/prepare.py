"""`edlasr prepare`"""

import argparse
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from edlasr.cli.options import add_allow_pipes, add_jobs, add_pattern, whole, workers_from
from edlasr.cli.usage import Usage, Writes
from edlasr.errors import blame

NAMES_SHOWN = 50


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", metavar="CORPUS", help="a folder of audio, a CSV manifest, or Kaldi data directories")
    parser.add_argument("-o", "--output", required=True, type=Writes, metavar="DIR", help="gets train, dev and test")
    add_pattern(parser)
    parser.add_argument("--no-split", action="store_true", help="put every recording in train, and hold none out")
    parser.add_argument("--seed", type=whole, default=0, metavar="N", help="decides who is held out")
    add_allow_pipes(parser)
    add_jobs(parser)


def usage(args: argparse.Namespace) -> Usage:
    """A corpus that an earlier job writes may not exist yet. It is a data directory, which is read as a whole."""
    from edlasr.corpus.finding import PREPARED
    from edlasr.corpus.importing import read_corpus
    from edlasr.corpus.manifest import SPLITS
    from edlasr.corpus.prepare import COPIES

    as_a_whole = not Path(args.corpus).exists() or (Path(args.corpus, "wav.scp").exists() and not args.pattern)
    reads = [args.corpus] if as_a_whole else read_corpus(args.corpus, args.pattern, args.allow_pipes).files
    return Usage(list(reads), [Path(args.output, name) for name in [*SPLITS, COPIES, PREPARED]])


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.importing import read_corpus
    from edlasr.corpus.prepare import prepare
    from edlasr.corpus.splits import complete_splits
    from edlasr.corpus.utterance import all_words

    corpus = read_corpus(args.corpus, args.pattern, args.allow_pipes)
    with blame(args.corpus):
        splits = {"train": corpus.utterances} if args.no_split else complete_splits(corpus.splits, args.seed)
    prepare(replace(corpus, splits=splits), args.output, workers_from(args))

    print(_tally("word", (corpus.spellings.get(word, word) for word in all_words(corpus.utterances))))
    known = all(one.speaker for one in corpus.utterances)
    print(
        _tally("speaker", (str(one.speaker) for one in corpus.utterances)) if known else "The speakers are not named."
    )
    for name, utterances in splits.items():
        counts = [_count(len(utterances), "recording"), _count(len(set(all_words(utterances))), "word")]
        counts += [_count(len({one.speaker for one in utterances}), "speaker")] if known else []
        print(f"{Path(args.output, name)}: {', '.join(counts)}")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _tally(noun: str, names: Iterable[str]) -> str:
    """Each name with its number of takes. Where there are too many to show, the rarest are shown."""
    takes = Counter(names)
    shown = sorted(sorted(takes, key=takes.__getitem__)[:NAMES_SHOWN])
    more = f", and {len(takes) - len(shown)} more with at least as many" if len(takes) > len(shown) else ""
    return f"{_count(len(takes), noun)}, with their takes: {', '.join(f'{one} ({takes[one]})' for one in shown)}{more}"
