"""`edlasr train`"""

import argparse
import logging
from pathlib import Path

from edlasr.acoustic.options import NetworkOptions
from edlasr.cli.options import (
    add_allow_pipes,
    add_background,
    add_data,
    add_jobs,
    add_language,
    background_files,
    positive,
    settings_from,
    whole,
    workers_from,
)
from edlasr.enhance.settings import FRONT_END_METHODS
from edlasr.errors import blame
from edlasr.files import check_outputs
from edlasr.training.settings import PRESETS, TrainSettings


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("-o", "--output", required=True, metavar="MODEL")
    parser.add_argument("--preset", choices=PRESETS, help=f"default: {TrainSettings.preset}")
    add_background(parser)
    parser.add_argument("--noise-dir", metavar="DIR", help="recordings of noise, which training adds to the takes")
    parser.add_argument("--states", type=positive, metavar="N", help="per word; default: as the preset chooses")
    parser.add_argument("--mixtures", type=positive, metavar="N", help="Gaussians per state; likewise")
    parser.add_argument("--baum-welch", type=whole, metavar="N", help="passes of it, through hmmlearn; likewise")
    parser.add_argument("--epochs", type=whole, metavar="N", help="of discriminative training of the GMMs; likewise")
    parser.add_argument("--network-epochs", type=positive, metavar="N", help="for `hybrid`; likewise")
    parser.add_argument(
        "--denoise", metavar="METHOD", help=f"{' or '.join(FRONT_END_METHODS)}; the model denoises all it hears"
    )
    parser.add_argument("--cmn", action="store_true", help="cepstral mean normalisation, for `paper`")
    parser.add_argument("--no-augment", dest="augment", action="store_false", help="do not vary the takes")
    add_language(parser, "the model keeps it")
    parser.add_argument("--seed", type=whole, metavar="N")
    add_allow_pipes(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.datadir import input_files, read_datadir
    from edlasr.corpus.finding import named_recordings
    from edlasr.corpus.tables import read_spellings
    from edlasr.recognition.saved import Saved
    from edlasr.recognition.training import train

    args.network = NetworkOptions(epochs=args.network_epochs)
    settings, checkpoint = settings_from(args, TrainSettings), Path(f"{args.output}.checkpoint")
    settings.require_installed()
    utterances, spellings = read_datadir(args.data, True, args.allow_pipes), read_spellings(args.data)
    background, noises = background_files(args), named_recordings([args.noise_dir] if args.noise_dir else [])
    check_outputs([args.output, checkpoint], [*background, *noises, *input_files(args.data, utterances)])
    with blame(args.data):
        model = train(utterances, spellings, settings, workers_from(args), background, noises, checkpoint)
    Saved(model).save(args.output)
    logging.getLogger(__name__).info("%s: %d words, from %d recordings", args.output, len(model.words), len(utterances))
