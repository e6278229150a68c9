"""The kernels of the search: the Viterbi recursion through a word graph, and tracing paths back."""

from typing import NamedTuple

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import LOG_ZERO, ONE, ZERO, fast_log, kernel
from edlasr.hmm.graph import START
from edlasr.hmm.topology import SILENCE

PAUSED = -1  # in `came_by`; a word arc is its own number, and a null arc from node n is FROM_NULL - n
FROM_NULL = -2


class Trellis(NamedTuple):
    """What the recursion leaves. Each word arc has its own copy of its word's states, from `first_copy[arc]`.

    `advanced` is (frames, copies): whether the best path into a copy came from the state before it.
    `exits` is (frames, arcs): the score of leaving the arc after that frame. `came_by` is (frames + 1, nodes): how
    the best path reached each node before that frame. `node_scores` holds those paths' scores after the last frame.
    """

    first_copy: Array
    advanced: Array
    exits: Array
    came_by: Array
    node_scores: Array


@kernel
def forward(
    scores: Array,
    first_state: Array,
    stay: Array,
    arcs: Array,
    arc_weights: Array,
    first_null: Array,
    null_targets: Array,
    null_weights: Array,
) -> tuple[Array, Array, Array, Array, Array]:
    """The fields of a `Trellis`, for `scores` of (frames, states). With b the score of a state less that of silence:

        δt(s) = max(δt-1(s) + log stay(s), δt-1(s - 1) + log(1 - stay(s - 1))) + bt(s)      within a word
        δt(s) = max(δt-1(s) + log stay(s), Nt-1(source) + weight) + bt(s)                   in its first state
        Nt(n) = max(Nt-1(n), δt(last) + log(1 - stay(last)) over the arcs into n)           and then null arcs

    Silence thus adds nothing, and a node's score N never falls. All states of all arcs advance in one vector loop.
    """
    frames, nodes = len(scores), len(first_null) - 1
    first_copy = np.zeros(len(arcs) + 1, np.int64)
    in_order = True  # whether the copies are just the states, so that their scores need no gathering
    for arc in range(len(arcs)):
        word = arcs[arc, 2]
        in_order &= word == arc
        first_copy[arc + 1] = first_copy[arc] + first_state[word + 1] - first_state[word]
    copies = first_copy[-1]
    state_of, log_leave = np.empty(copies, np.uint32), np.empty(len(arcs), np.float32)
    log_stay, log_arrive = np.empty(copies, np.float32), np.empty(copies, np.float32)
    for arc in range(len(arcs)):
        for copy in range(first_copy[arc], first_copy[arc + 1]):
            state = first_state[arcs[arc, 2]] + copy - first_copy[arc]
            state_of[copy], log_stay[copy], log_arrive[copy] = state, stay[state], ONE - stay[state - 1]
        log_leave[arc] = fast_log(ONE - stay[first_state[arcs[arc, 2] + 1] - 1])
    for copy in range(copies):
        log_stay[copy], log_arrive[copy] = fast_log(log_stay[copy]), fast_log(log_arrive[copy])
    for arc in range(len(arcs)):
        log_arrive[first_copy[arc]] = LOG_ZERO

    advanced, exits = np.empty((frames, copies), np.bool_), np.empty((frames, len(arcs)), np.float32)
    came_by, node_scores = np.full((frames + 1, nodes), PAUSED, np.int32), np.full(nodes, LOG_ZERO)
    before, now = np.full(copies + 1, LOG_ZERO), np.full(copies + 1, LOG_ZERO)  # copy c is at c + 1
    entry, gathered = np.full(copies, LOG_ZERO), np.empty(copies, np.float32)
    improved, is_waiting = np.empty(nodes, np.int64), np.zeros(nodes, np.bool_)  # a stack of nodes to pass on from
    node_scores[START], improved[0], waiting = ZERO, START, 1
    for t in range(frames + 1):
        while waiting:
            waiting -= 1
            node = improved[waiting]
            is_waiting[node] = False
            for null in range(first_null[node], first_null[node + 1]):
                target, score = null_targets[null], node_scores[node] + null_weights[null]
                if score > node_scores[target]:
                    node_scores[target], came_by[t, target] = score, FROM_NULL - node
                    if not is_waiting[target] and first_null[target + 1] > first_null[target]:
                        improved[waiting], is_waiting[target] = target, True
                        waiting += 1
        if t == frames:
            break
        for arc in range(len(arcs)):
            entry[np.uint64(first_copy[arc])] = node_scores[np.uint64(arcs[arc, 0])] + arc_weights[arc]
        frame, silence = scores[t], scores[t, SILENCE]
        if not in_order:
            for copy in range(copies):
                gathered[copy] = frame[state_of[copy]]
        own, flags = frame[1:] if in_order else gathered, advanced[t]
        for copy in range(copies):
            stayed, arrived = before[copy + 1] + log_stay[copy], max(before[copy] + log_arrive[copy], entry[copy])
            flags[copy] = arrived > stayed
            now[copy + 1] = max(stayed, arrived) + (own[copy] - silence)
        for arc in range(len(arcs)):
            end, score = np.uint64(arcs[arc, 1]), now[np.uint64(first_copy[arc + 1])] + log_leave[arc]
            exits[t, arc] = score
            if score > node_scores[end]:
                node_scores[end], came_by[t + 1, end] = score, arc
                if len(null_targets) and not is_waiting[end]:
                    improved[waiting], is_waiting[end] = end, True
                    waiting += 1
        before, now = now, before
    return first_copy, advanced, exits, came_by, node_scores


