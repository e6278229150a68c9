"""Recordings for open listening, made from clips: joined, in noise, beside bangs and talkers; and generated sounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from edlasr.arrays import Array
from edlasr.audio.reading import read_audio
from edlasr.audio.samples import active_power, resample
from edlasr.corpus.finding import audio_files
from edlasr.corpus.noise import add_noise
from edlasr.corpus.rooms import generate_response, reverberate
from edlasr.corpus.utterance import Utterance

RATE = 8000


@dataclass(frozen=True, eq=False)
class Scene:
    """`said` has each word with the times between which it lies."""

    samples: Array
    said: Sequence[tuple[str, float, float]] = ()

    @classmethod
    def of(cls, utterance: Utterance) -> Scene:
        samples = resample(*utterance.read(), RATE)
        return cls(samples, [(word, 0, len(samples) / RATE) for word in utterance.words or ()])

    @property
    def words(self) -> list[str]:
        return [word for word, *_ in self.said]

    def padded(self, before: float, after: float) -> Scene:
        samples = np.pad(self.samples, (round(before * RATE), round(after * RATE)))
        return Scene(samples, [(word, start + before, end + before) for word, start, end in self.said])

    def in_noise(self, noise: Array, snr: float, rng: np.random.Generator) -> Scene:
        return Scene(add_noise(self.samples, RATE, noise, snr, rng), self.said)

    def loud_span(self) -> tuple[int, int]:
        """The first and the last sample that lie within 25 dB of the peak."""
        power = np.convolve(np.square(self.samples), np.ones(160), "same")
        first, last = np.flatnonzero(power >= power.max() / 300)[[0, -1]]
        return int(first), int(last)

    def trimmed(self) -> Scene:
        first, last = self.loud_span()
        return Scene(self.samples[first : last + 1], [(word, 0, (last - first) / RATE) for word in self.words])


def joined(scenes: Sequence[Scene], pauses: Sequence[float]) -> Scene:
    parts, said, time = [], [], 0.0
    for scene, pause in zip(scenes, pauses, strict=True):
        parts.append(scene.padded(0, pause).samples)
        said += [(word, time + start, time + end) for word, start, end in scene.said]
        time += len(parts[-1]) / RATE
    return Scene(np.concatenate(parts), said)


def programme(folder: Path) -> Array:
    """The folder's recordings without a break, each at an active power of 1."""
    return np.concatenate([one / np.float32(np.sqrt(active_power(one, RATE))) for one in recordings(folder)])


def living_room(words: Sequence[Scene], backdrop: Array, snr: float, rng: np.random.Generator) -> Scene:
    """The words 1.5 s apart, over an excerpt of a `programme`. The SNR compares active levels."""
    scene = joined(words, [1.5] * len(words)).padded(1.5, 0)
    excerpt = backdrop.take(rng.integers(len(backdrop)) + np.arange(len(scene.samples)), mode="wrap")
    level = np.mean([active_power(one.samples, RATE) for one in words])
    return Scene(np.float32(scene.samples + excerpt * np.sqrt(level / 10 ** (snr / 10))), scene.said)


def levelled(scene: Scene) -> Scene:
    return Scene(scene.samples * np.float32(0.05 / np.sqrt(active_power(scene.samples, RATE))), scene.said)


