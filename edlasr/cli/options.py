"""What several commands share."""

import argparse
import os
import sys
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from edlasr.cli.usage import Reads, Writes
from edlasr.files import PathLike
from edlasr.workers import Workers, all_cores

SPEECH = "a Kaldi data directory, or a file from `edlasr spectra`"
PARALLEL_BYTES = 10_000_000


def whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def positive(text: str) -> int:
    if not whole(text):
        raise argparse.ArgumentTypeError("expected a number above 0")
    return int(text)


def add_data(parser: argparse.ArgumentParser, text: str = "a Kaldi data directory") -> None:
    parser.add_argument("data", type=Reads, metavar="DATA", help=text)


def add_new_data(parser: argparse.ArgumentParser) -> None:
    text = "a data directory; it replaces only one that edlasr wrote, unchanged"
    parser.add_argument("-o", "--output", required=True, type=Writes, metavar="NEW_DATA", help=text)


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=whole, default=0, metavar="N", help="of every random choice; default: 0")


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=positive, metavar="N", help="default: all cores, if the work is long enough")


def workers_from(args: argparse.Namespace) -> Workers:
    return Workers(args.jobs) if args.jobs else Workers(on_demand=True)


def workers_for_files(args: argparse.Namespace, paths: Iterable[PathLike]) -> Workers:
    """One file may be a long task, so the default goes by their size."""
    size = sum(os.path.getsize(path) for path in paths if os.path.isfile(path))  # noqa: PTH113, PTH202
    return Workers(args.jobs or (all_cores() if size > PARALLEL_BYTES else 1))


def add_allow_pipes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--allow-pipes", action="store_true", help="run the shell commands that wav.scp holds")


def add_pattern(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pattern", help="reads words and speakers from file names, as in '{word}_{speaker}_{take}'")


def add_background(parser: argparse.ArgumentParser, required: bool = False) -> None:
    text = "recordings, or folders of them, of talk and sounds that hold none of the words"
    parser.add_argument(
        "--background",
        type=Reads,
        nargs="+",
        action="extend",
        default=[],
        required=required,
        metavar="AUDIO",
        help=text,
    )


def background_files(args: argparse.Namespace) -> list[Path]:
    from edlasr.corpus.finding import named_recordings

    return named_recordings(args.background)


def add_language(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--lm-weight", type=float, metavar="W", help=f"scales a bigram's or grammar's weights; {default}"
    )
    parser.add_argument("--word-penalty", type=float, metavar="P", help="more gives fewer words; likewise")


def settings_from[T](args: argparse.Namespace, kind: type[T]) -> T:
    """A settings dataclass, whose own defaults stand where a flag was not given."""
    declared: Any = kind
    return kind(
        **{field.name: value for field in fields(declared) if (value := getattr(args, field.name, None)) is not None}
    )


def report(problem: object) -> None:
    print(f"edlasr: error: {problem}", file=sys.stderr)
