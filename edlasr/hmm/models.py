"""The word models of a vocabulary, packed into flat arrays so that all words are scored at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import kernel

SILENCE = 0


@dataclass(frozen=True, eq=False)
class WordModels:
    """A left-to-right chain of states for each word, between optional silences. State 0 is the shared silence.

    Word w owns states `first_state[w]:first_state[w + 1]`, and state s owns Gaussians
    `first_gaussian[s]:first_gaussian[s + 1]`. `means` and `variances` are float32 (features, gaussians):
    Gaussians run along rows, which is the direction the kernels vectorise.
    `stay` is each state's self-loop probability; the rest goes to the next state.
    """

    means: Array
    variances: Array
    log_weights: Array
    stay: Array
    first_gaussian: Array
    first_state: Array

    @property
    def word_count(self) -> int:
        return len(self.first_state) - 1

    @cached_property
    def state_of_gaussian(self) -> Array:
        return np.repeat(np.arange(len(self.stay)), np.diff(self.first_gaussian))

    def gaussians_of(self, words: Sequence[int] | Array) -> Array:
        """Where the Gaussians of `subset(words)` stand in these models."""
        return _select(self.first_state, self.first_gaussian, np.asarray(words, np.int64))[1]

    def subset(self, words: Sequence[int] | Array) -> "WordModels":
        """The silence and these words, numbered from 0 in the order given."""
        states, gaussians, *ranges = _select(self.first_state, self.first_gaussian, np.asarray(words, np.int64))
        means, variances = columns(self.means, gaussians), columns(self.variances, gaussians)
        return WordModels(means, variances, self.log_weights[gaussians], self.stay[states], *ranges)

    def check(self, features: int) -> None:
        """For models from a file: the kernels trust these shapes and indices."""
        states, gaussians = len(self.stay), len(self.log_weights)
        numbers, ranges = (
            (self.means, self.variances, self.log_weights, self.stay),
            (self.first_gaussian, self.first_state),
        )
        sound = (
            [one.shape for one in numbers] == [(features, gaussians)] * 2 + [(gaussians,), (states,)]
            and all(one.dtype == np.float32 and np.isfinite(one).all() for one in numbers)
            and all(one.dtype == np.int64 and one.ndim == 1 and (np.diff(one) > 0).all() for one in ranges)
            and len(self.first_gaussian) == states + 1
            and [one[end] for one in ranges for end in (0, -1)] == [0, gaussians, 1, states]
            and self.variances.min() > 0
            and 0 < self.stay.min() <= self.stay.max() < 1
        )
        if not sound:
            raise ValueError("the word models are inconsistent")

    def with_gaussians(self, means: Array, variances: Array) -> "WordModels":
        return replace(self, means=single(means), variances=single(variances))


def offsets(sizes: Sequence[int] | Array) -> Array:
    """[0, a, a + b, ...]"""
    result = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=result[1:])
    return result


def single(array: Array) -> Array:
    """Contiguous float32: the one array type that the kernels are compiled for."""
    return np.ascontiguousarray(array, np.float32)


@kernel
def columns(array: Array, chosen: Array) -> Array:
    """`array[:, chosen]`, several times as fast."""
    result = np.empty((len(array), len(chosen)), np.float32)
    for row in range(len(array)):
        for place in range(len(chosen)):
            result[row, place] = array[row, np.uint64(chosen[place])]
    return result


@kernel
def _select(first_state: Array, first_gaussian: Array, words: Array) -> tuple[Array, Array, Array, Array]:
    """The states and the Gaussians of the silence and the words, and their new `first_gaussian` and `first_state`."""
    new_first_state = np.empty(len(words) + 1, np.int64)
    new_first_state[0] = 1
    for place, word in enumerate(words):
        new_first_state[place + 1] = new_first_state[place] + first_state[word + 1] - first_state[word]
    states, new_first_gaussian = np.zeros(new_first_state[-1], np.int64), np.zeros(new_first_state[-1] + 1, np.int64)
    for place, word in enumerate(words):
        for k in range(first_state[word + 1] - first_state[word]):
            states[new_first_state[place] + k] = first_state[word] + k
    for place, state in enumerate(states):
        new_first_gaussian[place + 1] = new_first_gaussian[place] + first_gaussian[state + 1] - first_gaussian[state]
    gaussians = np.empty(new_first_gaussian[-1], np.int64)
    for place, state in enumerate(states):
        for k in range(first_gaussian[state + 1] - first_gaussian[state]):
            gaussians[new_first_gaussian[place] + k] = first_gaussian[state] + k
    return states, gaussians, new_first_gaussian, new_first_state
