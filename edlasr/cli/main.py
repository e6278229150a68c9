"""The `edlasr` command. Only the chosen subcommand is imported, so start-up pays for nothing else."""

import argparse
import atexit
import gc
import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence
from importlib import import_module

from edlasr.cli.options import report
from edlasr.errors import UserError
from edlasr.workers import sweep_seldom

COMMANDS = {
    "prepare": "turn a corpus into train, dev and test data directories",
    "synthesize": "write a data directory of synthetic speech",
    "corrupt": "copy a data directory into noise or a room",
    "enhance": "copy a data directory through a denoiser",
    "copy": "copy a data directory, with each utterance as a whole WAV file",
    "validate": "list the problems and the doubtful takes in a data directory",
    "features": "export MFCCs as a Kaldi archive",
    "spectra": "store log-mel frames, for train, adapt and decode to take in place of audio",
    "train": "train word models",
    "choose": "keep the model that does best on dev sets",
    "enroll": "add words or a voice to a model",
    "adapt": "learn an environment from labelled noisy speech (EDL)",
    "curve": "measure an environment's accuracy after each iteration of MCE",
    "decode": "write the best words for each utterance of a data directory",
    "align": "find the times of the words in known transcripts",
    "score": "compare hypotheses with references",
    "recognize": "find the words in audio files or live input",
    "threshold": "weigh missed words against false ones, and choose a threshold",
    "denoise": "remove noise from audio files",
    "quality": "compare the denoisers' speech quality in one noise",
    "recipe": "run a whole experiment",
    "report": "score an experiment's hypotheses, and write its tables, plots and page",
    "compare": "set experiments side by side, with paired tests",
}
REPEAT_SECONDS = 0.05  # time enough for a destructor to return
BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class _Version(argparse.Action):
    """argparse's own action needs the version at once, and looking it up would slow every command."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"edlasr {version('edlasr')}")
        parser.exit()


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="edlasr", description="Noise-robust recognition of small vocabularies.")
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            module = import_module(f"edlasr.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


def command() -> int:
    """`main` as a whole process. After one Ctrl-C it ignores more, which would break into its tidying up."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        raise KeyboardInterrupt

    def repeat_lost_interrupt(lost: sys.UnraisableHookArgs) -> None:
        """Python drops an exception in a destructor, or in a callback from C. Ctrl-C is then sent again.

        Ctrl-C can also leave an object half built. The failure of its destructor is not shown.
        """
        if lost.exc_type is KeyboardInterrupt:
            signal.signal(signal.SIGINT, interrupt)
            threading.Timer(REPEAT_SECONDS, os.kill, [os.getpid(), signal.SIGINT]).start()
        elif not interrupted:
            sys.__unraisablehook__(lost)

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
        sys.unraisablehook = repeat_lost_interrupt
    status = main()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    # Set before numpy loads: --jobs is then the only parallelism, and results do not depend on it.
    os.environ.update(dict.fromkeys(BLAS_THREADS, "1"))
    sweep_seldom()
    atexit.register(gc.freeze)
    words = list(sys.argv[1:] if argv is None else argv)
    if sys.stdout is None:  # it was closed, as by `>&-`
        sys.stdout = open(os.devnull, "w")  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # as in every file that is written
    logging.basicConfig(format="%(message)s")
    logging.getLogger("edlasr").setLevel(logging.INFO)
    try:
        try:
            args = build_parser(words[0] if words else None).parse_args(words)
            return args.run(args) or 0
        finally:
            sys.stdout.flush()  # here, where a closed pipe can be caught
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        report(error)
        return 1
    except UnicodeEncodeError as error:
        report(_unencodable(error))
        return 1
    except MemoryError:
        report("out of memory; try fewer jobs, or smaller models")
        return 1
    except KeyboardInterrupt:
        return 130


def _unencodable(error: UnicodeEncodeError) -> str:
    """The message for a name that the file system's encoding cannot hold, or that came from it and is not UTF-8."""
    line_start = error.object.rfind("\n", 0, error.start) + 1
    name = error.object[line_start:].partition("\n")[0]
    if sys.getfilesystemencoding() == "utf-8":
        return f"{name}: is not valid UTF-8; rename it"
    return (
        f"{name}: cannot be a file name in this locale, whose encoding is {sys.getfilesystemencoding()}; "
        "set PYTHONUTF8=1, or use a UTF-8 locale"
    )
