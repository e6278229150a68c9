"""The array type that signatures use, and small helpers. Docstrings give the shapes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# glibc gives freed memory back to the system once there is twice as much as the largest block ever freed, and the next
# array then faults in page by page. Freeing one large block, which is never touched, raises that limit. It makes
# decoding with hundreds of words nearly three times as fast.
np.empty(30 << 20, np.uint8)


def as_float32(array: Any) -> Array:
    """Contiguous float32: the one array type that the kernels are compiled for."""
    return np.ascontiguousarray(array, np.float32)


def offsets(sizes: Sequence[int] | Array) -> Array:
    """[0, a, a + b, ...]"""
    result = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=result[1:])
    return result


def posteriors(scores: Array, acoustic_scale: float) -> Array:
    """A softmax. Log-likelihoods count every frame as fresh evidence, so the scale is well under 1."""
    odds = np.exp(np.maximum(acoustic_scale * (scores - scores.max()), -50))
    return odds / odds.sum()


def sigmoid(log_odds: float) -> float:
    return float(np.exp(-np.logaddexp(0, -log_odds)))
