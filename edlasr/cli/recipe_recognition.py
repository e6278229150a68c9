"""`edlasr recipe isolated_words` and `edlasr recipe connected_words`"""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from edlasr.cli.options import add_allow_pipes, add_experiment, add_pattern, given_flags
from edlasr.enhance.settings import FRONT_END_METHODS
from edlasr.errors import UserError
from edlasr.jobs import Workers

if TYPE_CHECKING:
    from edlasr.experiment.folder import Memory

LAST_STAGE = 6


def configure(parser: argparse.ArgumentParser) -> None:
    stage = {"type": int, "choices": range(LAST_STAGE + 1)}
    parser.add_argument("--stage", metavar="N", help="redo from here; default: do what is missing or stale", **stage)  # type: ignore[arg-type]
    parser.add_argument("--stop-stage", metavar="M", default=LAST_STAGE, **stage)  # type: ignore[arg-type]
    parser.add_argument(
        "--corpus", metavar="PATH", help="as for `edlasr prepare`; `none` is the built-in synthetic one"
    )
    add_pattern(parser)
    parser.add_argument(
        "--denoise",
        metavar="METHOD",
        help=f"{', '.join(FRONT_END_METHODS)}, lsa, wiener, bnmf, FILE.py:FUNCTION or none; adds two systems",
    )
    add_allow_pipes(parser)
    add_experiment(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.evaluation.finding import finding
    from edlasr.evaluation.result_tables import wer_table
    from edlasr.evaluation.results import Results
    from edlasr.evaluation.tables import as_text
    from edlasr.experiment.config import resolve
    from edlasr.experiment.denoisers import UserFunction
    from edlasr.experiment.folder import claim
    from edlasr.experiment.inputs import Inputs
    from edlasr.experiment.plan import Settings
    from edlasr.experiment.recognition import stages
    from edlasr.experiment.stages import run_stages

    if (args.stage or 0) > args.stop_stage:
        raise UserError(f"--stage {args.stage} lies after --stop-stage {args.stop_stage}")
    folder = Path(args.exp).resolve()
    flags = given_flags(args, paths=["corpus", "noise_dir"], others=["pattern", "denoise"])
    if function := UserFunction.named(args.denoise):
        flags["denoise"] = f"{function.path.expanduser().resolve()}:{function.function}"
    settings, memory = resolve(Settings, args.recipe, folder, args.config, flags)
    if function := UserFunction.named(settings.denoise):
        if not (args.denoise if "denoise" in memory.flags else args.config):  # the folder may be someone else's
            raise UserError(
                f"{folder}: remembers the denoiser {function}, which is code; if you trust it, name it again with "
                + ("--denoise" if "denoise" in memory.flags else "--config")
            )
        function.load()
    inputs = Inputs(settings, folder, args.allow_pipes)
    planned = stages(inputs, _command(memory, folder, args.allow_pipes), Workers(args.nj, args.scheduler))
    with claim(folder, planned, inputs.files, memory):
        run_stages(planned, folder, args.stage, args.stop_stage)
    if args.stop_stage == LAST_STAGE:
        results = Results.read(folder)
        print(f"More in {folder / 'report.html'} and RESULTS.md\n")
        print(f"{finding(results)[0]}\n\n{as_text(wer_table(results))}")


def _command(memory: "Memory", folder: Path, allow_pipes: bool) -> str:
    """The one command that gives this experiment, with all that the folder remembers of earlier ones."""
    options = ({"config": memory.config} if memory.config else {}) | memory.flags | {"exp": folder}
    words = [f"--{name.replace('_', '-')}={'none' if value is None else value}" for name, value in options.items()]
    return shlex.join(["edlasr", "recipe", memory.recipe, *words, *(["--allow-pipes"] if allow_pipes else [])])
