"""Random variations of a take, made from its log-mel energies: another voice, pace, microphone, room and noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edlasr.arrays import Array, as_float32
from edlasr.compensation.room import decay_rate, echo
from edlasr.compiled import kernel
from edlasr.features.cepstra import DCT
from edlasr.features.frontend import BANDS, COLUMNS, FRAMES_PER_SECOND, MODEL_RATE, FrontEnd, band_centres
from edlasr.features.levels import spectrum_of

BABBLE_CHANCE = 0.6
RECORDED_CHANCE, ENOUGH_RECORDED_FRAMES = 0.6, 6000  # the share of noise that is recorded, if there is this much of it
ADDED = -1
# The chance of noise and its highest SNR. The SNR is set against the loudest frame, and most words of a string lie
# well under that.
WORD_NOISE, STRING_NOISE = (0.7, 20.0), (0.8, 30.0)
TALKERS, WORD_FRAMES = 8, 30  # in the babble: how many talk at once, and how long a word is loud
EXCERPT_FRAMES = 100
ACTIVE_SHARE = 0.3  # a word's usual power, beside its loudest frame's
PAUSE_RANGE, MIN_PAUSE_FRAMES = 1.0, 12  # a pause lies this near the lowest log energy; a tight take has fewer frames
PAUSE_CHANCE, PAUSE_FRAMES, FLOOR_DB = 0.3, (3, 30), (30, 55)
STRING_ROOM_CHANCE = 0.15  # the words of a string fill each other's pauses as it is
T60, T60_TILT = (0.2, 1.2), (0.0, 0.3)  # seconds; and how much shorter it is in the top band, as a log
REVERB_DB, TAIL_FRAMES = (-3.0, 12.0), 30  # the tail's power over the direct sound's, and the most that a take grows
COLOUR = np.array([0, 4, 3, 2, 1.5, 1, 1, 1, 0.7, 0.7, 0.5, 0.5, 0.5], np.float32)  # deviation of a noise's cepstrum


@dataclass(frozen=True, eq=False)
class Scale:
    """A set of bands, with their `centres` in Hz. `power_of` gives each frame's bands, and then its energy."""

    centres: Array
    power_of: Callable[[Array], Array]

    @cached_property
    def cosines(self) -> Array:
        """The shapes of the cepstral coefficients over these bands."""
        return as_float32([np.interp(self.centres, band_centres(MODEL_RATE), row) for row in DCT])

    def warped_bands(self, warp: float) -> Array:
        """Where each band is read from, as a fractional band number."""
        return np.interp(self.centres * np.exp(warp), self.centres, np.arange(len(self.centres)))


def _mel_power(samples: Array) -> Array:
    return FrontEnd.at(MODEL_RATE).band_power(samples)


MEL = Scale(band_centres(MODEL_RATE), _mel_power)


class Varied(NamedTuple):
    """`sources` has the take's frame that each frame of the `spectrum` came from, or ADDED."""

    spectrum: Array
    sources: Array


@dataclass(frozen=True)
class Variety:
    """How far the takes are varied. The defaults suit GMMs.

    `max_warp` is the most that frequencies are scaled by, as a log, and `max_pace` is the same for time. `min_snr` is
    in dB. `noise_frames` is the length of each generated noise. Half of the takes lose the bands under a random
    frequency of up to `max_low_cut` Hz, as through a small microphone. `pause_chance` is that of longer pauses
    around a take, which takes that are cut tight get in any case. `room_chance` is that of a room for a lone word.
    """

    max_warp: float = 0.15
    max_pace: float = 0.2
    min_snr: float = 0.0
    noise_frames: int = 2000
    max_low_cut: float = 0.0
    pause_chance: float = 0.0
    room_chance: float = 0.15