@kernel
def trace(
    first_copy: Array, advanced: Array, came_by: Array, arcs: Array, first_state: Array, node: int, end: int, arc: int
) -> tuple[Array, Array]:
    """The best path that reaches `node` before frame `end`; by the word `arc`, unless that is negative.

    Returns the state of each frame up to `end`, and a row for each word: its arc, first frame and end frame.
    """
    states, spans, count, t = np.zeros(end, np.int64), np.empty((end + 1, 3), np.int64), 0, end
    step = arc if arc >= 0 else came_by[t, node]
    while t > 0 or step != PAUSED:
        if step == PAUSED:
            t -= 1
        elif step < PAUSED:
            node = FROM_NULL - step
        else:
            spans[end - count, 0], spans[end - count, 2] = step, t
            first, position = first_copy[step], first_copy[step + 1] - first_copy[step] - 1
            while position >= 0 and t > 0:
                t -= 1
                states[t] = first_state[arcs[step, 2]] + position
                position -= advanced[t, first + position]
            spans[end - count, 1], node = t, arcs[step, 0]
            count += 1
        step = came_by[t, node]
    return states, spans[end + 1 - count :].copy()


@kernel
def sidetracks(
    exits: Array,
    spans: Array,
    arcs: Array,
    first_null: Array,
    null_targets: Array,
    null_weights: Array,
    final: Array,
) -> tuple[Array, Array]:
    """Other ways to reach each word of the best path, and its end, as in the tree-trellis search of Soong and Huang.

    For the junction before word k, at node n and frame t, the best path that arrives there by arc a has the score

        max over u ≤ t of exits(u, a), plus the best null path from the target of a to n.

    Returns, as (junctions, arcs + 1), how far each is behind the best path, and its end frame u. The last column is
    the path with no word at all before the junction.
    """
    losses = np.empty((len(spans) + 1, len(arcs) + 1), np.float32)
    ends, peaks = np.zeros(losses.shape, np.int64), np.full(len(arcs), LOG_ZERO)
    peak_ends, t = np.zeros(len(arcs), np.int64), 0
    for junction in range(len(spans) + 1):
        onward = final.copy()  # the best null path from each node to the junction
        if junction < len(spans):
            onward[:] = LOG_ZERO
            onward[arcs[spans[junction, 0], 0]] = ZERO
        changed = True
        while changed:
            changed = False
            for node in range(len(final) - 1, -1, -1):
                for null in range(first_null[node], first_null[node + 1]):
                    if null_weights[null] + onward[null_targets[null]] > onward[node]:
                        onward[node], changed = null_weights[null] + onward[null_targets[null]], True
        while t < (spans[junction, 1] if junction < len(spans) else len(exits)):
            for arc in range(len(arcs)):
                if exits[t, arc] > peaks[arc]:
                    peaks[arc], peak_ends[arc] = exits[t, arc], t + 1
            t += 1
        row = losses[junction]
        best = row[-1] = onward[START]
        for arc in range(len(arcs)):
            row[arc], ends[junction, arc] = peaks[arc] + onward[arcs[arc, 1]], peak_ends[arc]
            best = max(best, row[arc])
        for arc in range(len(row)):
            row[arc] = best - row[arc]
    return losses, ends
