"""Following a grammar across pauses, for open listening."""

from collections.abc import Iterator
from typing import Generic, TypeVar

import numpy as np

from edlasr.arrays import Array
from edlasr.hmm.graph import START, WordGraph
from edlasr.hmm.search import NO_PATH

T = TypeVar("T")

UNFINISHED_PENALTY = 30.0  # for a stretch of speech that stops inside a sentence
MAX_PAUSE_SECONDS = 2.0  # within a sentence


class Sentences(Generic[T]):
    """Any number of a grammar's sentences, each of which may run over several stretches of speech.

    A word is held back until the sentence that it is in is complete.
    """

    def __init__(self, grammar: WordGraph) -> None:
        self.grammar = grammar
        self._opening = self._reached(grammar.weights_after(()))
        self._nodes, self._end = self._opening, -np.inf  # where the words so far lead, and when they ended
        self._held: list[T] = []
        self._graphs: dict[bytes, WordGraph] = {}

    def graph(self, time: float) -> WordGraph:
        """For a stretch that begins at this time: it may go on with the sentence, or begin another."""
        if time - self._end > MAX_PAUSE_SECONDS:
            self.abandon()
        key = self._nodes.tobytes()
        if key not in self._graphs:
            self._graphs = dict(list(self._graphs.items())[-8:]) | {key: self._build()}
        return self._graphs[key]

    def abandon(self) -> None:
        self._nodes, self._held = self._opening, []

    def add(self, word: int, item: T, end: float) -> Iterator[T]:
        """Take the next word, and yield the items of any sentence that is then complete."""
        nodes = self._after(self._nodes, word)
        if not nodes.any():
            self.abandon()
            nodes = self._after(self._opening, word)
        if not nodes.any():
            return
        self._nodes, self._end = nodes, end
        self._held.append(item)
        if (self.grammar.final[nodes] > NO_PATH).any():
            complete, self._held, self._nodes = self._held, [], nodes | self._opening
            yield from complete

    def _after(self, nodes: Array, word: int) -> Array:
        return self._reached(self.grammar.weights_after((word,), nodes))

    @staticmethod
    def _reached(weights: Array) -> Array:
        return weights > NO_PATH

    def _build(self) -> WordGraph:
        """The grammar with its nodes moved up by one, behind a new start, and with a way back from each ending."""
        grammar, first = self.grammar, START + 1
        arcs = [
            (source + 1, target + 1, word, weight)
            for (source, target, word), weight in zip(grammar.arcs.tolist(), grammar.arc_weights, strict=True)
        ]
        endings = np.flatnonzero(grammar.final > NO_PATH)
        nulls = [(source + 1, target + 1, weight) for source, target, weight in grammar.null_arcs]
        nulls += [(int(node) + 1, first, float(grammar.final[node])) for node in endings]
        nulls += [
            (START, first, 0.0),
            *((START, int(n) + 1, 0.0) for n in np.flatnonzero(self._nodes & ~self._opening)),
        ]
        final = dict.fromkeys(range(len(grammar.final) + 1), -UNFINISHED_PENALTY) | {START: 0.0, first: 0.0}
        return WordGraph.build(len(grammar.final) + 1, arcs, nulls, final)
