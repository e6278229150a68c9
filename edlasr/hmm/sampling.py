"""Drawing strings from a word graph, so that between them they use all of it."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator

import numpy as np

from edlasr.hmm.graph import START, WordGraph, Words
from edlasr.hmm.search import NO_PATH

LOOPING_STEPS = 3  # a walk that has met a node this often takes the shortest way out
NO_WORD, EXIT = -1, -1


def covering_strings(graph: WordGraph, rng: np.random.Generator) -> Iterator[Words]:
    """Endless random walks, which favour the arcs that have been taken least. Weights are ignored."""
    arcs = _all_arcs(graph)
    distance = _distances_to(EXIT, arcs)
    leaving = defaultdict(list)
    for number, (source, target, _) in enumerate(arcs):
        if target in distance:
            leaving[source].append(number)
    taken = np.zeros(len(arcs))
    while True:
        node = START
        words = []
        visits = Counter[int]()
        while node != EXIT:
            visits[node] += 1
            choices = leaving[node]
            if visits[node] > LOOPING_STEPS:
                choices = [one for one in choices if distance[arcs[one][1]] < distance[node]]
            chances = 0.25 ** (taken[choices] - taken[choices].min())
            chosen = rng.choice(choices, p=chances / chances.sum())
            taken[chosen] += 1
            _, node, word = arcs[chosen]
            if word != NO_WORD:
                words.append(word)
        if words:
            yield tuple(words)


def sayable_words(graph: WordGraph) -> set[int]:
    """The words on some path from the start to an end."""
    arcs = _all_arcs(graph)
    before_end = _distances_to(EXIT, arcs)
    after_start = _distances_to(START, [[target, source, word] for source, target, word in arcs])
    return {word for source, target, word in graph.arcs.tolist() if source in after_start and target in before_end}


def _all_arcs(graph: WordGraph) -> list[list[int]]:
    """Each as its source, its target and its word. Final nodes lead to EXIT."""
    nulls = [[source, target, NO_WORD] for source, target, _ in graph.null_arcs]
    exits = [[node, EXIT, NO_WORD] for node in np.flatnonzero(graph.final > NO_PATH).tolist()]
    return [*graph.arcs.tolist(), *nulls, *exits]


def _distances_to(goal: int, arcs: list[list[int]]) -> dict[int, int]:
    """The number of arcs to the goal, from each node that leads there."""
    sources = defaultdict(list)
    for source, target, _ in arcs:
        sources[target].append(source)
    distance = {goal: 0}
    waiting = deque([goal])
    while waiting:
        node = waiting.popleft()
        for source in sources[node]:
            if source not in distance:
                distance[source] = distance[node] + 1
                waiting.append(source)
    return distance
