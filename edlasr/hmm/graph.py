"""Word graphs: which strings of words may be said, and how probable each is.

One word between silences, a transcript, a bigram, a grammar and open listening are all graphs of this one kind.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from edlasr.arrays import Array, as_float32, offsets
from edlasr.compiled import LOG_ZERO, kernel

Words = tuple[int, ...]
WordArc = tuple[int, int, int, float]  # source, target, word, log weight
NullArc = tuple[int, int, float]  # source, target, log weight

START = 0


@dataclass(frozen=True, eq=False)
class WordGraph:
    """A weighted finite-state acceptor over words. A path leaves node 0, and may pause in silence at any node.

    `arcs` is (arcs, 3): source node, target node and word. Null arcs take no time; those from node n are
    `first_null[n]:first_null[n + 1]`, and none has a positive weight. `final` is each node's weight for ending there,
    or LOG_ZERO. Weights are scaled log probabilities, which add to the acoustic log-likelihood.

    A graph that is just a list of `strings` has a final node for each, and those are its last nodes.
    """

    arcs: Array
    arc_weights: Array
    first_null: Array
    null_targets: Array
    null_weights: Array
    final: Array
    strings: tuple[Words, ...] | None = None

    @classmethod
    def build(
        cls, nodes: int, word_arcs: Sequence[WordArc], null_arcs: Iterable[NullArc], final: dict[int, float]
    ) -> WordGraph:
        words = np.array(word_arcs, float).reshape(-1, 4)
        nulls = np.array(sorted(null_arcs), float).reshape(-1, 3)
        final_weights = np.full(nodes, LOG_ZERO)
        final_weights[list(final)] = list(final.values())
        return cls(
            arcs=words[:, :3].astype(np.int64),
            arc_weights=as_float32(words[:, 3]),
            first_null=offsets(np.bincount(nulls[:, 0].astype(int), minlength=nodes)),
            null_targets=nulls[:, 1].astype(np.int64),
            null_weights=as_float32(nulls[:, 2]),
            final=final_weights,
        )

    @property
    def null_arcs(self) -> list[NullArc]:
        sources = np.repeat(np.arange(len(self.final)), np.diff(self.first_null))
        return list(zip(sources.tolist(), self.null_targets.tolist(), self.null_weights.tolist(), strict=True))

    @cached_property
    def is_one_word(self) -> bool:
        return self.strings is not None and all(len(string) == 1 for string in self.strings)

    def lists_few_of(self, word_count: int) -> bool:
        """Whether it is a list that leaves most of this many words out, so that only its own need be scored."""
        return self.strings is not None and 2 * len(self.arcs) < word_count

    def weight_of(self, string: Words) -> float:
        """The graph's weight for the string: about LOG_ZERO if it does not accept it."""
        if self.strings is not None:
            return float(self.final[self._final_nodes[string]]) if string in self._final_nodes else float(LOG_ZERO)
        return float((self.weights_after(string) + self.final).max())

    def weights_after(self, string: Words) -> Array:
        """For each node, the weight of the best path that reads the string and stops there."""
        weights = np.full(len(self.final), LOG_ZERO)
        weights[START] = 0
        return self.advanced(weights, string)

    def advanced(self, weights: Array, string: Words) -> Array:
        """Likewise, for paths that have reached the nodes with these weights already."""
        nulls = self.first_null, self.null_targets, self.null_weights
        return _read(np.array(string, np.int64), weights.copy(), self.arcs, self.arc_weights, *nulls)

    def listing(self, strings: Sequence[Words]) -> WordGraph:
        """A list of just these strings, with the weights that they have here."""
        return self._weighted(list_of(tuple(strings)), strings)

    def select(self, strings: Sequence[Words]) -> tuple[Words, WordGraph]:
        """The words of these strings, and their `listing` with each word numbered by its place among those."""
        words = vocabulary_of(strings)
        return words, self._weighted(list_of(renumbered(strings, words)), strings)

    def _weighted(self, graph: WordGraph, strings: Sequence[Words]) -> WordGraph:
        weights = [self.weight_of(string) for string in strings]
        if not any(weights):
            return graph
        return replace(graph, final=np.concatenate([graph.final[: -len(strings)], as_float32(weights)]))

    def narrowed(self, strings: Sequence[Words]) -> tuple[Words, WordGraph]:
        """As `select`, but the graph also keeps all else that it can say with the words of the strings."""
        if self.strings is not None:
            return self.select(strings)
        words = vocabulary_of(strings)
        places = np.full(self.arcs[:, 2].max() + 1, -1)
        places[list(words)] = np.arange(len(words))
        kept = places[self.arcs[:, 2]] >= 0
        arcs = self.arcs[kept]
        arcs[:, 2] = places[arcs[:, 2]]
        return words, replace(self, arcs=arcs, arc_weights=self.arc_weights[kept])

    @cached_property
    def _final_nodes(self) -> dict[Words, int]:
        strings = self.strings or ()
        return {string: node for node, string in enumerate(strings, len(self.final) - len(strings))}