def with_rough_edges(scene: Scene, rng: np.random.Generator) -> Scene:
    """As recorded with a button: a click at one end, and the other end cut close to the word."""
    first, last = scene.loud_span()
    samples, margin = scene.samples.copy(), round(rng.uniform(-0.02, 0.06) * RATE)
    click = bang(rng)[: RATE // 20] * np.abs(samples).max() * 10 ** (rng.uniform(-6, 10) / 20)
    samples = samples[: last + margin] if (opens := rng.random() < 0.5) else samples[max(first - margin, 0) :]
    if (first if opens else len(scene.samples) - last) < 2 * len(click):  # a tight take needs room for it
        samples = np.pad(samples, (RATE // 6, 0) if opens else (0, RATE // 6))
        samples += np.float32(np.abs(samples).max() / 1000 * rng.standard_normal(len(samples)))
    samples[slice(len(click)) if opens else slice(-len(click), None)] += click
    return Scene(samples, [(word, 0, len(samples) / RATE) for word in scene.words])


def in_room(scene: Scene, rng: np.random.Generator) -> Scene:
    """From a few steps away, in anything from an office to a kitchen."""
    response = generate_response(rng.uniform(0.25, 0.7), rng.uniform(-5, 8), rng)
    return Scene(reverberate(scene.samples, RATE, response), scene.said)


def clipped(scene: Scene, decibels: float) -> Scene:
    limit = np.abs(scene.samples).max() * np.float32(10 ** (-decibels / 20))
    return Scene(scene.samples.clip(-limit, limit), scene.said)


def higher(scene: Scene, factor: float) -> Scene:
    said = [(word, start / factor, end / factor) for word, start, end in scene.said]
    return Scene(resample(scene.samples, round(RATE * factor), RATE), said)


def with_gain_control(scene: Scene) -> Scene:
    """The gain falls at once for a loud sound, and rises by 30 dB a second after it, by 25 dB at most."""
    hop = RATE // 100
    frames = np.pad(scene.samples, (0, -len(scene.samples) % hop)).reshape(-1, hop)
    levels, decay = 10 * np.log10(np.square(frames).mean(axis=1) + 1e-12), 0.3 * np.arange(len(frames))
    followed = np.maximum(np.maximum.accumulate(levels + decay) - decay, levels.max() - 25)
    return Scene(np.float32(frames * 0.05 * 10 ** (-followed[:, None] / 20)).ravel(), scene.said)


def recordings(folder: Path) -> list[Array]:
    return [resample(*read_audio(path), RATE) for path in audio_files(folder)]


def bang(rng: np.random.Generator) -> Array:
    """A click, knock or thump, with a peak of 1."""
    times, decay = np.arange(RATE // 4) / RATE, rng.uniform(0.004, 0.04)
    ring = np.sin(2 * np.pi * rng.uniform(60, 900) * times) * rng.uniform(0, 8)
    samples = (lfilter([1], [1, -rng.uniform(0, 0.97)], rng.normal(size=len(times))) + ring) * np.exp(-times / decay)
    return np.float32(samples / np.abs(samples).max())


def after_bang(scene: Scene, gap: float, decibels: float, rng: np.random.Generator) -> Scene:
    """A bang begins `gap` seconds before the word does, and peaks this far above it."""
    onset = np.argmax(np.abs(scene.samples) > 0.2 * np.abs(scene.samples).max()) / RATE
    scene, thump = scene.padded(gap + 0.3, 0.3), bang(rng) * np.abs(scene.samples).max() * 10 ** (decibels / 20)
    samples, start = scene.samples.copy(), round((onset + 0.3) * RATE)
    samples[start : start + len(thump)] += thump[: len(samples) - start]
    return Scene(samples, scene.said)


def within_talk(scene: Scene, talk: Array, rng: np.random.Generator) -> Scene:
    """The word with talk of its own level running into it, out of it, or both. That makes it talk too."""
    word = scene.trimmed().samples
    loud = np.convolve(np.square(talk), np.ones(400), "same")
    talk = talk[loud > loud.max() / 300] * np.sqrt(active_power(word, RATE) / active_power(talk, RATE))
    lengths = rng.integers(RATE // 3, 3 * RATE // 2, 2) * [(1, 1), (1, 1), (0, 1), (1, 0)][rng.integers(4)]
    before, after = (np.resize(np.roll(talk, rng.integers(len(talk))), length) for length in lengths)
    return Scene(np.concatenate([before, word, after])).padded(0.4, 0.4)


def not_speech(kind: str, noise: Array, rng: np.random.Generator) -> Scene:
    """Six seconds of `noise` with a rise, a fall, an unmuting, beeps, knocks or a melody in the middle."""
    samples = np.resize(np.roll(noise, rng.integers(len(noise))), 6 * RATE) / np.sqrt(active_power(noise, RATE)) / 300
    middle, loud = round(rng.uniform(2.5, 3.5) * RATE), 10 ** (rng.uniform(8, 45) / 20)
    if kind in ("rise", "fall", "unmuting"):
        samples[slice(middle, None) if kind == "rise" else slice(middle)] *= 0 if kind == "unmuting" else loud
        return Scene(np.float32(samples))
    pitch, length = rng.uniform(150, 2000), round(rng.uniform(0.08, 0.45) * RATE)
    for _ in range(rng.integers(1, 5)):
        pitch = rng.uniform(150, 700) if kind == "melody" else pitch
        phases = 2 * np.pi * pitch * np.arange(length) / RATE
        tone = sum(np.sin(k * phases) / k for k in range(1, 6 if kind == "melody" else 2)) * np.hanning(length) ** 0.2
        sound = (3 * bang(rng) if kind == "knocks" else tone)[: max(len(samples) - middle, 0)]
        samples[middle : middle + len(sound)] += sound * loud / 150
        middle += len(sound) + (0 if kind == "melody" else length)
    return Scene(np.float32(samples))


NOT_SPEECH = ("rise", "fall", "unmuting", "beeps", "knocks", "melody")
