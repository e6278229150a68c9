"""A command as a job of a recipe: what it reads and writes, and running it into a log."""

import argparse
import logging
import os
import shlex
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from edlasr.cli.main import COMMANDS
from edlasr.cli.usage import Usage
from edlasr.errors import UserError, blame, require_choice
from edlasr.experiment.jobs import Job
from edlasr.experiment.script import Request
from edlasr.files import short_hash
from edlasr.sources import source_digest


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(message)


def _parse(command: Sequence[str]) -> tuple[argparse.Namespace, Usage, str]:
    """The command's arguments, its files, and a digest of its code."""
    require_choice("a job's command", command[0], [name for name in COMMANDS if name != "recipe"])
    module = import_module(f"edlasr.cli.{command[0]}")
    parser = _Parser(allow_abbrev=False, add_help=False)
    module.configure(parser)
    args = parser.parse_args(command[1:])
    usage = getattr(module, "usage", Usage.declared)(args)
    return args, usage, source_digest(module.__name__, usage.unused)


def job_of(request: Request, folder: Path) -> Job:
    with blame(f"job {request.system} {request.command[0]}"):
        args, usage, code = _parse(request.command)
    writes = [Path(os.path.abspath(path)) for path in usage.writes]  # noqa: PTH100
    for path in writes:
        if folder not in path.parents:
            raise UserError(f"{path}: a job may write only inside the experiment, {folder}")
    arguments = repr((request.command[0], {name: value for name, value in vars(args).items() if name != "jobs"}))
    return Job(
        name=str(writes[0].relative_to(folder)) if writes else f"{request.command[0]}-{short_hash(arguments)}",
        stage=request.stage,
        system=request.system,
        command=request.command,
        arguments=arguments,
        reads=[Path(path).absolute() for path in usage.reads],
        writes=writes,
        code=code,
        cores=getattr(args, "jobs", 1),
        runs_pipes=getattr(args, "allow_pipes", False),
    )


def execute(job: Job, cores: int, log: Path) -> list[logging.LogRecord]:
    """A `runner.Execute`. The log begins with the command, as it can be pasted into a shell."""
    command = [*job.command, "--jobs", str(cores)] if job.cores is None else job.command
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text(f"{shlex.join(['edlasr', *command])}\n\n", encoding="utf-8", errors="surrogateescape")
    began = time.monotonic()
    with _logging_to(log) as handler:
        try:
            args, _, code = _parse(command)
            if code != job.code:
                raise UserError("the code has changed since the recipe or its worker started; start them again")
            if import_module(f"edlasr.cli.{command[0]}").run(args):
                raise UserError("it found problems")
        except (UserError, OSError, UnicodeError, MemoryError) as error:
            cause = str(error) or "out of memory"
            print(f"error: {cause}", file=handler.stream)
            raise UserError(f"{job.name}: {cause}\n  Its log is {log}") from error
        except Exception as error:  # edlasr's code is there to be edited, and an edit may be wrong
            traceback.print_exc(file=handler.stream)
            raise UserError(f"{job.name}: {type(error).__name__}: {error}\n  The traceback is in {log}") from error
        print(f"done in {time.monotonic() - began:.1f} s", file=handler.stream)
    return handler.notices


class _JobLog(logging.FileHandler):
    """It takes only its own thread's records, as a cluster's worker may run several jobs at once."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, encoding="utf-8", errors="surrogateescape")
        self.notices: list[logging.LogRecord] = []
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            super().emit(record)
            self.notices.append(logging.makeLogRecord(vars(record) | {"msg": record.getMessage(), "args": None}))


@contextmanager
def _logging_to(path: Path) -> Iterator[_JobLog]:
    handler = _JobLog(path)
    logger = logging.getLogger("edlasr")
    logger.setLevel(logging.INFO)
    with ExitStack() as stack:
        stack.callback(handler.close)
        logger.addHandler(handler)
        stack.callback(logger.removeHandler, handler)
        if threading.current_thread() is threading.main_thread():  # standard output belongs to the whole process
            stack.enter_context(redirect_stdout(handler.stream))
        yield handler
