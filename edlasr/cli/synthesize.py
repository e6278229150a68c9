"""`edlasr synthesize`"""

import argparse
import logging

from edlasr.cli.options import add_jobs, add_new_data, add_seed, positive, settings_from, workers_from
from edlasr.cli.usage import Reads
from edlasr.corpus.synth_options import SynthOptions
from edlasr.files import resolved


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", type=Reads, metavar="WORDS", help="a text file with a word or a phrase on each line")
    add_new_data(parser)
    parser.add_argument("--language", metavar="L", help=f"any that eSpeak NG speaks; default: {SynthOptions.language}")
    parser.add_argument("--voices", type=positive, metavar="N", help=f"default: {SynthOptions.voices}")
    parser.add_argument("--strings", type=positive, metavar="N", help="for each voice; default: every word alone")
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

    options, words = settings_from(args, SynthOptions), read_words(args.words)
    if options.strings is None:
        script = word_lists(words, options.voices)
    else:
        script = random_strings(words, options.voices, options.strings, options.max_words, args.seed)
    with staged_folder(args.output, [args.words]) as staging:
        takes = synthesise(script, options.language, args.seed, resolved(args.output), staging, workers_from(args))
        write_datadir(staging, takes, {to_token(word): word for word in words})
    logging.getLogger(__name__).info("%s: %d takes, in %d voices", args.output, len(takes), options.voices)
