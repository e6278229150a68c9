"""The states of each word, and their transitions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edlasr.arrays import Array, offsets

SILENCE = 0


@dataclass(frozen=True, eq=False)
class Topology:
    """A left-to-right chain of states for each word, with no skips. State 0 is the silence that all words share.

    Word w owns states `first_state[w]:first_state[w + 1]`. `stay` is each state's self-loop probability, as float32;
    the rest goes to the next state. The length of a silence is free.
    """

    first_state: Array
    stay: Array

    @property
    def word_count(self) -> int:
        return len(self.first_state) - 1

    @cached_property
    def state_counts(self) -> Array:
        """The number of states of each word. It is also the fewest frames that the word can take."""
        return np.diff(self.first_state)

    @cached_property
    def expected_frames(self) -> Array:
        """The mean duration of each word, in frames."""
        return np.add.reduceat(1 / (1 - self.stay), self.first_state[:-1])

    def ample_frames(self, words: Sequence[int] = ()) -> int:
        """Enough for these words, and for any one word."""
        return max(int(self.state_counts.max()), self.min_frames(words))

    def min_frames(self, words: Sequence[int]) -> int:
        """The fewest frames in which these words can be said."""
        return int(self.state_counts[list(words)].sum())

    def states_of(self, word: int) -> Array:
        return np.arange(self.first_state[word], self.first_state[word + 1])

    def states_of_subset(self, words: Sequence[int]) -> Array:
        """The silence, and then the states of each of these words."""
        return np.concatenate([[SILENCE], *map(self.states_of, words)])

    def subset(self, words: Sequence[int]) -> Topology:
        """The silence and these words, numbered from 0 in the order given."""
        return Topology(1 + offsets(self.state_counts[list(words)]), self.stay[self.states_of_subset(words)])
