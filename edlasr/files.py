"""Reading text, and writing files so that a failure leaves what was there before."""

import hashlib
import os
import shutil
import tempfile
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from edlasr.errors import UserError

PathLike = str | os.PathLike[str]


def read_text(path: PathLike) -> str:
    """A UTF-8 file, without its byte-order mark and with every line ending as a newline."""
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8") from error


def as_on_disk(path: str) -> str:
    """The path with each name's accents composed or decomposed as the file system has them. macOS decomposes them."""
    if path.isascii() or identity(path):
        return path
    found = Path()
    for name in Path(path).parts:
        forms = [name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)]
        found /= next((form for form in forms if identity(found / form)), name)
    return str(found)


def digest(path: PathLike) -> str | None:
    """A hash of the file's content, or None if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            total = hashlib.sha256()
            while content := file.read(1 << 16):
                total.update(content)
    except OSError, ValueError:
        return None
    return total.hexdigest()[:20]


def short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode(errors="backslashreplace")).hexdigest()[:16]


@contextmanager
def atomic(path: PathLike, failure: type[Exception] = UserError) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes. It has the suffix and mode of `path`."""
    _require_ordinary(path, failure)
    target = resolved(path)
    scratch = target.with_name(f"{_scratch_prefix(target)}{os.urandom(6).hex()}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            if replacing := target.exists():
                scratch.touch(0o600)  # the old file may be private, so the new one is until it is whole
            yield scratch
            if replacing:
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise failure(f"{path}: cannot write: {error.strerror or error}") from error


def remove_scratch(paths: Iterable[PathLike]) -> None:
    """Remove what `atomic` left for these paths in processes that were killed."""
    targets = [resolved(path) for path in paths]
    prefixes = {_scratch_prefix(target) for target in targets}
    for folder in {target.parent for target in targets}:
        for scratch in folder.glob(".part-*"):
            if scratch.name[: len(_scratch_prefix(scratch))] in prefixes:
                scratch.unlink(missing_ok=True)


def _scratch_prefix(target: Path) -> str:
    return f".part-{zlib.crc32(os.fsencode(target)):08x}-"


def write_bytes(path: PathLike, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: PathLike, text: str) -> None:
    write_bytes(path, text.encode())


def identity(path: PathLike) -> tuple[int, int] | None:
    """The same for every name of a file, and None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError, ValueError:
        return None
    return status.st_dev, status.st_ino


def resolved(path: PathLike) -> Path:
    """Where a write to `path` lands: after `..` and links, also through folders that do not exist yet."""
    return Path(os.path.realpath(path))


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike], folders: Iterable[PathLike] = ()) -> None:
    """The check that stands before all writing. It compares resolved paths, so no other name for a file gets past it.

    Each of the `outputs` is a file that can be written, and is neither one of the `inputs` nor another output.
    The `folders` will be replaced with all that they hold, so no input and no output may lie in them.
    """
    names: dict[Path, PathLike] = {}
    for output in outputs:
        if (target := resolved(output)) in names:
            raise UserError(f"{output}: the output would overwrite the other output {names[target]}")
        names[target] = output
    existing: dict[object, PathLike] = {
        found: output for target, output in names.items() if (found := identity(target))
    }
    replaced = _Folders(folders)
    for source in inputs if existing or replaced.names else ():
        if culprit := existing.get(identity(source)) or replaced.around(Path(source).absolute()):
            raise UserError(f"{culprit}: the output would overwrite the input {source}")
    probed = set()
    for target, output in names.items():
        _require_ordinary(output, UserError)
        if folder := replaced.around(target):
            raise UserError(f"{output}: lies in the other output {folder}")
        if target.parent not in probed:
            _require_writable(target.parent, output)
            probed.add(target.parent)


class _Folders:
    """Folders by their resolved paths. A corpus has many files in few folders, so what is found of those is kept."""

    def __init__(self, folders: Iterable[PathLike]) -> None:
        self.names = {resolved(folder): folder for folder in folders}
        self._resolved = cache(resolved)
        self._around_parent = cache(self.around)

    def around(self, path: Path) -> PathLike | None:
        """The folder that holds the absolute `path`, or holds a link on the way to it."""
        if not self.names or path == path.parent:
            return None
        if path.name == "..":
            return self._around_parent(resolved(path))
        if path.is_symlink() and not (target := resolved(path)).is_symlink():  # a loop of links has no end
            return self._around_parent(path.parent) or self.around(target)
        return self._around_parent(path.parent) or self.names.get(self._resolved(path.parent) / path.name)


def _require_ordinary(path: PathLike, failure: type[Exception]) -> None:
    """/dev/stdout is a link to what has no path, so the name is tried as well as its target."""
    if any(os.path.exists(name) and not os.path.isfile(name) for name in (path, resolved(path))):  # noqa: PTH110, PTH113
        raise failure(f"{path}: cannot write here, as it is not an ordinary file")


def _require_writable(folder: Path, output: PathLike) -> None:
    try:
        nearest = next(one for one in [folder, *folder.parents] if os.path.lexists(one))
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UserError(f"{output}: cannot write: {error.strerror}") from error
