"""The graph that a stretch is searched with. It only has to find where the words lie."""

from functools import lru_cache

import numpy as np

from edlasr.hmm.graph import START, WordGraph
from edlasr.hmm.search import NO_PATH

# Chosen on spoken coffee orders and on sentences of the Arabic commands, both dev.
BACKGROUND_PENALTY = 100.0  # for each burst of other speech or sound
FILLER_PENALTY = 1500.0  # in its place inside a sentence
OTHER_WORD_PENALTY = 500.0  # for a word outside the grammar
EDGE_PENALTY = 300.0  # for a stretch that begins or ends inside a sentence
BREAK_PENALTY = 1500.0  # for one that leaves the grammar, and joins it again elsewhere


@lru_cache(maxsize=8)
def listening_graph(grammar: WordGraph, background: int, wake: int | None) -> WordGraph:
    """Any run of the grammar's sentences, with the word `background` as a filler, and after any `wake` word.

    Any other word may stand before or after it, so that speech outside the grammar is cut into its true words.

    The grammar's nodes move up by one, behind a new start, and a new end follows them.
    """
    first, end = START + 1, len(grammar.final) + 1
    sources, targets = (np.unique(grammar.arcs[:, column] + 1).tolist() for column in (0, 1))
    finals = (np.flatnonzero(grammar.final > NO_PATH) + 1).tolist()
    arcs = [
        (source + 1, target + 1, word, weight)
        for (source, target, word), weight in zip(grammar.arcs.tolist(), grammar.arc_weights.tolist(), strict=True)
    ]
    arcs += [(node, node, background, -BACKGROUND_PENALTY) for node in (START, end, *finals)]
    arcs += [(node, node, background, -FILLER_PENALTY) for node in sorted(set(targets) - set(finals))]
    if len(grammar.final) > 1:  # a free loop has every word already
        arcs += [(node, node, word, -OTHER_WORD_PENALTY) for node in (START, end) for word in range(background)]
    if wake is not None:
        arcs.append((START, START, wake, -BACKGROUND_PENALTY))
    nulls = [(source + 1, target + 1, weight) for source, target, weight in grammar.null_arcs]
    nulls += [(START, first, 0.0), (START, end, 0.0), (end, START, -BREAK_PENALTY)]
    nulls += [(START, node, -EDGE_PENALTY) for node in sources]
    nulls += [(node, end, -EDGE_PENALTY) for node in targets]
    nulls += [(node, onward, float(grammar.final[node - 1])) for node in finals for onward in (first, end)]
    return WordGraph.build(end + 1, arcs, nulls, {end: 0.0})
