"""`edlasr recipe isolated_words` and `edlasr recipe connected_words`"""

import argparse
import json
from pathlib import Path

from edlasr.cli.options import add_allow_pipes, add_experiment, add_pattern, given_flags
from edlasr.enhance.settings import FRONT_END_METHODS
from edlasr.errors import UserError
from edlasr.files import read_text
from edlasr.jobs import Workers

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
        "--denoise", metavar="METHOD", help=f"{', '.join(FRONT_END_METHODS)} or none; adds mpe and mpe+edl"
    )
    add_allow_pipes(parser)
    add_experiment(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.evaluation.tables import as_text, wer_table
    from edlasr.experiment.conditions import Inputs
    from edlasr.experiment.config import resolve
    from edlasr.experiment.folder import claim
    from edlasr.experiment.plan import Layout, Settings
    from edlasr.experiment.recognition import stages
    from edlasr.experiment.stages import run_stages

    if (args.stage or 0) > args.stop_stage:
        raise UserError(f"--stage {args.stage} lies after --stop-stage {args.stop_stage}")
    folder = Path(args.exp).resolve()
    flags = given_flags(args, paths=["corpus", "noise_dir"], others=["pattern", "denoise"])
    settings, memory = resolve(Settings, args.recipe, folder, args.config, flags)
    inputs = Inputs(settings, Layout(folder), args.allow_pipes)
    planned = stages(inputs, Workers(args.nj, args.scheduler))
    with claim(folder, planned, inputs.files, memory):
        run_stages(planned, folder, args.stage, args.stop_stage)
    if args.stop_stage == LAST_STAGE:
        print(f"More in {folder / 'report.html'} and RESULTS.md\n")
        print(as_text(wer_table(json.loads(read_text(folder / "results.json")))))
