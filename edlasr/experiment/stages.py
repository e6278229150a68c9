"""Running numbered stages, so that every file in an experiment follows from its present inputs.

A stage's stamp records the digests of all that went in (settings, input files, code, and the files of the stages
before it) and of every file that came out. Before any work, the files of each stale stage are removed.
"""

import hashlib
import json
import logging
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from edlasr.errors import UserError
from edlasr.files import digest, read_text, write_text
from edlasr.sources import source_digest

OUTDATED = "outdated"  # the last results wait here until there are new ones, in case the new run fails

log = logging.getLogger(__name__)

Digests = dict[str, str | None]


@dataclass(frozen=True)
class Stage:
    """One step of a recipe.

    `work` is None when the settings do not ask for the stage. `outputs` are glob patterns for every file that it
    may write under any settings. It depends on the modules named in `code` and all that they import, on the named
    `inputs`, and on the stages that it comes `after`.
    """

    title: str
    work: Callable[[], None] | None
    outputs: Sequence[str]
    code: Sequence[str] = ()
    inputs: Mapping[str, object] = field(default_factory=dict)
    after: Sequence[int] = ()


def run_stages(stages: Sequence[Stage], folder: Path, first: int | None, last: int) -> None:
    """Redo stages `first` to `last`, and any earlier one that needs it. With no `first`, do only what is needed."""
    asked = range(0) if first is None else range(first, last + 1)
    made: dict[int, Digests] = {}  # the files of each stage that is up to date
    reasons: dict[int, str] = {}
    for number, stage in enumerate(stages):
        if stage.work is None:
            made[number] = {}
        elif number in asked:
            reasons[number] = ""
        elif reason := _staleness(stage, number, folder, made):
            reasons[number] = f" ({reason})"
    for number, stage in reversed(list(enumerate(stages))):
        if number in reasons or stage.work is None:
            _withdraw(stage, number, folder)

    for number, stage in enumerate(stages[: last + 1]):
        if stage.work is None:
            continue
        if number not in reasons:
            log.info("Stage %d: %s (up to date)", number, stage.title)
            continue
        with _logging_to(folder / "log" / f"{number}.log"):
            log.info("Stage %d: %s%s", number, stage.title, reasons[number])
            began = time.monotonic()
            stage.work()
            made[number] = _digests(stage, folder)
            log.info("  done in %.0f s", time.monotonic() - began)
        write_text(_stamp(folder, number), json.dumps({"inputs": _marks(stage, made), "outputs": made[number]}))
    if len(made) == len(stages):
        shutil.rmtree(folder / OUTDATED, ignore_errors=True)


def _stamp(folder: Path, number: int) -> Path:
    return folder / "done" / f"{number}.json"


def _files(stage: Stage, folder: Path) -> list[Path]:
    return sorted({path for pattern in stage.outputs for path in folder.glob(pattern) if path.is_file()})


def _digests(stage: Stage, folder: Path) -> Digests:
    return {path.relative_to(folder).as_posix(): digest(path) for path in _files(stage, folder)}


def _marks(stage: Stage, made: Mapping[int, Digests]) -> dict[str, str]:
    """A digest of each thing that the stage depends on, by the name that messages give it."""
    inputs = {"edlasr's code": source_digest(*stage.code), **stage.inputs}
    inputs |= {f"stage {earlier}": made.get(earlier) for earlier in stage.after}
    return {name: hashlib.sha256(repr(value).encode()).hexdigest()[:16] for name, value in inputs.items()}


def _staleness(stage: Stage, number: int, folder: Path, made: dict[int, Digests]) -> str | None:
    """Why the stage must be redone. If it need not be, its files are entered in `made`."""
    try:
        record = json.loads(read_text(_stamp(folder, number)))
        inputs, outputs = dict(record["inputs"]), dict(record["outputs"])
    except (ValueError, KeyError, TypeError):
        return "not done yet"
    if changed := [name for name, mark in _marks(stage, made).items() if inputs.get(name) != mark]:
        return f"stale: {', '.join(changed)} changed"
    present = _digests(stage, folder)
    for name, content in outputs.items():
        if present.get(name) != content:
            return f"stale: {name} is missing or altered"
    made[number] = outputs
    return None


def _withdraw(stage: Stage, number: int, folder: Path) -> None:
    """Remove all that the stage made, its stamp first. Results, which lie at the top, are set aside instead."""
    _stamp(folder, number).unlink(missing_ok=True)
    (folder / "log" / f"{number}.log").unlink(missing_ok=True)
    files = _files(stage, folder)
    for path in files:
        if path.parent == folder:
            (folder / OUTDATED).mkdir(exist_ok=True)
            path.replace(folder / OUTDATED / path.name)
        else:
            path.unlink()
    parents = {parent for home in {path.parent for path in files} for parent in [home, *home.parents]}
    for parent in sorted(parents - {folder, *folder.parents}, reverse=True):
        with suppress(OSError):  # it holds other files
            parent.rmdir()


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    handler, logger = logging.FileHandler(path, "w", encoding="utf-8"), logging.getLogger("edlasr")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logger.addHandler(handler)
    try:
        yield
    except UserError as error:
        handler.handle(logging.makeLogRecord({"msg": f"error: {error}"}))
        raise
    finally:
        logger.removeHandler(handler)
        handler.close()
