"""`edlasr align`"""

import argparse
from pathlib import Path

from edlasr.cli.decoder_options import add_model, load_decoder
from edlasr.cli.options import add_allow_pipes, add_data, add_jobs, workers_from
from edlasr.cli.usage import Writes
from edlasr.errors import blame
from edlasr.files import check_outputs, write_text


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    parser.add_argument("-o", "--output", required=True, type=Writes, metavar="CTM")
    segments = "also write a new data directory there, whose `segments` make each word an utterance"
    parser.add_argument("--segments", type=Writes, metavar="DIR", help=segments)
    by_recording = "count times from the start of each recording, and obey reco2file_and_channel, as Kaldi does"
    parser.add_argument("--by-recording", action="store_true", help=by_recording)
    add_allow_pipes(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.datadir import TABLES, input_files, read_datadir
    from edlasr.corpus.timings import Origin, ctm_text, recording_origins, require_new_folder, write_word_segments
    from edlasr.recognition.alignment import align

    decoder = load_decoder(args)
    utterances = read_datadir(args.data, True, args.allow_pipes)
    inputs = [*filter(None, [args.model, args.env]), *input_files(args.data, utterances)]
    if args.segments:
        require_new_folder(Path(args.segments))
    tables = [Path(args.segments, name) for name in TABLES] if args.segments else []
    check_outputs([args.output, *tables], inputs)
    origins = recording_origins(args.data, utterances) if args.by_recording else [Origin(one.id) for one in utterances]
    with blame(args.data):
        alignments = align(decoder, utterances, workers_from(args))
    if args.segments:
        write_word_segments(Path(args.segments), utterances, alignments, decoder.model.spellings)
    write_text(args.output, ctm_text(utterances, alignments, origins))
