"""`edlasr quality`"""

import argparse
import json
from contextlib import nullcontext
from pathlib import Path

from edlasr.cli.options import add_jobs, add_seed, positive, whole, workers_from
from edlasr.cli.usage import Reads, Usage, Writes
from edlasr.corpus.corruption_options import GENERATED, noise_source
from edlasr.enhance.settings import EPSILONS, TAU
from edlasr.files import check_outputs, write_text


def configure(parser: argparse.ArgumentParser) -> None:
    speech = "a folder of clean sentences, or a text file of sentences to synthesise"
    parser.add_argument("speech", metavar="SPEECH", help=speech)
    parser.add_argument("--noise", required=True, help=f"a recording, or one of {', '.join(GENERATED)}")
    parser.add_argument("-o", "--output", required=True, type=Writes, metavar="JSON")
    parser.add_argument("--snr", type=float, nargs="+", action="extend", metavar="DB", help="default: 0 5 10 15 20")
    realisations = "noise excerpts for each sentence and SNR; default: 3"
    parser.add_argument("--realisations", type=positive, default=3, metavar="N", help=realisations)
    epsilon = f"the four published MPE methods' tolerance, in noise deviations; default: {EPSILONS['paper']:g}"
    parser.add_argument("--epsilon", type=float, metavar="E", help=epsilon)
    tau = f"frames on each side over which the two published mpe-2 methods sum their risk; default: {TAU}"
    parser.add_argument("--tau", type=whole, metavar="N", help=tau)
    parser.add_argument("--examples", type=Writes, metavar="DIR", help="gets one sentence through every denoiser")
    add_seed(parser)
    add_jobs(parser)


def usage(args: argparse.Namespace) -> Usage:
    from edlasr.corpus.finding import audio_files

    declared = Usage.declared(args)
    declared.reads += audio_files(args.speech) if Path(args.speech).is_dir() else [Reads(args.speech)]
    if isinstance(noise := noise_source(args.noise), Path):
        declared.reads.append(noise)
    return declared


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.staging import staged_folder
    from edlasr.evaluation.denoiser_trials import Trial

    inputs = usage(args).reads
    check_outputs([args.output], inputs, filter(None, [args.examples]))
    with staged_folder(args.examples, inputs) if args.examples else nullcontext() as examples:
        noise = noise_source(args.noise)
        trial = Trial.of(Path(args.speech), noise, args.realisations, args.seed, args.epsilon, args.tau)
        if examples:
            trial.write_examples(examples)
        measured = workers_from(args).map(trial.measure, args.snr or [0.0, 5.0, 10.0, 15.0, 20.0], "measuring")
        write_text(args.output, json.dumps([row for rows in measured for row in rows], indent=1) + "\n")
