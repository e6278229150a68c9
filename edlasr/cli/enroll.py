"""`edlasr enroll`"""

import argparse
import logging

from edlasr.cli.options import add_allow_pipes, add_data, add_jobs, workers_from
from edlasr.cli.usage import Reads, Writes
from edlasr.errors import blame
from edlasr.files import check_outputs


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Reads, metavar="MODEL")
    add_data(parser)
    parser.add_argument("-o", "--output", required=True, type=Writes, metavar="NEW_MODEL")
    add_allow_pipes(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> None:
    from edlasr.corpus.datadir import input_files, read_datadir
    from edlasr.corpus.tables import read_spellings
    from edlasr.edl.saved import Saved
    from edlasr.recognition.enrolment import enroll

    saved = Saved.load(args.model)
    utterances = read_datadir(args.data, True, args.allow_pipes)
    check_outputs([args.output], [args.model, *input_files(args.data, utterances)])
    with blame(args.data):
        enrolled = saved.enrolled(enroll(saved.model, utterances, read_spellings(args.data), workers_from(args)))
    enrolled.save(args.output)
    added = [enrolled.model.spelt(word) for word in range(len(saved.model.words), len(enrolled.model.words))]
    familiar = sum(bool(one.words) and set(one.words or ()) <= set(saved.model.words) for one in utterances)
    done = []
    if added:
        done.append(f"added {', '.join(added)}")
    if familiar:
        done.append(f"adapted to the voice in {familiar} takes")
    logging.getLogger(__name__).info("%s: %s", args.output, "; ".join(done))
