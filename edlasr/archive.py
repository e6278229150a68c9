"""The container of every stored file: a zip of arrays plus JSON, with a kind and a format version."""

import json
import zipfile
from collections.abc import Callable, Iterable, Mapping
from tokenize import TokenError
from typing import Any, TypeVar

import numpy as np

from edlasr.arrays import Array
from edlasr.errors import UserError, blame
from edlasr.files import PathLike, atomic

T = TypeVar("T")


def save_archive(path: PathLike, kind: str, version: int, meta: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    header = json.dumps({"kind": kind, "version": version, **meta}).encode()
    members: dict[str, Any] = {"meta": np.frombuffer(header, np.uint8), **arrays}
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **members)


def load_archive(path: PathLike, kind: str, version: int, build: Callable[[dict[str, Any], dict[str, Array]], T]) -> T:
    """Pass the file's JSON and arrays to `build`. Whatever `build` finds missing or misshapen is a damaged file."""
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
            }
        meta = json.loads(arrays.pop("meta").tobytes())
        if meta["kind"] != kind:
            raise UserError(f"{path}: this is an edlasr {meta['kind']} file, but the {kind} file belongs here")
        if meta["version"] > version:
            raise UserError(f"{path}: {kind} format {meta['version']} is newer than {version}; upgrade edlasr")
        with blame(path):
            return build(meta, arrays)
    except UserError:
        raise
    except OSError as error:
        raise UserError(f"{path}: {error.strerror or error}") from error
    except (
        zipfile.BadZipFile,
        EOFError,
        RuntimeError,
        TokenError,
        SyntaxError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise UserError(f"{path}: truncated, damaged or not an edlasr {kind} file ({error})") from error


def require_shapes(arrays: Iterable[Array], shapes: list[tuple[int, ...]]) -> None:
    """For use inside `build`: the arrays must be finite floats of these shapes."""
    arrays = list(arrays)
    if [one.shape for one in arrays] != shapes or not all(
        one.dtype.kind == "f" and np.isfinite(one).all() for one in arrays
    ):
        raise ValueError("an array has the wrong shape or is not finite")
