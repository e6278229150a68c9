"""Audio in and out."""

import soxr

from edlasr.arrays import Array


def resample(samples: Array, rate: int, new_rate: int) -> Array:
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)
