"""Cutting samples into overlapping, windowed frames."""

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import ZERO, kernel


@kernel
def windowed_frames(samples: Array, window: Array, hop: int, size: int, preemphasis: np.float32) -> Array:
    """Every whole frame of x(i) - preemphasis × x(i - 1), times the window and padded with zeros: (frames, size)."""
    emphasised = samples.copy()
    for i in range(len(samples) - 1):
        emphasised[i + 1] -= preemphasis * samples[i]
    frames = np.empty((1 + (len(samples) - len(window)) // hop, size), np.float32)
    for t in range(len(frames)):
        source = emphasised[t * hop :]
        target = frames[t]
        padding = frames[t, len(window) :]
        for i in range(len(window)):
            target[i] = source[i] * window[i]
        for i in range(len(padding)):
            padding[i] = ZERO
    return frames
