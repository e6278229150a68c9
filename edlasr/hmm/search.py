"""The one search: the best strings of a word graph for a matrix of state scores."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edlasr.arrays import Array, as_float32
from edlasr.compiled import LOG_ZERO
from edlasr.hmm.graph import START, WordGraph, Words
from edlasr.hmm.topology import SILENCE, Topology
from edlasr.hmm.viterbi import Trellis, forward, sidetracks, trace

NO_PATH = float(LOG_ZERO) / 2  # a string that scores under this does not fit in the frames
TRIES_PER_STRING = 4  # different paths may spell the same string
MAX_PEAKS = 10_000_000  # frames times arcs, at 8 bytes each; a larger search finds its competitors in a second pass
NO_MARKS = np.zeros(0, np.int64)


class Path(NamedTuple):
    """`states` has the state of each frame. `spans` is (words, 2): each word's first frame and end frame."""

    states: Array
    spans: Array


@dataclass(frozen=True, eq=False)
class Search:
    """Some `strings` of the graph, with the `scores` of their best paths, which include the graph's weights.

    For a list of strings these are all of them, in the list's order. For any other graph they are the best string and
    its nearest competitors, best first. `silence_score` is the log-likelihood of there being no word.

    A list keeps its trellis in `paths`, and traces on demand. Any other graph keeps just the paths of its strings.
    """

    graph: WordGraph
    topology: Topology
    frames: int
    strings: Sequence[Words]
    scores: Array
    silence_score: float
    paths: Trellis | list[Path]

    def path(self, index: int | np.integer) -> Path:
        """The best path of `strings[index]`."""
        if not isinstance(self.paths, Trellis):
            return self.paths[int(index)]
        node = len(self.graph.final) - len(self.strings) + int(index)
        states, spans = _trace(self.graph, self.topology, self.paths, node, self.frames)
        return Path(states, spans[:, 1:])


def search(graph: WordGraph, topology: Topology, state_scores: Array, nbest: int = 1, beam: float = np.inf) -> Search:
    """`state_scores` is float32 (frames, states).

    In a graph that is no list, up to `nbest` strings are found for each word of the best one, within `beam` of it.
    """
    frames = len(state_scores)
    silence = state_scores[:, SILENCE].sum()
    if graph.strings is not None:
        trellis = _forward(graph, topology, state_scores, NO_MARKS)
        scores = (trellis.node_scores + graph.final)[-len(graph.strings) :] + silence
        return Search(graph, topology, frames, graph.strings, scores, float(silence), trellis)

    # Competitors need the peaks at the best path's junctions, which are known only afterwards.
    one_pass = nbest > 1 and frames * len(graph.arcs) <= MAX_PEAKS
    marks = np.arange(frames + 1) if one_pass else NO_MARKS
    trellis = _forward(graph, topology, state_scores, marks)
    totals = trellis.node_scores + graph.final
    states, spans = _trace(graph, topology, trellis, int(totals.argmax()), frames)
    found = {_spell(graph, spans): (0.0, Path(states, spans[:, 1:]))}
    if nbest > 1:
        junctions = np.concatenate([spans[:, 1], [frames]])
        if not one_pass:
            del trellis  # so that there are never two in memory
            marks = np.unique(junctions)
            trellis = _forward(graph, topology, state_scores, marks)
        _add_competitors(found, graph, topology, trellis, marks.searchsorted(junctions), states, spans, nbest, beam)
    losses, paths = zip(*found.values(), strict=True)
    scores = totals.max() + silence - as_float32(losses)
    return Search(graph, topology, frames, list(found), scores, float(silence), list(paths))


def _forward(graph: WordGraph, topology: Topology, state_scores: Array, marks: Array) -> Trellis:
    nodes = len(graph.final)
    code_type = np.uint16 if len(graph.arcs) + nodes < 1 << 16 else np.uint32
    came_by: Array = np.zeros((len(state_scores) + 1, nodes), code_type)
    arcs = graph.arcs, graph.arc_weights, graph.first_null, graph.null_targets, graph.null_weights
    return Trellis(came_by, *forward(state_scores, topology.first_state, topology.stay, *arcs, marks, came_by))


