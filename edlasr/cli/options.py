"""What several commands share."""

import argparse
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from edlasr.errors import blame
from edlasr.files import PathLike
from edlasr.jobs import Workers, all_cores
from edlasr.training.settings import COMPENSATIONS

if TYPE_CHECKING:
    from edlasr.recognition.decoding import Decoder

T = TypeVar("T")

PARALLEL_BYTES = 10_000_000


def whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def positive(text: str) -> int:
    if not whole(text):
        raise argparse.ArgumentTypeError("expected a number above 0")
    return int(text)


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a Kaldi data directory")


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


def add_experiment(parser: argparse.ArgumentParser) -> None:
    recipe = parser.get_default("recipe")
    parser.add_argument("--noise-dir", metavar="DIR", help="noise recordings; `none` generates the noises")
    parser.add_argument("--exp", default=f"exp/{recipe}", metavar="DIR", help="remembers its settings between runs")
    parser.add_argument("--config", metavar="FILE", help="YAML, or the name of one of the recipe's own configs")
    parser.add_argument("--nj", "--jobs", type=positive, metavar="N", help="default: all cores")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the workers of this Dask scheduler instead")


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--compensation", choices=COMPENSATIONS, help="default: the environment's, or else the model's")
    parser.add_argument("--env", metavar="ENV", help="an environment from `edlasr adapt`")


def add_background(parser: argparse.ArgumentParser, required: bool = False) -> None:
    text = "recordings, or folders of them, of talk and sounds that hold none of the words"
    parser.add_argument(
        "--background", nargs="+", action="extend", default=[], required=required, metavar="AUDIO", help=text
    )


def background_files(args: argparse.Namespace) -> list[Path]:
    from edlasr.corpus.finding import named_recordings

    return named_recordings(args.background)


def add_language(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--lm-weight", type=float, metavar="W", help=f"scales a bigram's or grammar's weights; {default}"
    )
    parser.add_argument("--word-penalty", type=float, metavar="P", help="more gives fewer words; likewise")


def add_grammar(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--grammar", metavar="FILE", help="JSGF; default: what the model was trained on")
    add_language(parser, "default: the model's")


def load_decoder(args: argparse.Namespace) -> "Decoder":
    """For the options of `add_model`, and those of `add_grammar` if it was called."""
    from edlasr.recognition.decoding import Decoder
    from edlasr.recognition.environment import Environment
    from edlasr.recognition.saved import Saved

    saved = Saved.load(args.model)
    own = None if args.compensation == "none" else saved.environment
    environment = Environment.load(args.env, saved.model) if args.env else own
    weights = {
        name: value for name in ("lm_weight", "word_penalty") if (value := getattr(args, name, None)) is not None
    }
    model = replace(saved.model, settings=replace(saved.model.settings, **weights))
    with blame(args.env or args.model):
        decoder = Decoder.of(model, args.compensation, environment)
    return decoder.with_grammar_file(args.grammar) if getattr(args, "grammar", None) else decoder


def settings_from(args: argparse.Namespace, kind: type[T]) -> T:
    """A settings dataclass, whose own defaults stand where a flag was not given."""
    declared: Any = kind
    return kind(
        **{field.name: value for field in fields(declared) if (value := getattr(args, field.name, None)) is not None}
    )


def given_flags(args: argparse.Namespace, paths: Sequence[str], others: Sequence[str]) -> dict[str, Any]:
    """The recipe settings that were given as flags. `none` clears one that the experiment remembers."""
    given = {name: getattr(args, name) for name in [*paths, *others] if getattr(args, name) is not None}
    absolute = {name: str(Path(value).resolve()) for name, value in given.items() if name in paths}
    return given | absolute | {name: None for name, value in given.items() if value == "none"}


def report(problem: object) -> None:
    print(f"edlasr: error: {problem}", file=sys.stderr)
