"""Running numbered stages: each is redone when it is asked for, missing, or stale, and keeps a log."""

import fcntl
import hashlib
import json
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from edlasr.errors import UserError
from edlasr.experiment.config import REMEMBERED
from edlasr.files import PathLike, read_text, write_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stage:
    """`work` returns the files that it wrote. It depends on the named `settings` and on the stages it comes `after`."""

    title: str
    work: Callable[[], Iterable[Path]] | None  # None when it was not asked for
    settings: Mapping[str, object] = field(default_factory=dict)
    after: Sequence[int] = ()


def file_states(paths: Iterable[PathLike]) -> list[object]:
    """Changes when any of the files does."""
    return [(str(path), path.exists() and (path.stat().st_size, path.stat().st_mtime_ns)) for path in map(Path, paths)]


@contextmanager
def claim(folder: Path, outputs: Sequence[str], memory: str) -> Iterator[None]:
    """Take the folder for one run. One that is not an experiment yet must hold none of the `outputs`."""
    if not (folder / REMEMBERED).exists():
        for name in (name for name in outputs if (folder / name).exists()):
            raise UserError(
                f"{folder}: is not an experiment, and its {name} would be overwritten; choose another --exp"
            )
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError) as error:
            raise UserError(f"{folder}: another run is using this experiment") from error
        write_text(folder / REMEMBERED, memory)
        yield


def run_stages(stages: Sequence[Stage], folder: Path, first: int | None, last: int) -> None:
    """Redo stages `first` to `last`, and any earlier one that needs it. With no `first`, do only what is needed."""
    stamps = [folder / "done" / f"{number}.json" for number in range(len(stages))]
    for stamp in stamps[last + 1 if first is None else first : last + 1]:
        stamp.unlink(missing_ok=True)  # at once, so that an interrupted run resumes with all of them
    marks: list[dict[str, str]] = []
    for number, stage in enumerate(stages[: last + 1]):
        inputs = {"the version of edlasr": version("edlasr"), **stage.settings}
        inputs |= {f"stage {earlier}": marks[earlier] for earlier in stage.after}
        marks.append({name: hashlib.sha256(repr(value).encode()).hexdigest()[:16] for name, value in inputs.items()})
        if stage.work is None:
            continue
        asked, reason = first is not None and number >= first, _staleness(stamps[number], marks[number], folder)
        if reason is None:
            log.info("Stage %d: %s (up to date)", number, stage.title)
            continue
        stamps[number].unlink(missing_ok=True)
        with _logging_to(folder / "log" / f"{number}.log"):
            log.info("Stage %d: %s%s", number, stage.title, "" if asked else f" ({reason})")
            began = time.monotonic()
            outputs = {str(path.relative_to(folder)): path.stat().st_size for path in stage.work()}
            log.info("  done in %.0f s", time.monotonic() - began)
        write_text(stamps[number], json.dumps({"inputs": marks[number], "outputs": outputs}))


def _staleness(stamp: Path, marks: Mapping[str, str], folder: Path) -> str | None:
    try:
        record = json.loads(read_text(stamp))
    except ValueError:
        return "not done yet"
    if changed := [name for name, mark in marks.items() if record["inputs"].get(name) != mark]:
        return f"stale: {', '.join(changed)} changed"
    for name, size in record["outputs"].items():
        if not (folder / name).exists() or (folder / name).stat().st_size != size:
            return f"stale: {name} is missing or altered"
    return None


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
