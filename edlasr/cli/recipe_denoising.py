"""`edlasr recipe denoising`"""

import argparse
import json
from pathlib import Path

from edlasr.cli.options import add_experiment, given_flags, positive
from edlasr.files import read_text
from edlasr.jobs import Workers


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--speech", metavar="DIR", help="clean sentences; `none` is the built-in synthetic ones")
    parser.add_argument("--realisations", type=positive, metavar="N", help="noise excerpts for each sentence and SNR")
    add_experiment(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.evaluation.denoising import quality_table
    from edlasr.evaluation.tables import as_text
    from edlasr.experiment.config import resolve
    from edlasr.experiment.denoising import Settings, stages
    from edlasr.experiment.folder import claim
    from edlasr.experiment.stages import run_stages

    folder = Path(args.exp).resolve()
    flags = given_flags(args, paths=["speech", "noise_dir"], others=["realisations"])
    settings, memory = resolve(Settings, "denoising", folder, args.config, flags)
    planned, inputs = stages(settings, folder, Workers(args.nj, args.scheduler))
    with claim(folder, planned, inputs, memory):
        run_stages(planned, folder, None, len(planned) - 1)
    print(f"More in {folder / 'RESULTS.md'}\n")
    print(as_text(quality_table(json.loads(read_text(folder / "results.json")))))
