"""How well examples are recognised under an environment θ: the misclassification measure d, without its gradient.

Searching the whole graph is the costly part, so it is done once. Any other θ only rescores the competitors so found.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from edlasr.acoustic.protocol import AcousticModel
from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.edl.mce import Batch, Objective, frames_per_word
from edlasr.hmm.graph import WordGraph, Words
from edlasr.training.examples import Example
from edlasr.workers import Workers, batched

KEPT_COMPETITORS = 8
CHUNK_SIZE = 100


def misclassifications(
    objective: Objective, examples: Sequence[Example], theta: Parameters | None, workers: Workers
) -> tuple[Array, list[list[Words]]]:
    """For each example, d (above 0 for an error) and the best wrong strings of the whole graph."""
    chunks = workers.map(partial(_searched, objective, theta), batched(examples, CHUNK_SIZE), "decoding")
    margins, competitors = zip(*(pair for chunk in chunks for pair in chunk), strict=True)
    return np.array(margins), list(competitors)


def rescored(objective: Objective, labelled: Batch, theta: Parameters | None) -> Array:
    """For each example, d against the competitors that it comes with."""
    decoder = objective.decoder(theta)
    return np.array([_margin(decoder, objective.graph, example, competitors) for example, competitors in labelled])


def _searched(
    objective: Objective, theta: Parameters | None, examples: Sequence[Example]
) -> list[tuple[float, list[Words]]]:
    decoder = objective.decoder(theta)
    graph = objective.graph
    pairs = []
    nbest = 2 if graph.strings else KEPT_COMPETITORS  # the result of a list ranks all its strings in any case
    for example in examples:
        result = decoder.decode(example.spectrum, graph, nbest)
        competitors = result.competitors(example.words, KEPT_COMPETITORS)
        if example.words in result.strings and competitors:
            true_score, wrong_score = (
                result.scores[result.strings.index(one)] for one in (example.words, competitors[0])
            )
            margin = float(wrong_score - true_score) / frames_per_word(example)
        else:  # the search pruned the truth
            margin = _margin(decoder, graph, example, competitors[:1])
        pairs.append((margin, competitors))
    return pairs


def _margin(decoder: AcousticModel, graph: WordGraph, example: Example, competitors: Sequence[Words]) -> float:
    """It is 0 with no competitor."""
    if not competitors:
        return 0.0
    scores = decoder.decode(example.spectrum, graph.listing([example.words, *competitors])).scores
    return float(scores[1:].max() - scores[0]) / frames_per_word(example)
