"""How close denoised speech is to the clean: segmental SNR, PESQ and STOI."""

import math
import warnings
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.samples import resample
from edlasr.errors import UserError

SSNR_SECONDS = 0.03
SSNR_RANGE = (-10, 35)
MIN_SECONDS = 1.0
PESQ_RATE = 8000
PESQ_MAX_SECONDS = 10  # its C code overruns an array at 50 bursts of speech, and each takes at least 0.2 s


class Quality(NamedTuple):
    """`stoi` is NaN where there is too little speech to measure it: under about 0.4 s."""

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
    require_measurable(clean, rate)
    try:
        return Quality(segmental_snr(clean, other, rate), _pesq(clean, other, rate), _stoi(clean, other, rate))
    except ImportError as error:
        raise UserError("PESQ and STOI need edlasr's `quality` extra") from error


def require_measurable(clean: Array, rate: int) -> None:
    if len(clean) < MIN_SECONDS * rate:
        raise UserError(f"PESQ and STOI need at least {MIN_SECONDS:g} s of audio")
    if not np.ptp(clean):
        raise UserError("it is digital silence, with no speech to measure")


def _pesq(clean: Array, other: Array, rate: int) -> float:
    """The mean over equal parts of at most PESQ_MAX_SECONDS, leaving out those with no speech."""
    from pesq import NoUtterancesError, pesq

    count = math.ceil(len(clean) / rate / PESQ_MAX_SECONDS)
    scores = []
    references, heard = (np.array_split(resample(one, rate, PESQ_RATE), count) for one in (clean, other))
    for reference, part in zip(references, heard, strict=True):
        with suppress(NoUtterancesError):
            if reference.any():
                scores.append(pesq(PESQ_RATE, reference, part, "nb"))
    if not scores:
        raise UserError("PESQ finds no speech in it")
    return float(np.mean(scores))


def _stoi(clean: Array, other: Array, rate: int) -> float:
    from pystoi import stoi

    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Not enough STFT frames")  # after which pystoi would return a placeholder
        try:
            return float(stoi(clean, other, rate))
        except RuntimeWarning:
            return math.nan
