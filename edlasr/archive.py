"""The container of every stored file: a zip of arrays plus JSON, with a kind and a format version."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from tokenize import TokenError
from typing import Any

import numpy as np

from edlasr.arrays import Array
from edlasr.errors import UserError, blame
from edlasr.files import PathLike, atomic

MAX_INFLATION = 10  # archives are written uncompressed; one that a zip tool repacked stays well under this
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, TokenError, SyntaxError, ArithmeticError)
_MISFIT = (LookupError, TypeError, ValueError, AttributeError)


def save_archive(path: PathLike, kind: str, version: int, meta: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    header = json.dumps({"kind": kind, "version": version, **meta}).encode()
    members: dict[str, Any] = {"meta": np.frombuffer(header, np.uint8), **arrays}
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **members)


def load_archive[T](
    path: PathLike, kind: str, version: int, build: Callable[[dict[str, Any], dict[str, Array]], T]
) -> T:
    """Pass the file's JSON and arrays to `build`. Whatever `build` finds missing or misshapen is a damaged file."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > MAX_INFLATION * os.path.getsize(path):  # noqa: PTH202
                raise ValueError("its members are far larger than the file")
            arrays = {member.filename.removesuffix(".npy"): _read_array(archive, member) for member in members}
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
    except _DAMAGE + _MISFIT as error:
        raise UserError(f"{path}: truncated, damaged or not an edlasr {kind} file ({error})") from error


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    """numpy allocates whatever shape a header claims, so the claim is checked first."""
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if math.prod(max(size, 1) for size in shape) * max(dtype.itemsize, 1) > member.file_size:
            raise ValueError(f"{member.filename} is smaller than its shape")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def require_shapes(arrays: Iterable[Array], shapes: list[tuple[int, ...]]) -> None:
    """For use inside `build`: the arrays must be finite floats of these shapes."""
    arrays = list(arrays)
    if [one.shape for one in arrays] != shapes or not all(
        one.dtype.kind == "f" and np.isfinite(one).all() for one in arrays
    ):
        raise ValueError("an array has the wrong shape or is not finite")
