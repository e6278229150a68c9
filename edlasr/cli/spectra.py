"""`edlasr spectra`"""

import argparse
from dataclasses import replace
from pathlib import Path

from edlasr.cli.options import add_allow_pipes, add_data, add_jobs, workers_from
from edlasr.cli.usage import DENOISER, Reads, Usage, Writes
from edlasr.errors import UserError, blame
from edlasr.files import check_outputs
from edlasr.user_code import UserFunction


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("-o", "--output", required=True, type=Writes, metavar="FILE.npz")
    parser.add_argument("--model", type=Reads, metavar="MODEL", help="use its front end, if that denoises or covers")
    transform = "your function from an utterance's log-mel frames to others of the same shape"
    parser.add_argument("--transform", type=_function, metavar="FILE.py:FUNCTION", help=transform)
    add_allow_pipes(parser)
    add_jobs(parser)


def _function(text: str) -> UserFunction:
    if not (function := UserFunction.named(text)):
        raise argparse.ArgumentTypeError(f"expected FILE.py:FUNCTION, not {text!r}")
    return function


def usage(args: argparse.Namespace) -> Usage:
    declared = Usage.declared(args)
    declared.reads += [args.transform.path] if args.transform else []
    declared.unused += [] if args.model else [DENOISER]
    return declared


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.datadir import has_transcripts, input_files, read_datadir
    from edlasr.corpus.tables import read_spellings
    from edlasr.features.frontend import COLUMNS, MODEL_RATE, FrontEnd
    from edlasr.features.transform import transformed
    from edlasr.recognition.clips import analyse
    from edlasr.recognition.model_file import load_model
    from edlasr.recognition.spectra_file import save_spectra

    if Path(args.output).suffix != ".npz":
        raise UserError(f"{args.output}: name it .npz, by which other commands know a file of spectra")
    utterances = read_datadir(args.data, has_transcripts(args.data), args.allow_pipes)
    check_outputs([args.output], [*usage(args).reads, *input_files(args.data, utterances)])
    if args.transform:
        args.transform.load()
    front_end = load_model(args.model, lambda model, *_: model.front_end) if args.model else FrontEnd.at(MODEL_RATE)
    if args.transform and front_end.columns > COLUMNS:
        raise UserError(f"{args.model}: its front end gives more than log-mel frames, so it takes no --transform")
    clips = analyse(front_end, utterances, workers_from(args))
    for place, clip in enumerate(clips if args.transform else []):
        with blame(f"utterance {clip.id}"):
            clips[place] = replace(clip, spectrum=transformed(clip.spectrum, args.transform))
    save_spectra(args.output, clips, read_spellings(args.data), front_end)
