"""The experiment folder: whose it is, what it remembers, and what may lie in it."""

import fcntl
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from edlasr.errors import UserError
from edlasr.experiment.stages import OUTDATED, Stage
from edlasr.files import PathLike, check_outputs, read_text, write_text

REMEMBERED = "settings.json"


@dataclass(frozen=True)
class Memory:
    """What a folder keeps of its last run: the recipe, the config file with its `contents` then, and the flags."""

    recipe: str
    config: str | None = None
    contents: dict[str, Any] = field(default_factory=dict)
    flags: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, folder: Path, recipe: str) -> "Memory":
        if not (folder / REMEMBERED).exists():
            return cls(recipe)
        try:
            stored = json.loads(read_text(folder / REMEMBERED))
            owner = stored.get("recipe") or _unnamed_owner(folder) or recipe
            memory = cls(owner, stored["config"], dict(stored["contents"]), dict(stored["flags"]))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(f"{folder / REMEMBERED}: not an edlasr experiment's; choose another --exp") from error
        if memory.recipe != recipe:
            raise UserError(f"{folder}: is an experiment of the recipe {memory.recipe}; choose another --exp")
        return memory


def _unnamed_owner(folder: Path) -> str | None:
    """Release 0.1 did not record the recipe."""
    if (folder / "data").exists():
        return "isolated_words"
    return "denoising" if (folder / "results.json").exists() else None


@contextmanager
def claim(folder: Path, stages: Sequence[Stage], inputs: Iterable[PathLike], memory: Memory) -> Iterator[None]:
    """Take the folder for one run. Nothing that the run could overwrite may be an input, or someone else's."""
    names = sorted({"log", "done", OUTDATED, *(pattern.split("/")[0] for one in stages for pattern in one.outputs)})
    if not (folder / REMEMBERED).exists():
        for name in (name for name in names if (folder / name).exists()):
            raise UserError(
                f"{folder}: is not an experiment, and its {name} would be overwritten; choose another --exp"
            )
    check_outputs([folder / REMEMBERED], [*inputs, *filter(None, [memory.config])], [folder / name for name in names])
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError) as error:
            raise UserError(f"{folder}: another run is using this experiment") from error
        write_text(folder / REMEMBERED, json.dumps(asdict(memory), indent=2))
        yield