@dataclass(frozen=True, eq=False)
class Augmenter:
    """`flicker`, `steady` and `babble` are (frames, bands) mel energies of generated noise; the first has a mean of 1.
    Nothing recorded goes into them but the training takes themselves. `noises` are those of any recorded noise.

    If the takes are cut tight, pauses are added to some, or the models would never see a word begin or end.
    """

    flicker: Array
    steady: Array
    babble: Array
    adds_pauses: bool
    noises: Sequence[Array]
    variety: Variety
    scale: Scale

    @classmethod
    def build(
        cls,
        spectra: Sequence[Array],
        noises: Sequence[Array],
        variety: Variety,
        rng: np.random.Generator,
        scale: Scale = MEL,
    ) -> Augmenter:
        """From the spectra of the cleaner takes, and those of excerpts of any recorded noise."""
        frames = variety.noise_frames
        tilts = scale.cosines[:2]
        white = scale.power_of(rng.standard_normal((frames + 3) * MODEL_RATE // FRAMES_PER_SECOND, np.float32))
        flicker = (white / white.mean(axis=0))[:frames, :-1]
        babble = np.zeros_like(flicker)
        for _ in range(TALKERS * frames // WORD_FRAMES):
            spectrum = spectra[int(rng.integers(len(spectra)))]
            start = rng.integers(max(len(spectrum) - EXCERPT_FRAMES, 0) + 1)
            power = np.exp(spectrum[start : start + EXCERPT_FRAMES, :-1])
            babble[(rng.integers(frames) + np.arange(len(power))) % frames] += power
        colour = np.exp(np.log(babble.mean(axis=0)) @ tilts.T @ tilts * (BANDS / len(scale.centres)))
        pauses = [np.count_nonzero(spectrum[:, -1] < spectrum[:, -1].min() + PAUSE_RANGE) for spectrum in spectra]
        is_tight = bool(np.median(pauses) < MIN_PAUSE_FRAMES)
        recorded = [np.exp(one[:, :-1]) for one in noises]
        return cls(flicker, flicker * colour, babble * np.sqrt(flicker), is_tight, recorded, variety, scale)

    def vary(self, spectrum: Array, rng: np.random.Generator, is_string: bool, adds_noise: bool = True) -> Varied:
        warp, pace, noise, babble, snr = rng.random(5)
        times = np.arange(0, len(spectrum) - 0.999, np.exp(self.variety.max_pace * (2 * pace - 1)))
        channel, colour = (rng.standard_normal((2, len(DCT)), np.float32) * COLOUR) @ self.scale.cosines
        bands = self.scale.warped_bands(self.variety.max_warp * (2 * warp - 1))
        power = np.exp(_interpolate(spectrum, times, bands) + channel / 2)
        first = 0
        if self.variety.max_low_cut and rng.random() < 0.5:
            power /= as_float32(1 + (rng.uniform(0, self.variety.max_low_cut) / self.scale.centres) ** 4)
        pause_chance = max(self.variety.pause_chance, PAUSE_CHANCE * self.adds_pauses)
        if pause_chance and rng.random() < pause_chance:
            power, first = self.with_pauses(power, rng)
        if rng.random() < (STRING_ROOM_CHANCE if is_string else self.variety.room_chance):
            power = self._in_room(power, rng)
        noise_chance, highest = STRING_NOISE if is_string else WORD_NOISE
        if adds_noise and noise < noise_chance:
            added = self._noise(len(power), babble < BABBLE_CHANCE, colour, rng)
            loudest = power.sum(axis=1).max()
            lowest = self.variety.min_snr
            decibels = lowest + snr * (highest - lowest)
            added *= np.float32(ACTIVE_SHARE * loudest * len(added) / added.sum() / 10 ** (decibels / 10))
            power = _in_random_phase(power, added, rng)
        sources = np.full(len(power), ADDED)
        sources[first : first + len(times)] = times + 0.5
        return Varied(spectrum_of(power), sources)

    def _noise(self, frames: int, is_babble: bool, colour: Array, rng: np.random.Generator) -> Array:
        """A recording that is too short is played forwards and backwards."""
        if self.noises and rng.random() < self._recorded_chance:
            source = self.noises[int(rng.integers(len(self.noises)))]
            tint = colour / 4
            source = np.vstack([source, source[::-1]])
        else:
            source, tint = (self.babble, colour / 2) if is_babble else (self.steady, colour)
        return excerpt(source, frames, rng) * np.exp(tint)

    @cached_property
    def _recorded_chance(self) -> float:
        return RECORDED_CHANCE * min(np.sqrt(sum(map(len, self.noises)) / ENOUGH_RECORDED_FRAMES), 1)

    def reverberate(self, spectrum: Array, rng: np.random.Generator) -> Array:
        """The take in a random room, and otherwise unchanged."""
        return spectrum_of(self._in_room(np.exp(spectrum[:, :-1]), rng))

    def _in_room(self, power: Array, rng: np.random.Generator) -> Array:
        """The direct sound, and a tail that decays exponentially, and faster in the high bands."""
        t60 = np.exp(rng.uniform(*np.log(T60))) * np.exp(-rng.uniform(*T60_TILT) * np.linspace(-1, 1, power.shape[1]))
        decay = as_float32(np.exp(-decay_rate(t60)))
        floor = np.repeat(power[power.sum(axis=1).argmin()][None], rng.integers(TAIL_FRAMES), axis=0)
        power = np.vstack([power, floor])
        tail = echo(power, decay) * np.float32(10 ** (rng.uniform(*REVERB_DB) / 10))
        tail *= excerpt(self.flicker, len(power), rng)
        return _in_random_phase(power, tail, rng)

    def with_pauses(self, power: Array, rng: np.random.Generator) -> tuple[Array, int]:
        """Over a floor of faint noise, which the take fades into and out of across two frames; and where it begins."""
        before, after = rng.integers(*PAUSE_FRAMES, 2)
        fading = np.array([[0.003], [0.15]], np.float32)
        power = np.pad(np.vstack([fading * power[0], power, fading[::-1] * power[-1]]), [(before, after), (0, 0)])
        floor = excerpt(self.steady, len(power), rng)
        floor *= np.exp((rng.standard_normal(len(DCT), np.float32) * COLOUR) @ self.scale.cosines)
        level = power.sum(axis=1).max() * 10 ** (-rng.uniform(*FLOOR_DB) / 10)
        return power + floor * np.float32(level * len(floor) / floor.sum()), int(before) + len(fading)


def excerpt(noise: Array, frames: int, rng: np.random.Generator) -> Array:
    """From a random place, and round to the start again."""
    return noise.take(rng.integers(len(noise)) + np.arange(frames), axis=0, mode="wrap")


def warped(spectrum: Array, warp: float) -> Array:
    """As if said by a voice whose frequencies are scaled by exp(-warp). An encoder's finer frames stay as they are."""
    times = np.arange(len(spectrum), dtype=float)
    bands = MEL.warped_bands(warp)
    result = spectrum.copy()
    for first in (0, COLUMNS) if spectrum.shape[1] == 2 * COLUMNS else (0,):
        view = np.ascontiguousarray(spectrum[:, first : first + COLUMNS])
        result[:, first : first + BANDS] = _interpolate(view, times, bands)
    return result


def _in_random_phase(power: Array, added: Array, rng: np.random.Generator) -> Array:
    return power + added + np.sqrt(power * added) * (2 * rng.random(power.shape, np.float32) - 1)


@kernel
def _interpolate(spectrum: Array, times: Array, bands: Array) -> Array:
    """The nearest frame to each time, read between its bands."""
    result = np.empty((len(times), len(bands)), np.float32)
    for t in range(len(times)):
        frame = spectrum[int(times[t] + 0.5)]
        for b in range(len(bands)):
            below = int(bands[b])
            result[t, b] = frame[below] + (bands[b] - below) * (frame[below + 1] - frame[below])
    return result
