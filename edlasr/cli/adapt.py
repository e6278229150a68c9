"""`edlasr adapt`"""

import argparse
import logging

from edlasr.cli.options import add_allow_pipes, add_jobs, positive, settings_from, whole, workers_from
from edlasr.errors import blame
from edlasr.files import check_outputs
from edlasr.training.settings import COMPENSATIONS, PARAMETERS, AdaptSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument(
        "data", nargs="+", metavar="DATA", help="labelled speech, from speakers the model has not heard"
    )
    parser.add_argument("-o", "--output", required=True, metavar="ENV")
    parser.add_argument("--compensation", choices=COMPENSATIONS[1:], help="default: the model's")
    iterations = f"default: {AdaptSettings.iterations}; 0 gives the maximum-likelihood start"
    parser.add_argument("--iterations", type=whole, metavar="N", help=iterations)
    parser.add_argument("--words", type=positive, metavar="N", help=f"confusable words; default: {AdaptSettings.words}")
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
    add_allow_pipes(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.datadir import input_files, read_datadir
    from edlasr.recognition.clips import analyse
    from edlasr.recognition.environment import adapt, require_known_words
    from edlasr.recognition.saved import Saved

    settings, model, workers = settings_from(args, AdaptSettings), Saved.load(args.model).model, workers_from(args)
    with blame(args.model):
        model.require_compensation(settings.compensation or model.acoustic.environment_domain)
    utterances = []
    for folder in args.data:
        found = read_datadir(folder, True, args.allow_pipes)
        check_outputs([args.output], [args.model, *input_files(folder, found)])
        with blame(folder):
            require_known_words(model, found)
        utterances += found
    environment = adapt(model, analyse(model.front_end, utterances, workers), settings, workers)
    environment.save(args.output)
    logging.getLogger(__name__).info("%s: %s", args.output, environment.summary(model))
