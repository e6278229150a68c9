"""A recorder's DC offset, which leaks into every band of a frame and would be taken for a loud noise."""

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.silence import Gaps

FRAME_SECONDS = 0.01


def dc_offset(samples: Array, rate: int) -> float:
    """The mean of mono samples, or 0 if the sound's own bass moves the mean of a frame by more than that.

    Padding and mutes are exact zeros, which do not have the offset and are left out.
    """
    sound = Gaps.of_zeros(samples, rate).close(samples)
    size = max(round(FRAME_SECONDS * rate), 1)
    if len(sound) < 2 * size:
        return 0.0
    means = sound[: len(sound) // size * size].reshape(-1, size).mean(axis=1)
    return float(means.mean()) if abs(means.mean()) > means.std() else 0.0


def without_offset(samples: Array, rate: int, offset: float) -> Array:
    """Mono samples less the offset. Padding and mutes stay at zero."""
    if not offset:
        return samples
    centred = samples - np.float32(offset)
    for start, end in Gaps.of_zeros(samples, rate).spans:
        centred[start:end] = 0
    return centred
