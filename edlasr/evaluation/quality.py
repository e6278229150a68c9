"""How close denoised speech is to the clean: segmental SNR, PESQ and STOI."""

from typing import NamedTuple

import numpy as np

from edlasr.arrays import Array
from edlasr.corpus.audio import resample
from edlasr.errors import UserError

SSNR_SECONDS = 0.03
SSNR_RANGE = (-10, 35)
SHORTEST_SECONDS = 1.0  # with less speech than about 0.4 s, pystoi returns a placeholder


class Quality(NamedTuple):
    ssnr: float
    pesq: float
    stoi: float


def segmental_snr(clean: Array, other: Array, rate: int) -> float:
    """The mean SNR in dB of Hann frames with 75% overlap, each clamped to SSNR_RANGE."""
    size = round(SSNR_SECONDS * rate)

    def energies(samples: Array) -> Array:
        frames = np.lib.stride_tricks.sliding_window_view(np.square(samples, dtype=float), size)[:: size // 4]
        return frames @ np.hanning(size + 2)[1:-1] ** 2 + 1e-20

    return float(np.clip(10 * np.log10(energies(clean) / energies(clean - other)), *SSNR_RANGE).mean())


def quality(clean: Array, other: Array, rate: int) -> Quality:
    """PESQ is narrow-band, at 8 kHz, on the MOS-LQO scale."""
    try:
        from pesq import PesqError, pesq
        from pystoi import stoi
    except ImportError as error:
        raise UserError("PESQ and STOI need edlasr's `quality` extra") from error
    if len(clean) < SHORTEST_SECONDS * rate:
        raise UserError(f"PESQ and STOI need at least {SHORTEST_SECONDS:g} s of speech")
    try:
        opinion = pesq(8000, resample(clean, rate, 8000), resample(other, rate, 8000), "nb")
    except PesqError as error:
        raise UserError("PESQ finds no speech in it") from error
    return Quality(segmental_snr(clean, other, rate), float(opinion), float(stoi(clean, other, rate)))
