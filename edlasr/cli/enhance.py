"""`edlasr enhance`"""

import argparse

from edlasr.cli.options import add_allow_pipes, add_data, add_jobs, add_new_data, workers_from
from edlasr.cli.usage import Reads, Usage
from edlasr.enhance.settings import DATA_METHODS, require_data_method
from edlasr.errors import blame
from edlasr.files import resolved, write_text
from edlasr.user_code import UserFunction


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    add_new_data(parser)
    parser.add_argument("--method", required=True, help=f"{', '.join(DATA_METHODS)} or FILE.py:FUNCTION")
    parser.add_argument("--speech", type=Reads, metavar="DATA", help="clean speech, for bnmf to learn from")
    add_allow_pipes(parser)
    add_jobs(parser)


def usage(args: argparse.Namespace) -> Usage:
    declared = Usage.declared(args)
    if function := UserFunction.named(args.method):
        declared.reads.append(function.path)
    return declared


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.datadir import has_transcripts, input_files, read_datadir, write_datadir
    from edlasr.corpus.staging import staged_folder
    from edlasr.corpus.tables import read_spellings
    from edlasr.features.enhancement import enhance_all, enhancer_for

    with blame("--method"):
        require_data_method(args.method)
    utterances = read_datadir(args.data, has_transcripts(args.data), args.allow_pipes)
    clean = read_datadir(args.speech, False, args.allow_pipes) if args.speech else []
    with staged_folder(args.output, [*usage(args).reads, *input_files(args.data, [*utterances, *clean])]) as staging:
        enhancer = enhancer_for(args.method, clean)
        with blame(args.data):
            enhanced = enhance_all(enhancer, utterances, resolved(args.output), staging, workers_from(args))
        write_datadir(staging, enhanced, read_spellings(args.data))
        notice = f"This audio was denoised by {args.method}. A model of it suits only such audio.\n"
        write_text(staging / "README.txt", notice)
