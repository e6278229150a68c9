"""What the network trains on: takes with an output for each frame, varied afresh and joined into batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from edlasr.acoustic.network import BACKGROUND_OUTPUT, PLANES, SILENCE_OUTPUT, STRIDE, network_input, outputs_of_states
from edlasr.acoustic.vts import VtsGmm
from edlasr.arrays import Array
from edlasr.features.frontend import BANDS, ENERGY
from edlasr.features.levels import prominence, spectrum_of
from edlasr.hmm.graph import list_of
from edlasr.hmm.search import stretch
from edlasr.training.augment import ADDED, Augmenter
from edlasr.training.examples import Example
from edlasr.training.network_loss import NO_LABEL
from edlasr.training.non_words import non_word
from edlasr.workers import Workers, batched

BATCH_FRAMES = 5120
CHUNK_SIZE = 200
GAP_FRAMES = 24  # the most between two takes of a batch
KEPT_PAUSE_FRAMES = 5, 30  # of the silence at each end of a take
NON_WORD_CHANCE, NON_WORD_RANGE = 0.1, 7.0  # its frames within this of its loudest, in log energy, are background
NOISY_DB, NOISY_TAKE_WEIGHT = 25.0, 0.5  # a take whose words rise less over its noise is drawn less, and gets no more
MASKED_BANDS, MASKED_FRAMES, FRAMES_PER_MASK = 5, 10, 80


class Labelled(NamedTuple):
    spectrum: Array
    outputs: Array


class Batch(NamedTuple):
    """`planes` is the network's input for BATCH_FRAMES frames, and `outputs` the right one for each of its steps."""

    planes: Array
    outputs: Array


def label(acoustic: VtsGmm, examples: Sequence[Example], workers: Workers) -> list[Labelled]:
    """Label the takes' frames, by forced alignment with the GMMs."""
    chunks = workers.map(partial(_label, acoustic), batched(examples, CHUNK_SIZE), "aligning")
    return [one for chunk in chunks for one in chunk]


def _label(acoustic: VtsGmm, examples: Sequence[Example]) -> list[Labelled]:
    topology = acoustic.word_models.topology
    labelled = []
    outputs = outputs_of_states(topology)
    for example in examples:
        spectrum = stretch(example.spectrum, topology.min_frames(example.words))
        labelled.append(Labelled(spectrum, outputs[acoustic.passes(spectrum, list_of((example.words,))).states]))
    return labelled


def with_short_pauses(outputs: Array, rng: np.random.Generator) -> tuple[int, int]:
    """The first and the end frame of a take's sound, with a little of the silence on each side. More teaches little."""
    sound = np.flatnonzero(outputs != SILENCE_OUTPUT)
    before, after = rng.integers(*KEPT_PAUSE_FRAMES, 2)
    return (max(sound[0] - before, 0), sound[-1] + after) if len(sound) else (0, len(outputs))


@dataclass(frozen=True, eq=False)
class NetworkData:
    """`recorded` are spectra of what must not be taken for a word. Without `varies`, the takes stay as they are."""

    takes: Sequence[Labelled]
    recorded: Sequence[Array]
    augmenter: Augmenter
    varies: bool
    are_strings: bool
    seed: int

    def batch(self, step: int) -> Batch:
        """The same for the same step, so that training can resume."""
        rng = np.random.default_rng([self.seed, step])
        start = 0
        planes = np.zeros((BATCH_FRAMES, BANDS, PLANES), np.float32)
        outputs = np.full(BATCH_FRAMES, NO_LABEL)
        while start < BATCH_FRAMES:
            own_planes, own_outputs = self._draw(rng)
            end = min(start + len(own_outputs), BATCH_FRAMES)
            planes[start:end] = own_planes[: end - start]
            outputs[start:end] = own_outputs[: end - start]
            start = end + int(rng.integers(GAP_FRAMES + 1))
        return Batch(planes, outputs[::STRIDE])

    def _draw(self, rng: np.random.Generator) -> tuple[Array, Array]:
        if rng.random() < NON_WORD_CHANCE:
            (spectrum, outputs) = self._non_word(rng)
            is_noisy = False
        else:
            index = self._cumulative_weights.searchsorted(rng.random() * self._cumulative_weights[-1])
            (spectrum, outputs) = self.takes[index]
            is_noisy = self._is_noisy[index]
        if self.varies:
            spectrum, sources = self.augmenter.vary(spectrum, rng, self.are_strings, adds_noise=not is_noisy)
            outputs = np.where(sources == ADDED, SILENCE_OUTPUT, outputs[sources])
        planes = network_input(spectrum)
        start, end = with_short_pauses(outputs, rng)
        spare = max(min(end, len(outputs)) - start - BATCH_FRAMES // 2, 0)
        start += int(rng.integers(spare + 1))  # anywhere in a long take
        return _masked(planes[start:end], rng) if self.varies else planes[start:end], outputs[start:end]

    def _non_word(self, rng: np.random.Generator) -> Labelled:
        power = self.augmenter.with_pauses(non_word(self._words, self.recorded, self.augmenter.flicker, rng), rng)[0]
        spectrum = spectrum_of(power)
        is_loud = (spectrum[:, ENERGY] > -NON_WORD_RANGE) & (prominence(spectrum) > 6)
        return Labelled(spectrum, np.where(is_loud, BACKGROUND_OUTPUT, SILENCE_OUTPUT))

    @cached_property
    def _is_noisy(self) -> Array:
        return np.array([prominence(one.spectrum).max() < NOISY_DB for one in self.takes])

    @cached_property
    def _cumulative_weights(self) -> Array:
        return np.where(self._is_noisy, NOISY_TAKE_WEIGHT, 1).cumsum()

    @cached_property
    def _words(self) -> list[Array]:
        """The spoken part of each take, from the quieter takes if there are any."""
        spoken = [(one, np.flatnonzero(one.outputs != SILENCE_OUTPUT)) for one in self.takes]
        parts = [
            (one.spectrum[own[0] : own[-1] + 1], noisy)
            for (one, own), noisy in zip(spoken, self._is_noisy, strict=True)
            if len(own)
        ]
        return [part for part, noisy in parts if not noisy] or [part for part, _ in parts]


def _masked(planes: Array, rng: np.random.Generator) -> Array:
    """SpecAugment (Park et al. 2019): a few bands, and a few frames here and there, are hidden."""
    low = rng.integers(BANDS)
    planes[:, low : low + rng.integers(MASKED_BANDS)] = 0
    for start in rng.integers(len(planes), size=round(len(planes) / FRAMES_PER_MASK)):
        planes[start : start + rng.integers(MASKED_FRAMES)] = 0
    return planes
