"""`edlasr decode`"""

import argparse

from edlasr.cli.decoder_options import add_grammar, add_model, load_decoder
from edlasr.cli.options import SPEECH, add_allow_pipes, add_data, add_jobs, workers_from
from edlasr.cli.usage import Usage, Writes, usage_with_model
from edlasr.files import check_outputs


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser, SPEECH)
    add_grammar(parser)
    parser.add_argument("-o", "--output", required=True, type=Writes, metavar="HYP", help="a Kaldi `text` file")
    parser.add_argument("--no-speaker-adapt", action="store_true", help="decode each utterance alone, despite utt2spk")
    parser.add_argument("--no-check", dest="check", action="store_false", help="do not search for left-out speech")
    add_allow_pipes(parser)
    add_jobs(parser)


def usage(args: argparse.Namespace) -> Usage:
    return usage_with_model(args, [args.data])


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.tables import write_table
    from edlasr.recognition.decoding import transcribe
    from edlasr.recognition.spectra_file import read_speech

    decoder = load_decoder(args)
    speech = read_speech(args.data, decoder.model.front_end, False, args.allow_pipes)
    check_outputs([args.output], [*Usage.declared(args).reads, *speech.files])
    by_speaker = not args.no_speaker_adapt
    write_table(args.output, transcribe(decoder, speech.sources, by_speaker, workers_from(args), args.check))
