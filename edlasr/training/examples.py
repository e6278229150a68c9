"""Labelled utterances, and summing their statistics on the workers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.silence import quiet_frames
from edlasr.features.cepstra import FEATURES, Cepstra
from edlasr.features.frontend import ENERGY
from edlasr.gmm.estimation import estimate
from edlasr.gmm.models import WordModels
from edlasr.hmm.graph import WordGraph, Words, list_of, renumbered, vocabulary_of
from edlasr.hmm.search import stretch
from edlasr.workers import Workers, subsample

BATCH_FRAMES = 25_000
MIN_CLEANER_TAKES = 12


@dataclass(frozen=True, eq=False)
class Example:
    spectrum: Array
    words: Words
    speaker: str | None = None


class Sums(NamedTuple):
    """`statistics` is (2 * features + 1, gaussians). `memory` is whatever the next pass wants of each example."""

    statistics: Array
    log_likelihood: float
    memory: Any = None


# From the models of a transcript's words, its graph, an example's features and the memory of the last pass.
Gather = Callable[[WordModels, WordGraph, Array, Any], Sums]


@dataclass(frozen=True)
class TrainingSet:
    """The `examples` are sorted by transcript. Features are made as they are needed, which halves the memory.

    `prior_frames` is how many frames' worth of the typical variance each Gaussian starts with.
    """

    examples: Sequence[Example]
    words: Sequence[str]
    cepstra: Cepstra
    prior_frames: float

    @property
    def word_count(self) -> int:
        return len(self.words)

    @cached_property
    def occurrences(self) -> Array:
        """How often each word was said."""
        return np.bincount([word for one in self.examples for word in one.words], minlength=self.word_count)

    @cached_property
    def frame_count(self) -> int:
        return sum(len(one.spectrum) for one in self.examples)

    @cached_property
    def has_only_lone_words(self) -> bool:
        return all(len(one.words) == 1 for one in self.examples)

    @cached_property
    def cleaner_half(self) -> TrainingSet:
        """For each word, the half of its examples that have the deepest pauses."""
        energies = (one.spectrum[:, ENERGY] for one in self.examples)
        floors = [energy[quiet_frames(energy, 0.1)[-1]] for energy in energies]
        by_word = self._by_word(np.argsort(floors, kind="stable").tolist())
        return self._only(own[: max(len(own) // 2, MIN_CLEANER_TAKES)] for own in by_word)

    def sample(self, takes: int, turn: int) -> TrainingSet:
        """For each word, from `takes` to twice as many of its examples, if it has them. Another `turn` gives others."""
        return self._only(subsample(own, 2 * takes, turn) for own in self._by_word(range(len(self.examples))))

    def _by_word(self, order: Iterable[int]) -> list[list[int]]:
        """The numbers of the examples that hold each word, in this order."""
        by_word: list[list[int]] = [[] for _ in range(self.word_count)]
        for index in order:
            for word in set(self.examples[index].words):
                by_word[word].append(index)
        return by_word

    def _only(self, groups: Iterable[Sequence[int]]) -> TrainingSet:
        chosen = {index for group in groups for index in group}
        return replace(self, examples=[self.examples[index] for index in sorted(chosen)])

    def accumulate(
        self, models: WordModels, gather: Gather, workers: Workers, memory: Sequence[Any] | Array | None = None
    ) -> Sums:
        """Add up `gather` over the examples. The `memory`, in and out, has an entry for each."""
        memory = [None] * len(self.examples) if memory is None else memory
        vocabularies, tasks = [], []
        for batch in self._batches:
            examples = self.examples[batch]
            vocabularies.append(words := vocabulary_of(one.words for one in examples))
            transcripts = renumbered((one.words for one in examples), words)
            columns = transcripts, _Spectra(one.spectrum for one in examples), memory[batch]
            tasks.append(partial(_accumulate, gather, models.subset(words), self.cepstra, *columns))
        total = np.zeros((2 * FEATURES + 1, len(models.log_weights)))
        log_likelihood = 0.0
        remembered = []
        for words, part in zip(vocabularies, workers.run(tasks, "training"), strict=True):
            total[:, models.gaussians_of(words)] += part.statistics
            log_likelihood += part.log_likelihood
            remembered += part.memory
        return Sums(total, log_likelihood, remembered)

    def estimate(self, models: WordModels, statistics: Array) -> WordModels:
        return estimate(models, statistics, self.occurrences, self.prior_frames)

    @cached_property
    def _batches(self) -> list[slice]:
        numbers = np.cumsum([len(one.spectrum) for one in self.examples]) // BATCH_FRAMES
        starts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
        return [slice(start, end) for start, end in zip(starts, [*starts[1:], len(numbers)], strict=True)]


class _Spectra(list[Array]):
    """It is pickled as one array, which is several times as fast as many small ones."""

    def __reduce__(self) -> tuple[Any, ...]:
        return np.split, (np.concatenate(self), np.cumsum([len(one) for one in self[:-1]], dtype=int))


def _accumulate(
    gather: Gather,
    models: WordModels,
    cepstra: Cepstra,
    transcripts: Sequence[Words],
    spectra: Sequence[Array],
    memories: Iterable[Any],
) -> Sums:
    by_gaussian = np.zeros((len(models.log_weights), 2 * FEATURES + 1))
    log_likelihood = 0.0
    remembered = []
    for transcript, group in groupby(zip(transcripts, spectra, memories, strict=True), lambda row: row[0]):
        words = vocabulary_of([transcript])
        own = models.subset(words)
        graph = list_of(renumbered([transcript], words))
        needed = models.topology.min_frames(transcript)
        statistics = np.zeros((2 * FEATURES + 1, len(own.log_weights)))
        for _, spectrum, memory in group:
            sums = gather(own, graph, cepstra.features(stretch(spectrum, needed)), memory)
            statistics += sums.statistics
            log_likelihood += sums.log_likelihood
            remembered.append(sums.memory)
        by_gaussian[models.gaussians_of(words)] += statistics.T
    return Sums(by_gaussian.T, log_likelihood, remembered)
