"""`edlasr spectra`"""

import argparse
from dataclasses import replace
from pathlib import Path

from edlasr.cli.options import add_allow_pipes, add_data, add_jobs, workers_from
from edlasr.cli.usage import DENOISER, Usage, Writes
from edlasr.enhance.settings import FRONT_END_METHODS, require_front_end_method
from edlasr.errors import UserError, blame
from edlasr.files import check_outputs
from edlasr.user_code import UserFunction


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("-o", "--output", required=True, type=Writes, metavar="FILE.npz")
    denoise = f"{' or '.join(FRONT_END_METHODS)}, for a model that is trained with it"
    parser.add_argument("--denoise", metavar="METHOD", help=denoise)
    transform = "your function from an utterance's log-mel frames to others of the same shape"
    parser.add_argument("--transform", type=_function, metavar="FILE.py:FUNCTION", help=transform)
    add_allow_pipes(parser)
    add_jobs(parser)


def _function(text: str) -> UserFunction:
    if not (function := UserFunction.named(text)):
        raise argparse.ArgumentTypeError(f"expected FILE.py:FUNCTION, not {text!r}")
    return function


def usage(args: argparse.Namespace) -> Usage:
    reads = [args.data, args.transform.path] if args.transform else [args.data]
    return Usage(reads, [args.output], [] if args.denoise else [DENOISER])


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.datadir import has_transcripts, input_files, read_datadir
    from edlasr.corpus.tables import read_spellings
    from edlasr.features.frontend import MODEL_RATE, FrontEnd
    from edlasr.features.transform import transformed
    from edlasr.recognition.clips import analyse
    from edlasr.recognition.spectra_file import save_spectra

    require_front_end_method(args.denoise)
    if Path(args.output).suffix != ".npz":
        raise UserError(f"{args.output}: name it .npz, by which other commands know a file of spectra")
    utterances = read_datadir(args.data, has_transcripts(args.data), args.allow_pipes)
    check_outputs([args.output], [*usage(args).reads, *input_files(args.data, utterances)])
    if args.transform:
        args.transform.load()
    clips = analyse(FrontEnd.at(MODEL_RATE, args.denoise), utterances, workers_from(args))
    for place, clip in enumerate(clips if args.transform else []):
        with blame(f"utterance {clip.id}"):
            clips[place] = replace(clip, spectrum=transformed(clip.spectrum, args.transform))
    save_spectra(args.output, clips, read_spellings(args.data), args.denoise)
