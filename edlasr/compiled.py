"""How loops are compiled, and an `exp` and a `log` that the compiler can vectorise (the C library's it cannot)."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy import float32, int32

F = TypeVar("F", bound=Callable[..., Any])

LOG_ZERO = float32(-1e30)  # finite, because the kernels are compiled on the promise that nothing is infinite
LN2, LOG2_E = float32(np.log(2)), float32(np.log2(np.e))
ZERO, HALF, ONE = float32(0), float32(0.5), float32(1)

# A loop that stores has a vector and a scalar form, and where its arrays happen to lie in memory picks between them.
# Results repeat only if both round alike, so the compiler may not reorder arithmetic.
_SAME_ROUNDING = {"nnan", "ninf", "nsz", "contract"}


def kernel(function: F) -> F:
    """Compile on first use and keep the result on disk."""
    return _compile(function, _SAME_ROUNDING)


def summing_kernel(function: F) -> F:
    """A kernel whose sums may be reordered, which lets them vectorise. Its inner loops must not store."""
    return _compile(function, _SAME_ROUNDING | {"reassoc"})


def _compile(function: F, liberties: set[str]) -> F:
    dispatcher: Any = njit(nogil=True, fastmath=liberties, error_model="numpy")(function)
    dispatcher._cache = _QuickCache(function)
    return cast(F, dispatcher)


class _QuickCache(FunctionCache):
    """numba's own cache first imports all that compiling could need, which is a third of a command's start-up."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def inlined(function: F) -> F:
    return cast(F, njit(fastmath=_SAME_ROUNDING, error_model="numpy", forceinline=True)(function))


@inlined
def fast_exp(x: Any) -> Any:
    """exp(x) for float32 x <= 0, to about 3e-6 of its value. It stays above 1e-35, clear of slow denormals."""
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
