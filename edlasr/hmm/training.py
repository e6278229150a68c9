"""Maximum-likelihood training as HTK does it: cut evenly, then Viterbi passes while the mixtures split."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from edlasr.arrays import Array
from edlasr.features.cepstra import FEATURES, Cepstra
from edlasr.hmm.estimation import estimate, split
from edlasr.hmm.models import WordModels, offsets, single
from edlasr.hmm.scoring import coefficients, expand
from edlasr.hmm.search import ONLY_WORD, search
from edlasr.jobs import Workers, batched

SPEECH_RANGE = np.log(10) * 3.0  # a word lies within 30 dB of its loudest frame
FIRST_PASSES = 4
PASSES_PER_SPLIT = 2
BATCH = 256


@dataclass(frozen=True)
class Takes:
    """Training spectra grouped by word. Features are made as they are needed, which halves the memory.

    `prior_frames` is how many frames' worth of the typical variance each Gaussian trained on them starts with.
    """

    spectra: Sequence[Sequence[Array]]
    cepstra: Cepstra
    prior_frames: float

    @property
    def counts(self) -> Array:
        return np.array([len(takes) for takes in self.spectra])

    @property
    def all(self) -> list[Array]:
        return [spectrum for takes in self.spectra for spectrum in takes]

    def total(
        self, models: WordModels, gather: Callable[[WordModels, Cepstra, Sequence[Array]], Array], workers: Workers
    ) -> Array:
        """Add up `gather(one word's models, cepstra, some of its takes)`, which has a column for each Gaussian."""
        tasks = [partial(gather, models.subset([word]), self.cepstra, batch) for word, batch in self.batches()]
        return self.assemble(models, workers.run(tasks, "training"))

    def estimate(self, models: WordModels, statistics: Array) -> WordModels:
        return estimate(models, statistics, self.counts, self.prior_frames)

    def batches(self) -> list[tuple[int, Sequence[Array]]]:
        return [(word, batch) for word, takes in enumerate(self.spectra) for batch in batched(takes, BATCH)]

    def assemble(self, models: WordModels, parts: Iterable[Array]) -> Array:
        """Add up the statistics of the `batches`, each gathered with its own word's models."""
        total = np.zeros((2 * FEATURES + 1, len(models.log_weights)))
        for (word, _), part in zip(self.batches(), parts, strict=True):
            total[:, models.gaussians_of([word])] += part
        return total


def stretch(spectrum: Array, frames: int) -> Array:
    """Repeat frames evenly until there are `frames` of them, so that a quick word can still pass every state."""
    return spectrum if len(spectrum) >= frames else spectrum[np.arange(frames) * len(spectrum) // frames]


def speech_span(spectrum: Array) -> tuple[int, int]:
    """A rough start and end of the word, from energy alone: the run that is most above the threshold."""
    energy = np.log(np.exp(spectrum[:, :-1]).sum(axis=1) + 1e-12) / 2 + spectrum[:, :-1].mean(axis=1) / 2
    floor, peak = np.sort(energy)[[len(energy) // 10, -1]]
    threshold = max(peak - SPEECH_RANGE, floor + 0.25 * (peak - floor))
    gains = np.concatenate([[0], np.cumsum(np.clip(energy - threshold, -0.5, 1))])
    end = max(int(np.argmax(gains - np.minimum.accumulate(gains))), 1)
    return int(np.argmin(gains[:end])), end


def train_viterbi(takes: Takes, states: Array, sizes: Array, seed: int, workers: Workers) -> WordModels:
    """Models with `states[word]` states, and `sizes[state]` Gaussians (the silence first)."""
    count = 1 + int(states.sum())
    blank = np.zeros((FEATURES, count), np.float32)
    models = WordModels(blank, blank + 1, blank[0], blank[0] + 0.5, np.arange(count + 1), 1 + offsets(states))
    models = takes.estimate(models, takes.total(models, _even_statistics, workers))
    rng, passes = np.random.default_rng(seed), FIRST_PASSES
    while True:
        for _ in range(passes):
            models = takes.estimate(models, takes.total(models, _viterbi_statistics, workers))
        if len(models.log_weights) == sizes.sum():
            return models
        models, passes = split(models, sizes, rng), PASSES_PER_SPLIT


def _even_statistics(models: WordModels, cepstra: Cepstra, spectra: Sequence[Array]) -> Array:
    states = len(models.stay) - 1
    total = np.zeros((2 * FEATURES + 1, states + 1))
    for spectrum in spectra:
        spectrum = stretch(spectrum, states)
        start, end = speech_span(spectrum)
        if end - start < states:
            start = min(start, len(spectrum) - states)
            end = start + states
        path = np.zeros(len(spectrum), int)
        path[start:end] = 1 + np.arange(end - start) * states // (end - start)
        shares = single(path[:, None] == np.arange(states + 1))
        shares[np.argmin(spectrum[:, -1]), 0] = 1  # so that tightly cut clips still give silence a start
        total += expand(cepstra.features(spectrum)).T @ shares
    return total


def _viterbi_statistics(models: WordModels, cepstra: Cepstra, spectra: Sequence[Array]) -> Array:
    table = coefficients(models.means, models.variances, models.log_weights)
    total = np.zeros(table.shape)
    for spectrum in spectra:
        frames = expand(cepstra.features(stretch(spectrum, len(models.stay) - 1)))
        total += search(models, frames, table).statistics(ONLY_WORD)
    return total
