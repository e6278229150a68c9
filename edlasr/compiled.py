"""How loops are compiled, and an `exp` and a `log` that the compiler can vectorise (the C library's it cannot)."""

import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numpy import float32, int32

from edlasr.sources import PACKAGE, source_digest

_CONFIG: Any = numba.config  # its attributes are made as it loads

LOG_ZERO = float32(-1e30)  # finite, because the kernels are compiled on the promise that nothing is infinite
LN2, LOG2_E = float32(np.log(2)), float32(np.log2(np.e))
ZERO, HALF, ONE = float32(0), float32(0.5), float32(1)

# A loop that stores has a vector and a scalar form, and where its arrays happen to lie in memory picks between them.
# Results repeat only if both round alike, so the compiler may not reorder arithmetic.
_SAME_ROUNDING = {"nnan", "ninf", "nsz", "contract"}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use and keep the result on disk."""
    return _compile(function, _SAME_ROUNDING)


def summing_kernel[F: Callable[..., Any]](function: F) -> F:
    """A kernel whose sums may be reordered, which lets them vectorise. Its inner loops must not store."""
    return _compile(function, _SAME_ROUNDING | {"reassoc"})


def _compile[F: Callable[..., Any]](function: F, liberties: set[str]) -> F:
    options: dict[str, Any] = {"nogil": True, "fastmath": liberties, "error_model": "numpy"}
    folder = _cache_folder(function.__module__)
    usual_folder = _CONFIG.CACHE_DIR
    _CONFIG.CACHE_DIR = str(folder)  # numba reads this as it decorates; other packages keep their own
    try:
        dispatcher = numba.njit(cache=folder is not None, **options)(function)
    finally:
        _CONFIG.CACHE_DIR = usual_folder

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal dispatcher, folder
        try:
            return dispatcher(*arguments)
        except Exception:
            if folder is None or tuple(map(numba.typeof, arguments)) in dispatcher.overloads:
                raise
            # The kernel never ran, so its cache may be damaged. Compile without it; the next run fills it again.
            shutil.rmtree(folder, ignore_errors=True)
            dispatcher = numba.njit(**options)(function)
            folder = None
            return dispatcher(*arguments)

    return cast(F, call)


@cache
def _cache_folder(module: str) -> Path | None:
    """Where the module's kernels are kept, or None if nowhere is writable.

    numba notices a change only in a kernel's own file, though constants and inlined functions from other files are
    compiled into it. So the folder is named after all the code that the module imports.
    """
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    roots = [str(PACKAGE / "__pycache__"), user_cache]
    for root in filter(
        os.path.isabs, [str(Path(_CONFIG.CACHE_DIR).absolute()), *roots] if _CONFIG.CACHE_DIR else roots
    ):
        folder = Path(root, "edlasr-kernels", module, source_digest(module))
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that kernels call, into each of them."""
    return cast(F, numba.njit(fastmath=_SAME_ROUNDING, error_model="numpy", forceinline=True)(function))


@inlined
def fast_exp(x: Any) -> Any:
    """exp(x) for float32 x <= 80, to about 3e-6 of its value. It stays above 1e-35, clear of slow denormals."""
    twos = max(x, float32(-80)) * LOG2_E
    whole = np.floor(twos + HALF)
    r = (twos - whole) * LN2
    series = ONE + r * (ONE + r * (HALF + r * (float32(1 / 6) + r * (float32(1 / 24) + r * float32(1 / 120)))))
    return series * np.int32((int32(whole) + int32(127)) << int32(23)).view(np.float32)


@inlined
def fast_log(x: Any) -> Any:
    """log(x) for float32 x > 0, to about 1e-7 of its size."""
    bits = np.float32(x).view(np.int32)
    twos = int32(int32(bits - int32(0x3F3504F3)) >> int32(23))  # leaves a mantissa between 1/√2 and √2
    mantissa = np.int32(bits - (twos << int32(23))).view(np.float32)
    z = (mantissa - ONE) / (mantissa + ONE)
    w = z * z
    return float32(twos) * LN2 + z * (float32(2) + w * (float32(2 / 3) + w * (float32(2 / 5) + w * float32(2 / 7))))


class _FirstCompile(event.Listener):
    """Says once why the program waits."""

    told = False

    def on_start(self, _: event.Event) -> None:
        if not self.told:
            self.told = True
            logging.getLogger(__name__).info("Compiling for this machine; this happens only on first use.")

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompile())
