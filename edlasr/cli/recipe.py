"""`edlasr recipe NAME`"""

import argparse
from pathlib import Path
from typing import Any

from edlasr.cli.options import add_allow_pipes, add_pattern, positive, whole
from edlasr.enhance.settings import DATA_METHODS
from edlasr.errors import UserError
from edlasr.files import resolved
from edlasr.user_code import UserFunction

RECIPES = {
    "isolated_words": "train word models, learn the environment, and report WER by SNR",
    "connected_words": "the same for strings of words",
    "denoising": "compare the denoisers by noise and SNR",
}
PATH_SETTINGS = ("corpus", "speech", "noise_dir")
OTHER_SETTINGS = ("pattern", "denoise", "realisations")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=RECIPES, help="; ".join(f"{name}: {text}" for name, text in RECIPES.items()))
    parser.add_argument("options", nargs=argparse.REMAINDER, help="see `edlasr recipe NAME --help`")


def _parser_of(recipe: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"edlasr recipe {recipe}", description=RECIPES[recipe], allow_abbrev=False)
    parser.add_argument("--stage", type=whole, metavar="N", help="redo this stage; all that is stale is redone anyway")
    parser.add_argument("--stop-stage", type=whole, metavar="M", help="default: the last")
    if recipe == "denoising":
        parser.add_argument("--speech", metavar="DIR", help="clean sentences; `none` is the built-in synthetic ones")
        parser.add_argument("--realisations", type=positive, metavar="N", help="noise excerpts for each sentence")
    else:
        parser.add_argument("--corpus", metavar="PATH", help="as for `edlasr prepare`; `none` is the synthetic one")
        add_pattern(parser)
        denoise = f"{', '.join(DATA_METHODS)}, FILE.py:FUNCTION or none; adds the systems behind it"
        parser.add_argument("--denoise", metavar="METHOD", help=denoise)
        add_allow_pipes(parser)
    parser.add_argument("--noise-dir", metavar="DIR", help="noise recordings; `none` generates the noises")
    parser.add_argument("--exp", default=f"exp/{recipe}", metavar="DIR", help="remembers its settings between runs")
    parser.add_argument("--config", metavar="FILE", help="YAML, or the name of one of the recipe's own configs")
    parser.add_argument("--script", metavar="FILE", help="a copy of the recipe's run.sh, to run in its place")
    parser.add_argument("--nj", "--jobs", type=positive, metavar="N", help="default: all cores")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the workers of this Dask scheduler instead")
    return parser


def run(outer: argparse.Namespace) -> None:
    args = _parser_of(outer.name).parse_args(outer.options)

    from edlasr.cli.job import execute, job_of
    from edlasr.cli.report import closing_text
    from edlasr.experiment.folder import claim
    from edlasr.experiment.pool import Pool
    from edlasr.experiment.recipe import Recipe
    from edlasr.experiment.runner import Runner

    folder = resolved(args.exp)
    pool = Pool.of(args.nj, args.scheduler)
    recipe = Recipe.of(
        outer.name, args.script, folder, args.config, _given_flags(args), getattr(args, "allow_pipes", False)
    )
    graph = recipe.jobs(lambda request: job_of(request, folder), pool.local_cores)
    last = max((job.stage.number for job in graph.jobs), default=0)
    stop = last if args.stop_stage is None else args.stop_stage
    if (args.stage or 0) > min(stop, last):
        raise UserError(f"--stage {args.stage} lies after the last stage that is run, {min(stop, last)}")
    with claim(folder, graph, recipe.memory, recipe.files(graph)):
        Runner(graph, folder, args.stage, stop, execute).run(pool)
    if stop >= last and (folder / "RESULTS.md").exists():
        print(closing_text(folder))


def _given_flags(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that were given as flags, with absolute paths. `none` clears one that the experiment remembers."""
    flags: dict[str, Any] = {}
    for name in *PATH_SETTINGS, *OTHER_SETTINGS:
        if (value := getattr(args, name, None)) is None:
            continue
        if name == "denoise" and (function := UserFunction.named(value)):
            value = f"{function.path.expanduser().resolve()}:{function.function}"
        flags[name] = None if value == "none" else str(Path(value).resolve()) if name in PATH_SETTINGS else value
    return flags
