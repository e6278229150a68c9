"""Arrays of samples: their type, their channels and their rate."""

from numbers import Real
from typing import Any

import numpy as np
import soxr
from numpy.typing import ArrayLike

from edlasr.arrays import Array
from edlasr.errors import UserError, require_whole

Sound = tuple[Array, int]  # mono float32 samples, and their rate

ACTIVE_RANGE_DB = 20
MAX_CHANNELS = 1024
RATES = (4000, 384_000)  # for recognition
INVERTED_CORRELATION = -0.5  # a channel that correlates less than this with the strongest one is wired backwards


def to_float(samples: ArrayLike) -> Array:
    """Samples as float32 with full scale at 1. Integers are scaled by their type; unsigned ones are centred."""
    array = np.asarray(samples)
    if array.ndim not in (1, 2) or (array.ndim == 2 and not 0 < array.shape[1] <= MAX_CHANNELS):
        raise UserError(f"samples must have the shape (samples,) or (samples, channels), not {array.shape}")
    if array.dtype == np.int64:  # what a list of whole numbers becomes; no recording has 64 bits
        array = array.astype(np.int16 if (array == array.astype(np.int16)).all() else np.int32)
    if array.dtype.kind in "iu":
        half = np.float32(2.0 ** (8 * array.itemsize - 1))
        scaled = array.astype(np.float32)
        scaled /= half
        return scaled if array.dtype.kind == "i" else scaled - np.float32(1)
    if array.dtype.kind != "f":
        raise UserError(f"samples must be integers or floats, not {array.dtype}")
    array = array.astype(np.float32, copy=False)
    if not np.isfinite(array).all():
        raise UserError("some samples are NaN or infinite")
    return array


def require_rate(rate: Any, lowest: int = RATES[0]) -> int:
    """The rate as an int. A float such as 8000.0 is accepted, as many libraries return rates that way."""
    if isinstance(rate, Real) and float(rate).is_integer():
        rate = int(float(rate))
    require_whole("the sample rate", rate, lowest, RATES[1])
    return int(rate)


class Downmix:
    """Averages the channels of one recording, block by block.

    A channel of opposite polarity would cancel the others, so it is inverted first. Polarity is judged from the
    covariance of all blocks so far.
    """

    def __init__(self) -> None:
        self._covariance: Array | None = None

    def __call__(self, block: Array) -> Array:
        """(samples,) or (samples, channels) to (samples,)."""
        if block.ndim == 1 or block.shape[1] == 1 or not len(block):
            return block.reshape(len(block))
        count, channels = block.shape
        sums = np.ones(count, np.float32) @ block
        covariance = (block.T @ block).astype(float) - np.outer(sums, sums) / count
        if self._covariance is not None and self._covariance.shape == covariance.shape:
            covariance += self._covariance
        self._covariance = covariance
        powers = np.maximum(covariance.diagonal(), 0)
        inverted = covariance[powers.argmax()] < INVERTED_CORRELATION * np.sqrt(powers * powers.max())
        return block @ (np.where(inverted, -1, 1) / channels).astype(np.float32)


def to_mono(samples: Array) -> Array:
    return Downmix()(samples)


def resample(samples: Array, rate: int, new_rate: int) -> Array:
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)


def active_power(speech: Array, rate: int) -> float:
    """The mean power of the 20 ms frames that lie within ACTIVE_RANGE_DB of the loudest."""
    starts = np.arange(0, max(len(speech) - rate // 50, 0) + 1, rate // 50)
    powers = np.add.reduceat(np.square(speech, dtype=float), starts) / np.diff(starts, append=len(speech))
    return float(powers[powers >= powers.max() * 10 ** (-ACTIVE_RANGE_DB / 10)].mean())
