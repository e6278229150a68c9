"""The kernels of the search: the Viterbi recursion through a word graph, and tracing paths back."""

from typing import NamedTuple

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import LOG_ZERO, ONE, ZERO, fast_log, kernel
from edlasr.hmm.graph import START
from edlasr.hmm.topology import SILENCE

# In `came_by`, word arc a is FROM_WORD + a, and a null arc from node n is FROM_WORD + (number of word arcs) + n.
PAUSED = 0
FROM_WORD = 1


class Trellis(NamedTuple):
    """What the recursion leaves. Each word arc has its own copy of its word's states, from `first_copy[arc]`.

    `advanced` is (frames / 8, copies). Bit t % 8 of row t // 8 says whether the best path into a copy at frame t came
    from the state before it. `came_by` is (frames + 1, nodes): how the best path reached each node before that frame.
    `node_scores` holds those paths' scores after the last frame.

    `peaks` is (marks, arcs): the best score of leaving the arc at any time before each marked frame. `peak_ends` has
    the end frames of those paths.
    """

    came_by: Array
    first_copy: Array
    advanced: Array
    peaks: Array
    peak_ends: Array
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
    marks: Array,
    came_by: Array,
) -> tuple[Array, Array, Array, Array, Array]:
    """Fill in `came_by`, which is given as zeros, and return the other fields of a `Trellis`.

    `scores` is (frames, states), and the frames in `marks` rise. With b the score of a state less that of silence:

        δt(s) = max(δt-1(s) + log stay(s), δt-1(s - 1) + log(1 - stay(s - 1))) + bt(s)      within a word
        δt(s) = max(δt-1(s) + log stay(s), Nt-1(source) + weight) + bt(s)                   in its first state
        Nt(n) = max(Nt-1(n), δt(last) + log(1 - stay(last)) over the arcs into n)           and then null arcs

    Silence thus adds nothing, and a node's score N never falls. All states of all arcs advance in one vector loop.
    """
    frames = len(scores)
    nodes = len(first_null) - 1
    first_copy = np.zeros(len(arcs) + 1, np.int64)
    in_order = True  # whether the copies are just the states, so that their scores need no gathering
    for arc in range(len(arcs)):
        word = arcs[arc, 2]
        in_order &= word == arc
        first_copy[arc + 1] = first_copy[arc] + first_state[word + 1] - first_state[word]
    copies = first_copy[-1]
    state_of = np.empty(copies, np.uint32)
    log_leave = np.empty(len(arcs), np.float32)
    log_stay = np.empty(copies, np.float32)
    log_arrive = np.empty(copies, np.float32)
    for arc in range(len(arcs)):
        for copy in range(first_copy[arc], first_copy[arc + 1]):
            state = first_state[arcs[arc, 2]] + copy - first_copy[arc]
            state_of[copy] = state
            log_stay[copy] = stay[state]
            log_arrive[copy] = ONE - stay[state - 1]
        log_leave[arc] = fast_log(ONE - stay[first_state[arcs[arc, 2] + 1] - 1])
    for copy in range(copies):
        log_stay[copy] = fast_log(log_stay[copy])
        log_arrive[copy] = fast_log(log_arrive[copy])
    for arc in range(len(arcs)):
        log_arrive[first_copy[arc]] = LOG_ZERO

    advanced = np.zeros(((frames + 7) // 8, copies), np.uint8)
    peaks = np.empty((len(marks), len(arcs)), np.float32)
    peak_ends = np.empty((len(marks), len(arcs)), np.int32)
    exits = np.empty(len(arcs), np.float32)  # the score of leaving each arc after the present frame
    peak = np.full(len(arcs), LOG_ZERO)
    peak_end = np.zeros(len(arcs), np.int32)
    mark = 0
    node_scores = np.full(nodes, LOG_ZERO)
    from_null = FROM_WORD + len(arcs)
    before, now = np.full(copies + 1, LOG_ZERO), np.full(copies + 1, LOG_ZERO)  # copy c is at c + 1
    entry = np.full(copies, LOG_ZERO)
    gathered = np.empty(copies, np.float32)
    improved, is_waiting = np.empty(nodes, np.int64), np.zeros(nodes, np.bool_)  # a stack of nodes to pass on from
    node_scores[START] = ZERO
    improved[0] = START
    waiting = 1
    for t in range(frames + 1):
        while waiting:
            waiting -= 1
            node = improved[waiting]
            is_waiting[node] = False
            for null in range(first_null[node], first_null[node + 1]):
                target = null_targets[null]
                score = node_scores[node] + null_weights[null]
                if score > node_scores[target]:
                    node_scores[target] = score
                    came_by[t, target] = from_null + node
                    if not is_waiting[target] and first_null[target + 1] > first_null[target]:
                        improved[waiting] = target
                        is_waiting[target] = True
                        waiting += 1
        if mark < len(marks) and marks[mark] == t:
            for arc in range(len(arcs)):
                peaks[mark, arc] = peak[arc]
                peak_ends[mark, arc] = peak_end[arc]
            mark += 1
        if t == frames:
            break
        for arc in range(len(arcs)):
            entry[np.uint64(first_copy[arc])] = node_scores[np.uint64(arcs[arc, 0])] + arc_weights[arc]
        frame, silence = scores[t], scores[t, SILENCE]
        if not in_order:
            for copy in range(copies):
                gathered[copy] = frame[state_of[copy]]
        own = frame[1:] if in_order else gathered
        flags = advanced[t >> 3]
        bit = np.uint8(1 << (t & 7))
        for copy in range(copies):
            stayed = before[copy + 1] + log_stay[copy]
            arrived = max(before[copy] + log_arrive[copy], entry[copy])
            flags[copy] |= bit if arrived > stayed else np.uint8(0)
            now[copy + 1] = max(stayed, arrived) + (own[copy] - silence)
        for arc in range(len(arcs)):
            end = np.uint64(arcs[arc, 1])
            score = now[np.uint64(first_copy[arc + 1])] + log_leave[arc]
            exits[arc] = score
            if score > node_scores[end]:
                node_scores[end] = score
                came_by[t + 1, end] = FROM_WORD + arc
                if len(null_targets) and not is_waiting[end]:
                    improved[waiting] = end
                    is_waiting[end] = True
                    waiting += 1
        if mark < len(marks):
            for arc in range(len(arcs)):
                peak_end[arc] = np.int32(t + 1) if exits[arc] > peak[arc] else peak_end[arc]
                peak[arc] = max(peak[arc], exits[arc])
        before, now = now, before
    return first_copy, advanced, peaks, peak_ends, node_scores


@kernel
def trace(
    first_copy: Array, advanced: Array, came_by: Array, arcs: Array, first_state: Array, node: int, end: int, arc: int
) -> tuple[Array, Array]:
    """The best path that reaches `node` before frame `end`; by the word `arc`, unless that is negative.

    Returns the state of each frame up to `end`, and a row for each word: its arc, first frame and end frame.
    """
    states = np.zeros(end, np.int64)
    spans = np.empty((end + 1, 3), np.int64)
    count = 0
    t = end
    from_null = FROM_WORD + len(arcs)
    step = FROM_WORD + arc if arc >= 0 else np.int64(came_by[t, node])
    while t > 0 or step != PAUSED:
        if step == PAUSED:
            t -= 1
        elif step >= from_null:
            node = int(step - from_null)
        else:
            arc = int(step - FROM_WORD)
            spans[end - count, 0], spans[end - count, 2] = arc, t
            first = first_copy[arc]
            position = first_copy[arc + 1] - first_copy[arc] - 1
            while position >= 0 and t > 0:
                t -= 1
                states[t] = first_state[arcs[arc, 2]] + position
                position -= (np.int64(advanced[t >> 3, first + position]) >> (t & 7)) & 1
            spans[end - count, 1] = t
            node = arcs[arc, 0]
            count += 1
        step = np.int64(came_by[t, node])
    return states, spans[end + 1 - count :].copy()


@kernel
def sidetracks(
    peaks: Array,
    rows: Array,
    spans: Array,
    arcs: Array,
    first_null: Array,
    null_targets: Array,
    null_weights: Array,
    final: Array,
) -> Array:
    """Other ways to reach each word of the best path, and its end, as in the tree-trellis search of Soong and Huang.

    For the junction before word k, at node n and frame t, the best path that arrives there by arc a has the score

        peaks(t, a), plus the best null path from the target of a to n.

    `rows` has each junction's row of `peaks`. Returns, as (junctions, arcs + 1), how far each path is behind the best.
    The last column is the path with no word at all before the junction.
    """
    losses = np.empty((len(spans) + 1, len(arcs) + 1), np.float32)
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
                        onward[node] = null_weights[null] + onward[null_targets[null]]
                        changed = True
        row = losses[junction]
        best = row[-1] = onward[START]
        for arc in range(len(arcs)):
            row[arc] = peaks[rows[junction], arc] + onward[arcs[arc, 1]]
            best = max(best, row[arc])
        for arc in range(len(row)):
            row[arc] = best - row[arc]
    return losses
