"""Noises, a channel, and mixing at a stated signal-to-noise ratio."""

import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from scipy import signal

from edlasr.arrays import Array
from edlasr.audio.reading import read_audio
from edlasr.audio.samples import Sound, active_power, resample
from edlasr.corpus.corruption_options import GENERATED
from edlasr.corpus.finding import audio_files
from edlasr.errors import UserError, require_choice

GENERATED_RATE = 16000
GENERATED_SECONDS = 60
LONGEST_NOISE_SECONDS = 300  # more of a recording than this is not used
TALKERS = 12


def seeded(seed: int, *names: object) -> np.random.Generator:
    """A generator that depends on what it is for, and not on the order of the work."""
    return np.random.default_rng([seed, zlib.crc32(repr(names).encode())])


def add_noise(speech: Array, rate: int, noise: Array, snr: float, rng: np.random.Generator) -> Array:
    """Mix in a random excerpt. `snr` is the active speech's power over the excerpt's, in dB."""
    start = rng.integers(max(len(noise) - len(speech), 0) + 1)
    excerpt = np.resize(noise[start : start + len(speech)], len(speech))
    power = np.mean(np.square(excerpt, dtype=float)) + 1e-30
    return (speech + excerpt * np.sqrt(active_power(speech, rate) / power * 10 ** (-snr / 10))).astype(np.float32)


def through_channel(speech: Array, rate: int) -> Array:
    """A small microphone: 250 to 3500 Hz, with a broad 6 dB rise around 2 kHz."""
    return signal.lfilter(*_channel(rate), speech).astype(np.float32)


@cache
def _channel(rate: int) -> tuple[Array, Array]:
    band = signal.butter(2, [250, min(3500, 0.45 * rate)], "bandpass", fs=rate)
    zeros, poles = signal.iirpeak(min(2000, 0.3 * rate), 1.5, fs=rate)
    return np.convolve(band[0], zeros + poles), np.convolve(band[1], poles)


def halves(noise: Sound, rate: int) -> list[Array]:
    """The part to adapt or train on, and the part to test on."""
    return np.array_split(resample(*noise, rate), 2)


def choose_noises(folder: Path | None, names: Sequence[str] | None, usual: Sequence[str]) -> dict[str, Path | None]:
    """The named recordings of a folder, or all of them. With no folder: None for each generated noise."""
    if folder is None:
        for name in names or ():
            require_choice("without a noise folder, a noise", name, GENERATED)
        return dict.fromkeys(usual if names is None else names)
    found: dict[str, Path] = {}
    for path in audio_files(folder):
        if found.setdefault(path.stem, path) != path:
            raise UserError(f"{path}: has the same name as {found[path.stem]}; rename one of the two noises")
    if not found:
        raise UserError(f"{folder}: holds no audio files")
    for name in names or ():
        require_choice(f"{folder}: the noise", name, list(found))
    return {name: found[name] for name in (found if names is None else names)}


def read_noise(path: Path) -> Sound:
    samples, rate = read_audio(path, LONGEST_NOISE_SECONDS)
    if len(samples) < rate or not all(half.any() for half in np.array_split(samples, 2)):
        raise UserError(f"{path}: a noise must last at least a second, and have sound in both of its halves")
    return samples, rate


def generate(name: str, seed: int, speech: Sequence[Sound]) -> Sound:
    """One of the GENERATED noises. Babble is made of the `speech`."""
    rng = seeded(seed, name)
    count = GENERATED_SECONDS * GENERATED_RATE
    hertz = np.fft.rfftfreq(count, 1 / GENERATED_RATE)

    def shaped(amplitudes: Array) -> Array:
        samples = np.fft.irfft(np.fft.rfft(rng.standard_normal(count)) * amplitudes, count)
        return samples / samples.std()

    def bump(centre: float, width: float) -> Array:
        return np.exp(-0.5 * ((hertz - centre) / width) ** 2)

    pink = 1 / np.sqrt(hertz + 40)
    if name == "babble":
        samples = np.zeros(count)
        for _ in range(TALKERS):
            talk = [resample(*speech[int(i)], GENERATED_RATE) for i in rng.permutation(len(speech))[:GENERATED_SECONDS]]
            samples += np.resize(np.concatenate([one / (one.std() + 1e-9) for one in talk]), count)
    elif name == "street":  # a rumble, and traffic that swells and fades
        samples = shaped(1 / (hertz + 150)) + 0.7 * shaped(pink * bump(900, 1500)) * np.exp(0.5 * shaped(bump(0, 0.4)))
    else:
        cockpit = pink * (1 + 2 * bump(500, 200) + 12 * bump(2750, 25) + 8 * bump(4200, 30))
        samples = shaped(
            {"white": np.ones_like(pink), "pink": pink, "car": (hertz + 60) ** -1.3, "cockpit": cockpit}[name]
        )
    return (0.1 * samples / (samples.std() + 1e-9)).astype(np.float32), GENERATED_RATE
