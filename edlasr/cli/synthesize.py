"""`edlasr synthesize`"""

import argparse
import logging
import re
from pathlib import Path

from edlasr.cli.options import add_jobs, add_new_data, add_seed, positive, settings_from, workers_from
from edlasr.cli.usage import Reads
from edlasr.corpus.synth_options import SynthOptions
from edlasr.errors import blame
from edlasr.files import read_text, resolved

GRAMMAR_SUFFIXES = (".jsgf", ".gram", ".jsg")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", type=Reads, metavar="WORDS", help="a word or a phrase on each line, or a JSGF grammar")
    add_new_data(parser)
    parser.add_argument("--language", metavar="L", help=f"any that eSpeak NG speaks; default: {SynthOptions.language}")
    parser.add_argument("--voices", type=positive, metavar="N", help=f"default: {SynthOptions.voices}")
    parser.add_argument(
        "--strings",
        type=positive,
        metavar="N",
        help="for each voice; default: every word alone, or enough to cover the grammar",
    )
    parser.add_argument(
        "--max-words", type=positive, metavar="N", help=f"in a string; default: {SynthOptions.max_words}"
    )
    add_seed(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.datadir import write_datadir
    from edlasr.corpus.staging import staged_folder
    from edlasr.corpus.synth import random_strings, read_words, synthesise, word_lists
    from edlasr.corpus.tables import to_token

    options = settings_from(args, SynthOptions)
    if Path(args.words).suffix.lower() in GRAMMAR_SUFFIXES or _looks_like_a_grammar(args.words):
        from edlasr.hmm.jsgf import read_grammar
        from edlasr.training.typed import grammar_script

        grammar = read_grammar(args.words)
        with blame(args.words):
            script = grammar_script(grammar, options.voices, options.strings, args.seed)
    elif options.strings is None:
        script = word_lists(read_words(args.words), options.voices)
    else:
        script = random_strings(read_words(args.words), options.voices, options.strings, options.max_words, args.seed)
    words = {word for own in script for string in own for word in string}
    with staged_folder(args.output, [args.words]) as staging:
        takes = synthesise(script, options.language, args.seed, resolved(args.output), staging, workers_from(args))
        write_datadir(staging, takes, {to_token(word): word for word in words})
    logging.getLogger(__name__).info("%s: %d takes, in %d voices", args.output, len(takes), options.voices)


def _looks_like_a_grammar(path: str) -> bool:
    return bool(re.search(r"<[^\s<>]+>\s*=", read_text(path)))
