"""The options of the commands that decode, and the decoder that they give."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

from edlasr.cli.options import add_language
from edlasr.cli.usage import Reads
from edlasr.errors import blame
from edlasr.training.settings import COMPENSATIONS

if TYPE_CHECKING:
    from edlasr.recognition.decoding import Decoder


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Reads, metavar="MODEL")
    parser.add_argument("--compensation", choices=COMPENSATIONS, help="default: the environment's, or else the model's")
    parser.add_argument("--env", type=Reads, metavar="ENV", help="an environment from `edlasr adapt`")


def add_grammar(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--grammar", type=Reads, metavar="FILE", help="JSGF; default: what the model was trained on")
    add_language(parser, "default: the model's")


def load_decoder(args: argparse.Namespace) -> Decoder:
    """For the options of `add_model`, and those of `add_grammar` if it was called."""
    from edlasr.edl.environment import Environment, decoder_in
    from edlasr.edl.saved import Saved

    saved = Saved.load(args.model)
    own = None if args.compensation == "none" else saved.environment
    environment = Environment.load(args.env, saved.model) if args.env else own
    weights = {
        name: value for name in ("lm_weight", "word_penalty") if (value := getattr(args, name, None)) is not None
    }
    model = replace(saved.model, settings=replace(saved.model.settings, **weights))
    with blame(args.env or args.model):
        decoder = decoder_in(model, environment, args.compensation)
    return decoder.with_grammar_file(args.grammar) if getattr(args, "grammar", None) else decoder
