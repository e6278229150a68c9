"""Following a grammar across pauses, for open listening."""

import numpy as np

from edlasr.arrays import Array
from edlasr.hmm.graph import START, WordGraph
from edlasr.hmm.search import NO_PATH

UNFINISHED_PENALTY = 30.0  # for speech that stops inside a sentence
BACKGROUND_PENALTY = 100.0  # for each burst of other speech or sound
MAX_PAUSE_SECONDS = 2.0  # within a sentence
GRAPHS_KEPT = 16


class ListeningGraphs:
    """Graphs for any number of a grammar's sentences, with the word `background` allowed between them."""

    def __init__(self, grammar: WordGraph, background: int) -> None:
        self.grammar, self.background = grammar, background
        self.opening = self.after(START, None)
        self._graphs: dict[bytes, WordGraph] = {}

    def after(self, nodes: Array | int, word: int | None) -> Array:
        """Which of the grammar's nodes the word leads to from these."""
        return self.grammar.weights_after(() if word is None else (word,), nodes) > NO_PATH

    def resuming(self, nodes: Array) -> WordGraph:
        """The graph in which a sentence may also go on from these nodes."""
        key = nodes.tobytes()
        if key not in self._graphs:
            self._graphs = dict(list(self._graphs.items())[-GRAPHS_KEPT:]) | {key: self._build(nodes)}
        return self._graphs[key]

    def _build(self, nodes: Array) -> WordGraph:
        """The grammar's nodes move up by one, behind a new start. A sentence may break off, at a cost."""
        grammar, first, count = self.grammar, START + 1, len(self.grammar.final) + 1
        arcs = [
            (source + 1, target + 1, word, weight)
            for (source, target, word), weight in zip(grammar.arcs.tolist(), grammar.arc_weights, strict=True)
        ]
        arcs.append((first, first, self.background, -BACKGROUND_PENALTY))
        endings = np.maximum(grammar.final, -UNFINISHED_PENALTY)
        nulls = [(source + 1, target + 1, weight) for source, target, weight in grammar.null_arcs]
        nulls += [
            (node + 1, first, endings[node])
            for node in np.unique([*grammar.arcs[:, 1], *np.flatnonzero(grammar.final > NO_PATH)]).tolist()
        ]
        nulls += [
            (START, first, 0.0),
            *((START, node + 1, 0.0) for node in np.flatnonzero(nodes & ~self.opening).tolist()),
        ]
        return WordGraph.build(count, arcs, nulls, {first: 0.0})


class Sentences[T]:
    """Holds words back until the sentence that they are in is complete. It may run over several stretches of speech."""

    def __init__(self, graphs: ListeningGraphs) -> None:
        self.graphs = graphs
        self._nodes, self._end = graphs.opening, -np.inf  # where the words so far lead, and when they ended
        self._held: list[T] = []

    def graph(self, time: float) -> WordGraph:
        """For a stretch that begins at this time."""
        if time - self._end > MAX_PAUSE_SECONDS:
            self._nodes, self._held = self.graphs.opening, []
        return self.graphs.resuming(self._nodes)

    def add(self, word: int, item: T, end: float, following: int | None = None) -> list[T]:
        """Take the next word. If it completes a sentence, return the items that were held back, and its own.

        A sentence is not complete if the word `following` it at once continues it, and could not begin another.
        """
        graphs = self.graphs
        nodes = graphs.after(self._nodes, word)
        if not nodes.any():
            nodes, self._held = graphs.after(graphs.opening, word), []
        if not nodes.any():
            self._nodes = graphs.opening
            return []
        self._nodes, self._end, held = nodes, end, [*self._held, item]
        if (graphs.grammar.final[nodes] > NO_PATH).any() and not self._is_continued(nodes, following):
            self._nodes, self._held = nodes | graphs.opening, []
            return held
        self._held = held
        return []

    def reject(self) -> None:
        """The last sentence was not given, so nothing may continue it."""
        self._nodes = self.graphs.opening

    def _is_continued(self, nodes: Array, word: int | None) -> bool:
        graphs = self.graphs
        if word is None:
            return False
        return bool(graphs.after(nodes, word).any() and not graphs.after(graphs.opening, word).any())
