"""`edlasr copy`"""

import argparse

from edlasr.cli.options import add_allow_pipes, add_data, add_jobs, add_new_data, workers_from
from edlasr.files import resolved


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    add_new_data(parser)
    add_allow_pipes(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.datadir import has_transcripts, input_files, read_datadir, write_datadir
    from edlasr.corpus.prepare import as_kaldi_files
    from edlasr.corpus.staging import staged_folder
    from edlasr.corpus.tables import read_spellings

    utterances = read_datadir(args.data, has_transcripts(args.data), args.allow_pipes)
    with staged_folder(args.output, input_files(args.data, utterances)) as staging:
        copies = as_kaldi_files(utterances, resolved(args.output), staging, workers_from(args))
        write_datadir(staging, copies, read_spellings(args.data))