def _add_competitors(
    found: dict[Words, tuple[float, Path]],
    graph: WordGraph,
    topology: Topology,
    trellis: Trellis,
    rows: Array,
    best_states: Array,
    best_spans: Array,
    nbest: int,
    beam: float,
) -> None:
    """Add the nearest strings to `found`, each with how far it is behind the best, and its path.

    A competitor joins the best path at one of its junctions, and has its own best way there. `rows` has each
    junction's row in the trellis's peaks.
    """
    wanted = nbest * max(len(best_spans), 1)
    nulls = graph.first_null, graph.null_targets, graph.null_weights
    losses = sidetracks(trellis.peaks, rows, best_spans, graph.arcs, *nulls, graph.final)
    losses[np.arange(1, len(losses)), best_spans[:, 0]] = np.inf  # the best path's own
    within = np.flatnonzero(losses <= min(beam, -NO_PATH))
    for place in within[losses.ravel()[within].argsort(kind="stable")][: TRIES_PER_STRING * wanted].tolist():
        junction, arc = divmod(place, losses.shape[1])
        states = best_states.copy()
        spans = best_spans[junction:]
        states[: spans[0, 1] if len(spans) else None] = SILENCE
        if arc < len(graph.arcs):
            end = int(trellis.peak_ends[rows[junction], arc])
            states[:end], opening = _trace(graph, topology, trellis, int(graph.arcs[arc, 1]), end, arc)
            spans = np.concatenate([opening, spans])
        found.setdefault(_spell(graph, spans), (float(losses[junction, arc]), Path(states, spans[:, 1:])))
        if len(found) == wanted:
            break


def _trace(
    graph: WordGraph, topology: Topology, trellis: Trellis, node: int, end: int, arc: int = -1
) -> tuple[Array, Array]:
    return trace(
        trellis.first_copy, trellis.advanced, trellis.came_by, graph.arcs, topology.first_state, node, end, arc
    )


def _spell(graph: WordGraph, spans: Array) -> Words:
    return tuple(graph.arcs[spans[:, 0], 2].tolist())


def leaders(scores: Array, count: int, beam: float) -> Array:
    """The places of up to `count` scores within `beam` of the best, best first."""
    best = (-scores).argsort(kind="stable")[:count]
    return best[scores[best] >= scores[best[0]] - beam]


def merged_scores(rough: Array, chosen: Array, fine: Array) -> Array:
    """Scores for all strings: the `fine` ones, and under them the others, as far behind as they were."""
    merged = np.minimum(rough + (fine.max() - rough.max()), fine.min() - 1)
    merged[chosen] = fine
    return merged


def stretch(frames: Array, count: int) -> Array:
    """Repeat frames evenly until there are `count` of them, so that quick speech can still pass every state."""
    return frames if len(frames) >= count else frames[np.arange(count) * len(frames) // count]


def frames_needed(graph: WordGraph, topology: Topology) -> int:
    """Enough for every string of a list. For another graph, enough for its shortest string and for any one word."""
    counts = topology.state_counts.tolist()
    if graph.strings is not None:
        return max(sum(counts[word] for word in string) for string in graph.strings)
    onward: dict[int, list[tuple[int, int]]] = {}
    for source, target, word in graph.arcs.tolist():
        onward.setdefault(source, []).append((target, counts[word]))
    for source, target, _ in graph.null_arcs:
        onward.setdefault(source, []).append((target, 0))
    waiting = [(0, START)]  # Dijkstra's algorithm
    while True:
        frames, node = heapq.heappop(waiting)
        if graph.final[node] > NO_PATH:
            return max(frames, *counts)
        for target, length in onward.pop(node, ()):
            heapq.heappush(waiting, (frames + length, target))
