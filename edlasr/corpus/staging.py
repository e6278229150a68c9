"""Writing a folder that appears whole, and replaces only what edlasr itself wrote there."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from edlasr.corpus.finding import PREPARED
from edlasr.errors import UserError
from edlasr.files import PathLike, check_outputs, digest, read_text, resolved, write_text


@contextmanager
def staged_folder(output: PathLike, inputs: Iterable[PathLike]) -> Iterator[Path]:
    """Yield a hidden folder, which takes the place of `output` if the block finishes."""
    target = resolved(output)
    check_outputs([], inputs, [output])
    check_outputs([Path(output, PREPARED)], [])
    require_own_files(target, _contents(target))
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".part-", dir=target.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        yield new
        write_text(new / PREPARED, json.dumps(_contents(new), indent=1))
        try:
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)


def require_own_files(folder: Path, present: dict[str, str | None]) -> None:
    """`present` has digests by relative path. Each must be as the folder's record has it."""
    try:
        written = dict(json.loads(read_text(folder / PREPARED)))
    except ValueError, TypeError:
        written = {}
    for name, content in present.items():
        if content is None or written.get(name) != content:
            cause = "was changed after edlasr wrote it" if name in written else "is not on record as edlasr's own"
            raise UserError(
                f"{folder / name}: {cause}, so its folder will not be replaced; choose another -o, or remove the folder"
            )


def _contents(folder: Path) -> dict[str, str | None]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_symlink() or not path.is_dir())
    return {path.relative_to(folder).as_posix(): digest(path) for path in paths if path != folder / PREPARED}
