"""`edlasr adapt`"""

import argparse
import logging

from edlasr.cli.options import SPEECH, add_allow_pipes, add_jobs, positive, settings_from, whole, workers_from
from edlasr.cli.usage import Reads, Usage, Writes, usage_with_model
from edlasr.edl.settings import ADDITIONS, METHODS, PARAMETERS, PUBLISHED_WORDS, WORDS, AdaptSettings
from edlasr.errors import blame
from edlasr.files import check_outputs


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Reads, metavar="MODEL")
    parser.add_argument(
        "data", type=Reads, nargs="+", metavar="DATA", help=f"from speakers that the model has not heard: {SPEECH}"
    )
    parser.add_argument("-o", "--output", required=True, type=Writes, metavar="ENV")
    parser.add_argument("--method", choices=METHODS, help="vts is Moreno's maximum-likelihood estimate; default: edl")
    parser.add_argument("--published", action="store_true", help="EDL as its paper has it, with no addition")
    for flag, text in ("--add", "with --published, switch on"), ("--omit", f"switch off, of {', '.join(ADDITIONS)}"):
        parser.add_argument(flag, nargs="+", choices=ADDITIONS, metavar="ADDITION", help=text)
    time_constant = f"Tc in the step size 1 / (Tc + 2u); default: {AdaptSettings.time_constant:g}"
    parser.add_argument("--time-constant", type=float, metavar="X", help=time_constant)
    iterations = f"default: {AdaptSettings.iterations}; 0 gives the maximum-likelihood start"
    parser.add_argument("--iterations", type=whole, metavar="N", help=iterations)
    parser.add_argument(
        "--words",
        type=positive,
        metavar="N",
        help=f"confusable words; default: {WORDS}, or as published {PUBLISHED_WORDS}",
    )
    parser.add_argument("--slope", type=float, metavar="X", help=f"of the MCE loss; default: {AdaptSettings.slope}")
    parser.add_argument("--offset", type=float, metavar="X", help=f"likewise; default: {AdaptSettings.offset}")
    parser.add_argument("--step", type=float, metavar="X", help="multiplies every step of GPD")
    parser.add_argument(
        "--parameters",
        nargs="+",
        choices=PARAMETERS,
        metavar="NAME",
        help=f"what MCE may move, of {', '.join(PARAMETERS)}; default: all",
    )
    parser.add_argument(
        "--no-check", dest="check", action="store_false", help="keep all of MCE's step, without cross-validation"
    )
    parser.add_argument("--seed", type=whole, metavar="N")
    parser.add_argument(
        "--skip-unknown", action="store_true", help="leave out utterances with a word that the model lacks"
    )
    add_allow_pipes(parser)
    add_jobs(parser)


def usage(args: argparse.Namespace) -> Usage:
    return usage_with_model(args, args.data)


def run(args: argparse.Namespace) -> None:
    from edlasr.edl.adaptation import adapt
    from edlasr.edl.saved import Saved
    from edlasr.recognition.clips import Source, analyse
    from edlasr.recognition.labelling import require_known_words, with_known_words
    from edlasr.recognition.spectra_file import read_speech

    settings = settings_from(args, AdaptSettings)
    model = Saved.load(args.model).model
    workers = workers_from(args)
    sources: list[Source] = []
    for path in args.data:
        speech = read_speech(path, model.front_end, True, args.allow_pipes)
        check_outputs([args.output], [args.model, *speech.files])
        found = with_known_words(model, speech.sources) if args.skip_unknown else speech.sources
        with blame(path):
            require_known_words(model, found)
        sources += found
    environment = adapt(model, analyse(model.front_end, sources, workers), settings, workers)
    environment.save(args.output)
    logging.getLogger(__name__).info("%s: %s", args.output, environment.summary(model))