def vocabulary_of(strings: Iterable[Words]) -> Words:
    """Each word once, in the order of first use."""
    return tuple(dict.fromkeys(word for string in strings for word in string))


def renumbered(strings: Iterable[Words], words: Words) -> tuple[Words, ...]:
    """The strings with each word replaced by its place in `words`."""
    places = {word: place for place, word in enumerate(words)}
    return tuple(tuple(places[word] for word in string) for string in strings)


@lru_cache(maxsize=256)
def list_of(strings: tuple[Words, ...]) -> WordGraph:
    """These strings and no others, all with weight 0. With one string, it is a transcript to align."""
    prefixes: dict[tuple[int, int], int] = {}  # the node after each node and word: strings share their beginnings
    last_steps = []
    for string in strings:
        node = START
        for word in string[:-1]:
            node = prefixes.setdefault((node, word), len(prefixes) + 1)
        last_steps.append((node, string[-1:]))
    word_arcs = [(source, target, word, 0.0) for (source, word), target in prefixes.items()]
    ends = list(enumerate(last_steps, len(prefixes) + 1))
    word_arcs += [(source, end, last[0], 0.0) for end, (source, last) in ends if last]
    null_arcs = [(source, end, 0.0) for end, (source, last) in ends if not last]
    graph = WordGraph.build(1 + len(prefixes) + len(strings), word_arcs, null_arcs, {end: 0.0 for end, _ in ends})
    return replace(graph, strings=strings)


def one_word_of(word_count: int) -> WordGraph:
    return list_of(tuple((word,) for word in range(word_count)))


@lru_cache(maxsize=16)
def word_loop(word_count: int, word_penalty: float) -> WordGraph:
    """Any number of any words, or none."""
    return WordGraph.build(1, [(START, START, word, -word_penalty) for word in range(word_count)], [], {START: 0.0})


@kernel
def _read(
    string: Array,
    weights: Array,
    arcs: Array,
    arc_weights: Array,
    first_null: Array,
    null_targets: Array,
    null_weights: Array,
) -> Array:
    """w'(target) = max of w(source) + weight over the arcs of each word in turn, with null arcs followed between."""
    nodes = len(weights)
    for position in range(len(string) + 1):
        changed = True
        while changed:  # follow the null arcs
            changed = False
            for node in range(nodes):
                if weights[node] <= LOG_ZERO:
                    continue
                for null in range(first_null[node], first_null[node + 1]):
                    if weights[node] + null_weights[null] > weights[null_targets[null]]:
                        weights[null_targets[null]] = weights[node] + null_weights[null]
                        changed = True
        if position < len(string):
            before = weights
            weights = np.full(nodes, LOG_ZERO)
            for arc in range(len(arcs)):
                if arcs[arc, 2] == string[position]:
                    weights[arcs[arc, 1]] = max(weights[arcs[arc, 1]], before[arcs[arc, 0]] + arc_weights[arc])
    return weights
