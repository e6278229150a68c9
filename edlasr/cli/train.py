"""`edlasr train`"""

import argparse
import logging
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from edlasr.acoustic.options import NetworkOptions
from edlasr.cli.options import (
    SPEECH,
    add_allow_pipes,
    add_background,
    add_jobs,
    add_language,
    background_files,
    positive,
    settings_from,
    whole,
    workers_from,
)
from edlasr.cli.usage import DENOISER, Reads, Usage, Writes
from edlasr.compensation.options import VtsOptions
from edlasr.enhance.settings import FRONT_END_METHODS
from edlasr.errors import blame
from edlasr.files import check_outputs
from edlasr.training.settings import PRESETS, TrainSettings

GROUPS = {"vts": VtsOptions, "network": NetworkOptions}

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Reads, nargs="+", metavar="DATA", help=f"one or more of: {SPEECH}")
    parser.add_argument("-o", "--output", required=True, type=Writes, metavar="MODEL")
    parser.add_argument("--preset", choices=PRESETS, help=f"default: {TrainSettings.preset}")
    encoder = (
        "for `pretrained`: tiny, base, small, medium, a Whisper on the Hugging Face Hub, or a folder; default: tiny"
    )
    parser.add_argument("--encoder", metavar="NAME|DIR", help=encoder)
    add_background(parser)
    parser.add_argument(
        "--noise-dir", type=Reads, metavar="DIR", help="recordings of noise, which training adds to the takes"
    )
    parser.add_argument("--states", type=positive, metavar="N", help="per word; default: as the preset chooses")
    parser.add_argument("--mixtures", type=positive, metavar="N", help="Gaussians per state; likewise")
    parser.add_argument("--baum-welch", type=whole, metavar="N", help="passes of it, through hmmlearn; likewise")
    parser.add_argument("--epochs", type=whole, metavar="N", help="of discriminative training of the GMMs; likewise")
    parser.add_argument("--network-epochs", type=positive, metavar="N", help="for `hybrid`; likewise")
    for name, kind in GROUPS.items():
        text = f"of {', '.join(field.name for field in fields(kind))}; may be repeated"
        parser.add_argument(f"--{name}", action="append", default=[], metavar="KEY=VALUE", help=text)
    parser.add_argument(
        "--denoise", metavar="METHOD", help=f"{' or '.join(FRONT_END_METHODS)}; the model denoises all it hears"
    )
    cover = "add a faint, fixed noise to all audio; default: only with --denoise"
    parser.add_argument("--cover", action=argparse.BooleanOptionalAction, help=cover)
    parser.add_argument("--cmn", action="store_true", help="cepstral mean normalisation, for `paper`")
    parser.add_argument("--no-augment", dest="augment", action="store_false", help="do not vary the takes")
    add_language(parser, "the model keeps it")
    parser.add_argument("--seed", type=whole, metavar="N")
    add_allow_pipes(parser)
    add_jobs(parser)


def usage(args: argparse.Namespace) -> Usage:
    declared = Usage.declared(args)
    declared.reads += [args.encoder] if args.encoder and Path(args.encoder).is_dir() else []
    return replace(declared, unused=[] if args.denoise else [DENOISER])


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.finding import named_recordings
    from edlasr.estimator.training import front_end_of, train
    from edlasr.recognition.model_file import save_model
    from edlasr.recognition.spectra_file import Speech, read_speech

    if args.network_epochs:
        args.network = [*args.network, f"epochs={args.network_epochs}"]
    for name, kind in GROUPS.items():
        with blame(f"--{name}"):
            setattr(args, name, _options(kind, getattr(args, name)))
    settings = settings_from(args, TrainSettings)
    settings.require_installed()
    speech = Speech.joined([read_speech(path, front_end_of(settings), True, args.allow_pipes) for path in args.data])
    background = background_files(args)
    noises = named_recordings(filter(None, [args.noise_dir]))
    checkpoint = Path(f"{args.output}.checkpoint")
    check_outputs([args.output, checkpoint], [*usage(args).reads, *background, *noises, *speech.files])
    with blame(", ".join(args.data)):
        model = train(speech.sources, speech.spellings, settings, workers_from(args), background, noises, checkpoint)
    save_model(args.output, model)
    log.info("%s: %d words, from %d recordings", args.output, len(model.words), len(speech.sources))


def _options(kind: Any, pairs: list[str]) -> Any:
    """A dataclass of options, from words of the form KEY=VALUE."""
    if not pairs:
        return kind()
    from edlasr.validation import validated

    return validated(kind, dict(pair.partition("=")[::2] for pair in pairs))
