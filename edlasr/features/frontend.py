"""Waveform to log-mel energies."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.framing import windowed_frames
from edlasr.audio.samples import resample
from edlasr.audio.silence import Gaps
from edlasr.features.whisper import FINE_COLUMNS, fine_power

MODEL_RATE = 8000  # all audio is brought to this: it is as accurate as 16 kHz, and telephone audio then fits too
BANDS = 23
ENERGY, COLUMNS = BANDS, BANDS + 1  # a frame of a spectrum holds the bands, and then its energy
FRAME_SECONDS = 0.025
FRAMES_PER_SECOND = 100
PREEMPHASIS = 0.97
DITHER = 3e-4  # of the clip's peak, so that the spectrum does not depend on the recording level
LOWEST_HZ = 64
COVER_DB, COVER_DECAY = -42, 0.9  # from the peak; the decay makes the cover fall with frequency, as speech does
MIN_SOUND_SECONDS = 0.05
BLOCK_FRAMES = 3840  # long audio is analysed in blocks, which stay in the cache


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """All that decides a clip's spectrum.

    Attributes
    ----------
    rate
        The sample rate that audio is brought to.
    filterbank
        (BANDS, FFT bins). A model stores its own, so decoding does not import what made it.
    denoise
        The denoiser that audio passes through.
    cover
        Whether a faint, fixed noise is added last, so that clean and denoised speech have the same pauses.
    keeps_input
        Whether each frame is followed by that of the audio before the denoiser, for an environment to weigh the two.
    fine
        Whether each frame is followed by the finer one that a pretrained encoder takes.
    """

    rate: int
    filterbank: Array
    denoise: str | None = None
    cover: bool = False
    keeps_input: bool = False
    fine: bool = False

    @staticmethod
    @cache
    def at(rate: int) -> FrontEnd:
        from python_speech_features import get_filterbanks

        return FrontEnd(rate, get_filterbanks(BANDS, fft_size(rate), rate, LOWEST_HZ))

    @property
    def options(self) -> dict[str, str | bool]:
        """How it differs from the plain front end."""
        return {name: value for name in ("denoise", "cover", "keeps_input", "fine") if (value := getattr(self, name))}

    @property
    def columns(self) -> int:
        return COLUMNS + COLUMNS * self.keeps_input + FINE_COLUMNS * self.fine

    @property
    def frame(self) -> int:
        return round(FRAME_SECONDS * self.rate)

    @property
    def hop(self) -> int:
        return round(self.rate / FRAMES_PER_SECOND)

    def spectrum(self, samples: Array, rate: int) -> Array:
        """Log-mel energies of mono float samples, (frames, columns).

        The loudest frame has log energy 0, whatever the level of the recording.
        """
        samples = _level(np.ascontiguousarray(resample(samples, rate, self.rate), np.float32))
        if self.denoise is None:
            return self._log_mel(samples)
        from edlasr.enhance.denoiser import denoise

        denoised = self._log_mel(denoise(samples, self.rate, self.denoise))
        return np.hstack([denoised, self._log_mel(samples)]) if self.keeps_input else denoised

    def _log_mel(self, samples: Array) -> Array:
        if self.cover:
            samples = samples + np.resize(_cover(), len(samples))
        dither = _dither()[: len(samples)] if len(samples) <= len(_dither()) else np.resize(_dither(), len(samples))
        dithered = samples + dither
        bands = _relative_log(self.band_power(dithered))
        return np.hstack([bands, _relative_log(fine_power(dithered))]) if self.fine else bands

    def spectrum_of_sound(self, samples: Array, rate: int) -> tuple[Array, Gaps]:
        """What the recogniser takes: the spectrum with gaps of digital silence cut out, and those gaps."""
        gaps = Gaps.find(samples, rate, MIN_SOUND_SECONDS)
        return self.spectrum(gaps.close(samples), rate), gaps

    def band_power(self, samples: Array) -> Array:
        """Mel energies of every whole frame of float32 samples, (frames, BANDS + 1)."""
        count = 1 + (len(samples) - self.frame) // self.hop
        if count < 2 * BLOCK_FRAMES:
            return self._block_power(samples, 0)
        starts = range(0, count - BLOCK_FRAMES + 1, BLOCK_FRAMES)
        blocks = []
        for first, end in pairwise([*starts, count]):
            lead = min(first, 1)  # pre-emphasis needs the sample before a block, so the frame before it comes too
            blocks.append(
                self._block_power(samples[(first - lead) * self.hop : (end - 1) * self.hop + self.frame], lead)
            )
        return np.concatenate(blocks)

    def _block_power(self, samples: Array, lead: int) -> Array:
        window, filters = self._analysis
        frames = windowed_frames(samples, window, self.hop, len(filters) - 2, np.float32(PREEMPHASIS))[lead:]
        bins = np.fft.rfft(frames, norm="forward").view(np.float32)  # with the default norm numpy works in doubles
        return np.square(bins, out=bins) @ filters

    @cached_property
    def _analysis(self) -> tuple[Array, Array]:
        """The window, and the filters with each row twice: for a bin's real part and for its imaginary."""
        filters = np.vstack([self.filterbank, np.ones_like(self.filterbank[0])]) * fft_size(self.rate)
        return np.hamming(self.frame).astype(np.float32), np.repeat(filters.T, 2, axis=0).astype(np.float32)


def fft_size(rate: int) -> int:
    return 1 << (round(FRAME_SECONDS * rate) - 1).bit_length()


def band_centres(rate: int) -> Array:
    """The centre of each band, in Hz. Even steps in mels are even ratios of the frequency plus 700."""
    return np.geomspace(700 + LOWEST_HZ, 700 + rate / 2, BANDS + 2)[1:-1] - 700


@cache
def _dither() -> Array:
    return np.random.default_rng(0).standard_normal(1 << 15, np.float32) * np.float32(DITHER)


@cache
def _cover() -> Array:
    noise = np.convolve(np.random.default_rng(1).standard_normal(1 << 14), COVER_DECAY ** np.arange(64), "valid")
    return (noise / noise.std() * 10 ** (COVER_DB / 20)).astype(np.float32)


def _relative_log(power: Array) -> Array:
    """The log of the power over the energy of the loudest frame. The last column is the energy."""
    return np.log(power / power[:, -1].max())


def _level(samples: Array) -> Array:
    """Without DC offset, and with a peak of 1 unless it is digital silence."""
    centred = samples - samples.sum() / np.float32(len(samples))
    return centred / max(centred.max(), -centred.min(), np.float32(1e-12))
