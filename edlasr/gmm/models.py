"""The word models of a vocabulary, packed into flat arrays so that all words are scored at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edlasr.arrays import Array, as_float32, offsets
from edlasr.compiled import kernel
from edlasr.hmm.topology import SILENCE, Topology

_GAUSSIAN_ARRAYS = ("means", "variances", "log_weights", "first_gaussian")


@dataclass(frozen=True, eq=False)
class WordModels:
    """A diagonal Gaussian mixture for each state of a `topology`.

    State s owns Gaussians `first_gaussian[s]:first_gaussian[s + 1]`. `means` and `variances` are float32
    (features, gaussians): Gaussians run along rows, which is the direction in which the kernels vectorise.
    """

    means: Array
    variances: Array
    log_weights: Array
    first_gaussian: Array
    topology: Topology

    @cached_property
    def mixture_sizes(self) -> Array:
        return np.diff(self.first_gaussian)

    @cached_property
    def state_of_gaussian(self) -> Array:
        return np.repeat(np.arange(len(self.mixture_sizes)), self.mixture_sizes)

    @property
    def silence_size(self) -> int:
        """The silence's Gaussians come first."""
        return int(self.first_gaussian[SILENCE + 1])

    def gaussians_of(self, words: Sequence[int] | Array) -> Array:
        """Where the Gaussians of `subset(words)` stand in these models."""
        return self._select(words)[1]

    def subset(self, words: Sequence[int] | Array) -> WordModels:
        """The silence and these words, numbered from 0 in the order given."""
        states, gaussians, first_gaussian, first_state = self._select(words)
        means = columns(self.means, gaussians)
        variances = columns(self.variances, gaussians)
        topology = Topology(first_state, self.topology.stay[states])
        return WordModels(means, variances, self.log_weights[gaussians], first_gaussian, topology)

    def extended(self, other: WordModels) -> WordModels:
        """These models, and after them the other's words. The silence is this one's."""
        first = other.silence_size
        own = self.topology
        new = other.topology
        return WordModels(
            means=as_float32(np.hstack([self.means, other.means[:, first:]])),
            variances=as_float32(np.hstack([self.variances, other.variances[:, first:]])),
            log_weights=np.append(self.log_weights, other.log_weights[first:]),
            first_gaussian=offsets(np.append(self.mixture_sizes, other.mixture_sizes[1:])),
            topology=Topology(
                1 + offsets(np.append(own.state_counts, new.state_counts)), np.append(own.stay, new.stay[1:])
            ),
        )

    def with_gaussians(self, means: Array, variances: Array) -> WordModels:
        return WordModels(
            as_float32(means), as_float32(variances), self.log_weights, self.first_gaussian, self.topology
        )

    def to_arrays(self, prefix: str) -> dict[str, Array]:
        arrays = {name: getattr(self, name) for name in _GAUSSIAN_ARRAYS}
        arrays |= {"first_state": self.topology.first_state, "stay": self.topology.stay}
        return {f"{prefix}.{name}": array for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], prefix: str, word_count: int, features: int) -> WordModels:
        topology = Topology(arrays[f"{prefix}.first_state"], arrays[f"{prefix}.stay"])
        models = cls(**{name: arrays[f"{prefix}.{name}"] for name in _GAUSSIAN_ARRAYS}, topology=topology)
        models.check(features)
        if topology.word_count != word_count:
            raise ValueError("the words do not match their models")
        return models

    def check(self, features: int) -> None:
        """The kernels trust these shapes and indices."""
        stay = self.topology.stay
        first_state = self.topology.first_state
        first_gaussian = self.first_gaussian
        states, gaussians = len(stay), len(self.log_weights)
        numbers = (self.means, self.variances, self.log_weights, stay)
        ranges = (first_gaussian, first_state)
        consistent = (
            [one.shape for one in numbers] == [(features, gaussians)] * 2 + [(gaussians,), (states,)]
            and all(one.dtype == np.float32 and np.isfinite(one).all() for one in numbers)
            and all(one.dtype == np.int64 and one.ndim == 1 and (np.diff(one) > 0).all() for one in ranges)
            and (len(first_gaussian), first_gaussian[0], first_gaussian[-1]) == (states + 1, 0, gaussians)
            and (first_state[0], first_state[-1]) == (1, states)
            and self.variances.min() > 0
            and 0 < stay.min() <= stay.max() < 1
        )
        if not consistent:
            raise ValueError("the word models are inconsistent")

    def _select(self, words: Sequence[int] | Array) -> tuple[Array, Array, Array, Array]:
        return _select(self.topology.first_state, self.first_gaussian, np.asarray(words, np.int64))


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
    states = np.zeros(new_first_state[-1], np.int64)
    new_first_gaussian = np.zeros(new_first_state[-1] + 1, np.int64)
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
