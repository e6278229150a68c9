"""Reading text, and writing files so that a failure leaves what was there before."""

import hashlib
import os
import shutil
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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
    except (OSError, ValueError):
        return None
    return total.hexdigest()[:20]


@contextmanager
def atomic(path: PathLike, failure: type[Exception] = UserError) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes. It has the suffix and mode of `path`."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise failure(f"{path}: cannot write here, as it is not an ordinary file")
    target = target.resolve()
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
    targets = [Path(path).resolve() for path in paths]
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
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def check_output(output: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Before any work: refuse an output file that cannot be written, or that is one of the inputs under any name."""
    if target := identity(output):
        for source in inputs:
            if identity(source) == target:
                raise UserError(f"{output}: the output would overwrite the input {source}")
        if not Path(output).is_file():
            raise UserError(f"{output}: cannot write here, as it is not an ordinary file")
    try:
        path = Path(output).resolve()
        probe = next(folder for folder in path.parents if folder.exists()) / f".part-{os.urandom(6).hex()}"
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise UserError(f"{output}: cannot write: {error.strerror}") from error
