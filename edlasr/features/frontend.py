"""Waveform to log-mel energies."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from python_speech_features import get_filterbanks, hz2mel, mel2hz
from scipy.fft import rfft

from edlasr.arrays import Array
from edlasr.compiled import ZERO, kernel
from edlasr.corpus.audio import resample

MODEL_RATE = 8000  # all audio is brought to this: it is as accurate as 16 kHz, and telephone audio then fits too
BANDS = 23
FRAME_SECONDS = 0.025
FRAMES_PER_SECOND = 100
PREEMPHASIS = 0.97
DITHER = 3e-4  # of the clip's peak, so that the spectrum does not depend on the recording level
LOWEST_HZ = 64


@dataclass(frozen=True)
class FrontEnd:
    """All that decides a clip's spectrum: the sample rate it is brought to, and the denoiser it passes through."""

    rate: int
    denoise: str | None = None

    @property
    def frame(self) -> int:
        return round(FRAME_SECONDS * self.rate)

    @property
    def hop(self) -> int:
        return round(self.rate / FRAMES_PER_SECOND)

    def band_centres(self) -> Array:
        return mel2hz(np.linspace(hz2mel(LOWEST_HZ), hz2mel(self.rate / 2), BANDS + 2))[1:-1]

    def spectrum(self, samples: Array, rate: int) -> Array:
        """Log-mel energies of mono float samples, (frames, BANDS + 1). The last column is the frame's energy.

        The loudest frame has log energy 0, whatever the level of the recording.
        """
        samples = _level(np.ascontiguousarray(resample(samples, rate, self.rate), np.float32))
        if self.denoise is not None:
            from edlasr.enhance.denoiser import denoise_for_recognition

            samples = denoise_for_recognition(samples, self.rate, self.denoise)
        power = self.band_power(samples + np.resize(_dither(), len(samples)))
        return np.log(power / power[:, -1].max())

    def band_power(self, samples: Array) -> Array:
        """Mel energies of every whole frame of float32 samples, (frames, BANDS + 1)."""
        window, filters = _analysis(self.rate, self.frame)
        bins = rfft(_frames(samples, window, self.hop, len(filters) - 2)).view(np.float32)
        return np.square(bins, out=bins) @ filters


@cache
def _dither() -> Array:
    return np.random.default_rng(0).standard_normal(1 << 15, np.float32) * np.float32(DITHER)


@cache
def _analysis(rate: int, frame: int) -> tuple[Array, Array]:
    """The window, and the filterbank with each row twice: once for a bin's real part and once for its imaginary."""
    size = 1 << (frame - 1).bit_length()
    filters = np.vstack([get_filterbanks(BANDS, size, rate, LOWEST_HZ), np.ones(size // 2 + 1)]) / size
    return np.hamming(frame).astype(np.float32), np.repeat(filters.T, 2, axis=0).astype(np.float32)


def _level(samples: Array) -> Array:
    """Without DC offset, and with a peak of 1 unless it is digital silence."""
    centred = samples - samples.mean()
    return centred / max(centred.max(), -centred.min(), np.float32(1e-12))


@kernel
def _frames(samples: Array, window: Array, hop: int, size: int) -> Array:
    emphasised = samples.copy()
    for i in range(len(samples) - 1):
        emphasised[i + 1] -= np.float32(PREEMPHASIS) * samples[i]
    frames = np.full((1 + (len(samples) - len(window)) // hop, size), ZERO)
    for t in range(len(frames)):
        source, target = emphasised[t * hop :], frames[t]
        for i in range(len(window)):
            target[i] = source[i] * window[i]
    return frames
