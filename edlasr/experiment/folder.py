"""The experiment folder: whose it is, what it remembers, and what may lie in it."""

import fcntl
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from edlasr.errors import UserError
from edlasr.experiment.stages import OUTDATED, Stage
from edlasr.files import PathLike, read_text, write_text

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
    _require_outside([folder / name for name in [*names, REMEMBERED]], [*inputs, *filter(None, [memory.config])])
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError) as error:
            raise UserError(f"{folder}: another run is using this experiment") from error
        write_text(folder / REMEMBERED, json.dumps(asdict(memory), indent=2))
        yield


def _require_outside(places: Sequence[Path], inputs: Iterable[PathLike]) -> None:
    """Under any name: through `..`, a linked folder or a linked file."""
    real = cache(os.path.realpath)
    prefixes = tuple(real(place) + os.sep for place in places)
    for path in map(Path, inputs):
        names = [real(path.parent) + os.sep + path.name, *([real(path)] if path.is_symlink() else [])]
        if any((name + os.sep).startswith(prefixes) for name in names):
            raise UserError(f"{path}: is an input, but lies where the experiment writes; choose another --exp")
