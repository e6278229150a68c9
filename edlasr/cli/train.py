"""`edlasr train`"""

import argparse
import logging

from edlasr.cli.options import add_allow_pipes, add_data, add_jobs, positive, settings_from, whole
from edlasr.enhance.settings import MPE_METHODS
from edlasr.errors import blame
from edlasr.files import protect_inputs
from edlasr.jobs import Workers
from edlasr.recognition.settings import PRESETS, TrainSettings


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("-o", "--output", required=True, metavar="MODEL")
    parser.add_argument("--preset", choices=PRESETS, help=f"default: {TrainSettings.preset}")
    parser.add_argument("--states", type=positive, metavar="N", help="per word; default: as the preset chooses")
    parser.add_argument("--mixtures", type=positive, metavar="N", help="Gaussians per state; likewise")
    parser.add_argument("--epochs", type=whole, metavar="N", help="of discriminative training, for `best`; likewise")
    parser.add_argument("--denoise", choices=MPE_METHODS, help="the model then denoises all that it hears")
    parser.add_argument("--cmn", action="store_true", help="cepstral mean normalisation, for `paper`")
    parser.add_argument("--seed", type=whole, metavar="N")
    add_allow_pipes(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.datadir import input_files, read_datadir
    from edlasr.corpus.tables import read_spellings
    from edlasr.recognition.saved import Saved
    from edlasr.recognition.training import train

    settings = settings_from(args, TrainSettings)
    utterances, spellings = read_datadir(args.data, True, args.allow_pipes), read_spellings(args.data)
    protect_inputs(args.output, input_files(args.data, utterances))
    with blame(args.data):
        model = train(utterances, spellings, settings, Workers(args.jobs))
    Saved(model).save(args.output)
    logging.getLogger(__name__).info("%s: %d words, from %d recordings", args.output, len(model.words), len(utterances))
