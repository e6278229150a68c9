"""`edlasr corrupt`"""

import argparse
from itertools import product
from pathlib import Path
from typing import Any

from edlasr.cli.options import add_allow_pipes, add_data, add_jobs, add_new_data, add_seed, positive, workers_from
from edlasr.cli.usage import Reads, Usage
from edlasr.corpus.corruption_options import GENERATED, HALVES, SceneOptions, noise_source, room_source
from edlasr.errors import UserError
from edlasr.files import resolved

USUAL_SNR = 10.0


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    add_new_data(parser)
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    parser.add_argument("--noise", metavar="NOISE", help=f"a recording, or one of {', '.join(GENERATED)}", **many)
    parser.add_argument("--snr", type=float, metavar="DB", help=f"default: {USUAL_SNR:g}", **many)
    room = "a T60 in seconds, or a file or folder of impulse responses"
    parser.add_argument("--room", metavar="ROOM", help=room, **many)
    parser.add_argument("--drr", type=float, metavar="DB", help="direct-to-reverberant ratio of a generated room")
    scene = "one more scene, by its own noise, snr, room, drr and name; may be repeated"
    parser.add_argument("--scene", nargs="+", action="append", default=[], metavar="KEY=VALUE", help=scene)
    parser.add_argument("--channel", action="store_true", help="also pass the speech through a small microphone")
    parser.add_argument("--half", choices=HALVES, help="of each noise and room, to keep training apart from testing")
    parser.add_argument("--copies", type=positive, metavar="N", help="of each utterance, under prefixed ids")
    parser.add_argument("--keep-clean", action="store_true", help="list the originals too, beside prefixed copies")
    parser.add_argument("--talkers", type=Reads, metavar="DATA", help="what babble is made of; default: DATA itself")
    add_seed(parser)
    add_allow_pipes(parser)
    add_jobs(parser)


def scenes_from(args: argparse.Namespace) -> list[SceneOptions]:
    """Every combination of the rooms, noises and SNRs, and then each --scene."""
    noises: list[str | Path | None] = [*map(noise_source, args.noise)] or [None]
    snrs = args.snr or [USUAL_SNR if args.noise else None]
    rooms: list[float | Path | None] = [*map(room_source, args.room)] or [None]
    combined = [SceneOptions(None, noise, snr, room, args.drr) for room, noise, snr in product(rooms, noises, snrs)]
    if not (args.noise or args.room) and (args.scene or not args.channel):
        combined = []
    if not combined and not args.scene:
        raise UserError("say what to do to the speech: --noise, --room, --scene or --channel")
    return [*combined, *map(SceneOptions.from_words, args.scene)]


def usage(args: argparse.Namespace) -> Usage:
    declared = Usage.declared(args)
    declared.reads += [path for scene in scenes_from(args) for path in scene.files]
    return declared


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.corruption import corrupt, load_scenes, prefixed_copies
    from edlasr.corpus.datadir import has_transcripts, input_files, read_datadir, write_datadir
    from edlasr.corpus.prepare import as_kaldi_files
    from edlasr.corpus.staging import staged_folder
    from edlasr.corpus.tables import read_spellings

    originals = read_datadir(args.data, has_transcripts(args.data), args.allow_pipes)
    talkers = read_datadir(args.talkers, False, args.allow_pipes) if args.talkers else originals
    inputs = [*usage(args).reads, *input_files(args.data, [*originals, *talkers])]
    home = resolved(args.output)
    workers = workers_from(args)
    with staged_folder(args.output, inputs) as staging:
        scenes = load_scenes(scenes_from(args), args.half, args.channel, talkers, args.seed)
        copies = (
            prefixed_copies(originals, args.copies or 1, args.seed) if args.copies or args.keep_clean else originals
        )
        written = corrupt(copies, scenes, home, staging, workers)
        if args.keep_clean:
            written += as_kaldi_files(originals, home, staging, workers)
        write_datadir(staging, written, read_spellings(args.data))
