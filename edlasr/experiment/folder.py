"""The experiment folder: whose it is, what it remembers, and what may lie in it."""

import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from edlasr.errors import UserError
from edlasr.experiment.contents import files_behind
from edlasr.experiment.jobs import JobGraph
from edlasr.experiment.records import DONE, LOGS, OUTDATED
from edlasr.files import check_outputs, read_text, write_bytes, write_text

REMEMBERED = "settings.json"


@dataclass(frozen=True)
class Memory:
    """What a folder keeps of its last run: the recipe, the config file with its `contents` then, and the flags."""

    recipe: str
    config: str | None = None
    contents: dict[str, Any] = field(default_factory=dict)
    flags: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, folder: Path, recipe: str) -> Memory:
        if not (folder / REMEMBERED).exists():
            return cls(recipe)
        try:
            stored = json.loads(read_text(folder / REMEMBERED))
            memory = cls(stored["recipe"], stored["config"], dict(stored["contents"]), dict(stored["flags"]))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(f"{folder / REMEMBERED}: not an edlasr experiment's; choose another --exp") from error
        if memory.recipe != recipe:
            raise UserError(f"{folder}: is an experiment of the recipe {memory.recipe}; choose another --exp")
        return memory


@contextmanager
def claim(folder: Path, graph: JobGraph, memory: Memory, files: Mapping[str, bytes]) -> Iterator[None]:
    """Take the folder for one run, and write the `files` there. Nothing written is an input, or someone else's."""
    written = {folder / path.relative_to(folder).parts[0] for job in graph.jobs for path in job.writes}
    written |= {folder / name for name in [DONE, LOGS, OUTDATED, *files]}
    if not (folder / REMEMBERED).exists():
        for path in sorted(filter(os.path.lexists, written)):
            raise UserError(
                f"{folder}: is not an experiment, and its {path.name} would be overwritten; choose another --exp"
            )
    inputs = [path for path in graph.outside_inputs() if path.parent != folder or path not in written]
    check_outputs([folder / REMEMBERED], [*files_behind(inputs), *filter(None, [memory.config])], written)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError) as error:
            raise UserError(f"{folder}: another run is using this experiment") from error
        write_text(folder / REMEMBERED, json.dumps(asdict(memory), indent=2))
        for name, content in files.items():
            write_bytes(folder / name, content)
        yield
