"""A compiled grammar: its word graph, and what each of its sentences means."""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from edlasr.hmm.graph import START, WordGraph, Words
from edlasr.hmm.search import NO_PATH


class Tag(NamedTuple):
    """The slot `name` gets the words between two nodes, or a fixed `value`."""

    name: str
    value: str | None
    first: int
    last: int
    needs_words: bool


@dataclass(frozen=True, eq=False)
class Grammar:
    """`rule_starts` names the public rule that begins at each of some nodes."""

    graph: WordGraph
    rule_starts: Mapping[int, str]
    tags: Sequence[Tag]

    def meaning(self, string: Words, spelt: Sequence[str]) -> tuple[str, dict[str, str]]:
        """The rule and the slots of a sentence, whose words are `spelt` so. A slot that is met again gains words."""
        path = self._path(string)
        rule = next(self.rule_starts[node] for node, _ in path if node in self.rule_starts)
        opened: dict[Tag, int] = {}
        values: dict[str, list[str]] = defaultdict(list)
        for node, place in path:
            if (tag := self._tags_by_node.get(node)) is None:
                continue
            if node == tag.first:
                opened.setdefault(tag, place)
            elif (words := spelt[opened.pop(tag) : place]) or not tag.needs_words:
                values[tag.name] += words if tag.value is None else [tag.value]
        return rule, {name: " ".join(own) for name, own in values.items() if own}

    def _path(self, string: Words) -> list[tuple[int, int]]:
        """The likeliest way to read the string, as nodes and the number of words read so far (Dijkstra's algorithm).

        Of equal ways, it is the one through the earliest parts of the grammar's text.
        """
        came_from: dict[tuple[int, int], tuple[int, int]] = {}
        waiting = [(0, 0.0, START, (START, -1))]
        while True:
            place, cost, node, before = heapq.heappop(waiting)
            if (node, place) in came_from:
                continue
            came_from[node, place] = before
            if place == len(string) and self.graph.final[node] > NO_PATH:
                break
            for target, weight in self._onward.get((node, None), ()):
                heapq.heappush(waiting, (place, cost - weight, target, (node, place)))
            for target, weight in self._onward.get((node, string[place]), ()) if place < len(string) else ():
                heapq.heappush(waiting, (place + 1, cost - weight, target, (node, place)))
        path = [(node, place)]
        while path[-1] != (START, 0):
            path.append(came_from[path[-1]])
        return path[::-1]

    @cached_property
    def _onward(self) -> dict[tuple[int, int | None], list[tuple[int, float]]]:
        """The targets and weights of the arcs from each node, by their word. A null arc has None."""
        onward: dict[tuple[int, int | None], list[tuple[int, float]]] = defaultdict(list)
        for (source, target, word), weight in zip(
            self.graph.arcs.tolist(), self.graph.arc_weights.tolist(), strict=True
        ):
            onward[source, word].append((target, weight))
        for source, target, weight in self.graph.null_arcs:
            onward[source, None].append((target, weight))
        return onward

    @cached_property
    def _tags_by_node(self) -> dict[int, Tag]:
        return {node: tag for tag in self.tags for node in (tag.first, tag.last)}
