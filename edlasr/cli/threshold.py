"""`edlasr threshold`"""

import argparse
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from edlasr.cli.decoder_options import add_grammar, add_model, load_decoder
from edlasr.cli.options import add_allow_pipes, add_background, add_data, add_jobs, background_files, workers_from
from edlasr.cli.usage import Writes
from edlasr.errors import UserError, blame, require_number
from edlasr.files import check_outputs, write_bytes
from edlasr.listening.settings import RecognizeSettings

if TYPE_CHECKING:
    from edlasr.corpus.utterance import Utterance
    from edlasr.recognition.decoding import Decoder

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
    decoder = load_decoder(args)
    utterances = read_datadir(args.data, True, args.allow_pipes)
    background = background_files(args)
    if not any(one.words for one in utterances):
        raise UserError(f"{args.data}: its transcripts hold no words")
    if args.output:
        if not args.output.lower().endswith(".png"):
            raise UserError(f"{args.output}: the plot is a PNG file, so name it .png")
        check_outputs(
            [args.output],
            [*filter(None, [args.model, args.env, args.grammar]), *background, *input_files(args.data, utterances)],
        )
    unit = "sentences" if decoder.grammar else "words"
    with blame(args.data):
        takes = _in_grammar(decoder, utterances) if decoder.grammar else utterances
    found = measure_tradeoff(decoder, takes, background, workers_from(args))
    marked = {"default": RecognizeSettings.threshold, f"for {rate:g} an hour": found.threshold_for(rate)}
    if args.output:
        write_bytes(args.output, tradeoff_plot({"edlasr": found}, marked, unit).png)
    rows = [
        [name, f"{one:g}", f"{found.misses(one):.1f}", f"{found.false_per_hour(one):.1f}"]
        for name, one in marked.items()
    ]
    note = f"From {found.words} {unit} and {60 * found.hours:.1f} minutes of background."
    if rate * found.hours < SURE_COUNT:
        note += f" That is too little to be sure of any rate under {SURE_COUNT / found.hours:.0f} an hour."
    print(as_text(Table("Thresholds", note, ["", "--threshold", "missed or wrong, %", f"false {unit} an hour"], rows)))


def _in_grammar(decoder: Decoder, utterances: Sequence[Utterance]) -> list[Utterance]:
    """The takes that are sentences of the grammar. A warning counts the others."""
    from edlasr.hmm.search import NO_PATH

    model = decoder.model
    known = (one for one in utterances if one.words and all(word in model.numbers for word in one.words))
    kept = [one for one in known if decoder.graph.weight_of(model.numbered(one.words)) > NO_PATH]
    if not kept:
        raise UserError(
            "no transcript is a sentence of the grammar, so there is nothing to miss; record whole sentences"
        )
    if others := len(utterances) - len(kept):
        logging.getLogger(__name__).warning(
            "Warning: %d takes are no sentences of the grammar, and are left out.", others
        )
    return kept
