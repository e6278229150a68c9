"""The graph that a stretch is searched with. It only has to find where the words lie."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edlasr.hmm.graph import START, WordGraph
from edlasr.hmm.search import NO_PATH

# Chosen on spoken coffee orders and on sentences of the Arabic commands, both dev.
BACKGROUND_PENALTY = 100.0  # for each burst of other speech or sound
FILLER_PENALTY = 1500.0  # in its place inside a sentence


class Penalties(NamedTuple):
    """For leaving the grammar."""

    other_word: float  # for a word outside it
    edge: float  # for a stretch that begins or ends inside a sentence
    restart: float  # for one that leaves it, and joins it again elsewhere


# Lone words come with pauses, which cut a sentence into several stretches. Fluent speech is searched whole.
LONE_WORDS, FLUENT = Penalties(500.0, 300.0, 1500.0), Penalties(1500.0, 1000.0, 4000.0)


@lru_cache(maxsize=8)
def listening_graph(grammar: WordGraph, background: int, wake: int | None, penalties: Penalties) -> WordGraph:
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
        arcs += [(node, node, word, -penalties.other_word) for node in (START, end) for word in range(background)]
    if wake is not None:
        arcs.append((START, START, wake, -BACKGROUND_PENALTY))
    nulls = [(source + 1, target + 1, weight) for source, target, weight in grammar.null_arcs]
    nulls += [(START, first, 0.0), (START, end, 0.0), (end, START, -penalties.restart)]
    nulls += [(START, node, -penalties.edge) for node in sources]
    nulls += [(node, end, -penalties.edge) for node in targets]
    nulls += [(node, onward, float(grammar.final[node - 1])) for node in finals for onward in (first, end)]
    return WordGraph.build(end + 1, arcs, nulls, {end: 0.0})
