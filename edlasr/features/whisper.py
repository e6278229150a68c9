"""The finer log-mel frames that Whisper's encoder takes: those of its 80 bands that lie under 4 kHz.

Its frames are as long and as frequent as ours, so the front end sets them beside its own.
"""

from functools import cache

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.framing import windowed_frames

RATE, FRAME, HOP = 8000, 200, 80
ALL_BANDS, FINE_BANDS = 80, 62
FINE_COLUMNS = FINE_BANDS + 1  # as in any spectrum, the energy comes last
RANGE = 8.0  # Whisper cuts off what lies further under the loudest cell, in powers of ten
LOUDEST = 1.0  # where that cell is put, as for speech at an ordinary level


def _edges() -> Array:
    """The bands' edges in Hz. Slaney's mel scale is linear up to 1 kHz, which is 15 mels, and logarithmic above."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / log_step, ALL_BANDS + 2)[: FINE_BANDS + 2]
    return np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(log_step * (mels - 15)))


EDGES = _edges()
CENTRES = EDGES[1:-1]
_LOG_AREAS = np.log((EDGES[2:] - EDGES[:-2]) / 2).astype(np.float32)


@cache
def _analysis() -> tuple[Array, Array]:
    """A periodic Hann window; and the triangular filters, with a last one that sums them."""
    hertz = np.fft.rfftfreq(FRAME, 1 / RATE)
    filters = np.column_stack([np.interp(hertz, EDGES[band : band + 3], [0, 1, 0]) for band in range(FINE_BANDS)])
    return np.hanning(FRAME + 1)[:-1].astype(np.float32), np.column_stack([filters, filters.sum(1)]).astype(np.float32)


def fine_power(samples: Array) -> Array:
    """The mel energies of every whole frame of float32 samples at RATE, (frames, FINE_COLUMNS)."""
    window, filters = _analysis()
    bins = np.fft.rfft(windowed_frames(samples, window, HOP, FRAME, np.float32(0)))
    return (bins.real**2 + bins.imag**2) @ filters


def encoder_input(fine: Array) -> Array:
    """From the natural logs of `fine_power` to Whisper's own scale, (frames, ALL_BANDS). The upper bands are silent."""
    density = (fine[:, :FINE_BANDS] - _LOG_AREAS) / np.float32(np.log(10))
    levels = np.full((len(fine), ALL_BANDS), -RANGE, np.float32)
    levels[:, :FINE_BANDS] = np.maximum(density - density.max(), -RANGE)
    return (levels + (LOUDEST + 4)) / 4
