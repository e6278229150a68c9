"""`edlasr curve`"""

import argparse
import json

from edlasr.cli.options import SPEECH, add_allow_pipes, add_jobs, add_seed, workers_from
from edlasr.cli.usage import Reads, Usage, Writes, usage_with_model
from edlasr.errors import blame
from edlasr.files import check_outputs, write_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Reads, metavar="MODEL")
    parser.add_argument("env", type=Reads, metavar="ENV")
    parser.add_argument("dev", type=Reads, metavar="DEV", help=f"what ENV was learnt from: {SPEECH}")
    parser.add_argument("test", type=Reads, metavar="TEST", help="other labelled speech, likewise")
    parser.add_argument("-o", "--output", required=True, type=Writes, metavar="JSON")
    add_seed(parser)
    add_allow_pipes(parser)
    add_jobs(parser)


def usage(args: argparse.Namespace) -> Usage:
    return usage_with_model(args, [args.dev, args.test])


def run(args: argparse.Namespace) -> None:
    from edlasr.edl.curves import learning_curves
    from edlasr.edl.environment import Environment
    from edlasr.edl.saved import Saved
    from edlasr.recognition.clips import analyse
    from edlasr.recognition.labelling import with_known_words
    from edlasr.recognition.spectra_file import read_speech

    model = Saved.load(args.model).model
    workers = workers_from(args)
    learnt = Environment.load(args.env, model).learnt
    sets = [read_speech(path, model.front_end, True, args.allow_pipes) for path in (args.dev, args.test)]
    check_outputs([args.output], [args.model, args.env, *(path for one in sets for path in one.files)])
    dev, test = (analyse(model.front_end, with_known_words(model, one.sources), workers) for one in sets)
    with blame(args.dev):
        write_text(args.output, json.dumps(learning_curves(model, learnt, dev, test, args.seed, workers)))
