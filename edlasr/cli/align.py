"""`edlasr align`"""

import argparse
from pathlib import Path

from edlasr.cli.options import add_allow_pipes, add_data, add_jobs, add_model, load_decoder, workers_from
from edlasr.errors import blame
from edlasr.files import check_outputs, write_text


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    parser.add_argument("-o", "--output", required=True, metavar="CTM")
    segments = "also write a new data directory there, whose `segments` make each word an utterance"
    parser.add_argument("--segments", type=Path, metavar="DIR", help=segments)
    add_allow_pipes(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.datadir import input_files, read_datadir
    from edlasr.corpus.timings import ctm_text, require_new_folder, write_word_segments
    from edlasr.recognition.alignment import align

    decoder, utterances = load_decoder(args), read_datadir(args.data, True, args.allow_pipes)
    check_outputs([args.output], [args.model, args.env or args.model, *input_files(args.data, utterances)])
    if args.segments:
        require_new_folder(args.segments)
    with blame(args.data):
        alignments = align(decoder, utterances, workers_from(args))
    if args.segments:
        write_word_segments(
            args.segments,
            utterances,
            [one.times for one in alignments],
            [one.seconds for one in alignments],
            decoder.model.spellings,
        )
    write_text(args.output, ctm_text(utterances, [one.times for one in alignments]))
