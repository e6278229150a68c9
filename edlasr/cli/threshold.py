"""`edlasr threshold`"""

import argparse

from edlasr.cli.decoder_options import add_grammar, add_model, load_decoder
from edlasr.cli.options import add_allow_pipes, add_background, add_data, add_jobs, background_files, workers_from
from edlasr.cli.usage import Writes
from edlasr.errors import UserError, require_number
from edlasr.files import check_outputs, write_bytes
from edlasr.recognition.settings import RecognizeSettings

SURE_COUNT = 3  # with no event in a time t, the rate is under 3 / t at 95% confidence


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    add_background(parser, required=True)
    parser.add_argument(
        "--false-per-hour", type=float, default=10, metavar="N", help="the rate to name a threshold for; default: 10"
    )
    parser.add_argument("-o", "--output", type=Writes, metavar="PNG", help="draw misses against false words an hour")
    add_grammar(parser)
    add_allow_pipes(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.datadir import input_files, read_datadir
    from edlasr.evaluation.tables import Table, as_text
    from edlasr.evaluation.tradeoff import measure_tradeoff, tradeoff_plot

    rate = args.false_per_hour
    require_number("--false-per-hour", rate, 0, 1e6)
    decoder, utterances, background = (
        load_decoder(args),
        read_datadir(args.data, True, args.allow_pipes),
        background_files(args),
    )
    if not any(one.words for one in utterances):
        raise UserError(f"{args.data}: its transcripts hold no words")
    if args.output:
        if not args.output.lower().endswith(".png"):
            raise UserError(f"{args.output}: the plot is a PNG file, so name it .png")
        check_outputs(
            [args.output],
            [*filter(None, [args.model, args.env, args.grammar]), *background, *input_files(args.data, utterances)],
        )
    found = measure_tradeoff(decoder, utterances, background, workers_from(args))
    marked = {"default": RecognizeSettings.threshold, f"for {rate:g} an hour": found.threshold_for(rate)}
    if args.output:
        write_bytes(args.output, tradeoff_plot({"edlasr": found}, marked).png)
    rows = [
        [name, f"{one:g}", f"{found.misses(one):.1f}", f"{found.false_per_hour(one):.1f}"]
        for name, one in marked.items()
    ]
    note = f"From {found.words} words and {60 * found.hours:.1f} minutes of background."
    if rate * found.hours < SURE_COUNT:
        note += f" That is too little to be sure of any rate under {SURE_COUNT / found.hours:.0f} an hour."
    print(as_text(Table("Thresholds", note, ["", "--threshold", "missed or wrong, %", "false words an hour"], rows)))
