"""`edlasr decode`"""

import argparse

from edlasr.cli.options import add_allow_pipes, add_data, add_grammar, add_jobs, add_model, load_decoder, workers_from
from edlasr.files import check_outputs


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    add_grammar(parser)
    parser.add_argument("-o", "--output", required=True, metavar="HYP", help="a Kaldi `text` file")
    parser.add_argument("--no-speaker-adapt", action="store_true", help="decode each utterance alone, despite utt2spk")
    add_allow_pipes(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.datadir import input_files, read_datadir
    from edlasr.corpus.tables import write_table
    from edlasr.recognition.decoding import transcribe

    decoder, utterances = load_decoder(args), read_datadir(args.data, False, args.allow_pipes)
    check_outputs(
        [args.output], [*filter(None, [args.model, args.env, args.grammar]), *input_files(args.data, utterances)]
    )
    write_table(args.output, transcribe(decoder, utterances, not args.no_speaker_adapt, workers_from(args)))
