"""Environmental discrimination learning: start, choose the confusable words, descend, and check the result."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.hmm.graph import Words
from edlasr.jobs import Workers, batched, progress, subsample
from edlasr.training.examples import Example
from edlasr.training.mce import Objective, descend, frames_per_word, loss

HELD_OUT_SHARE = 0.25  # at least; the words that are not confusable count towards it
MAX_HELD_OUT = 500
PARTS = 4
CHUNK_SIZE = 100


@dataclass(frozen=True, eq=False)
class Learnt:
    """`steps` is θ at the start and after each iteration. `trained_on` numbers the examples that MCE saw.

    `held_out` has the loss of each candidate on the clips that MCE never saw, and `kept` names the winner.
    """

    kept: str
    steps: list[Parameters]
    confusable: list[int]
    trained_on: list[int]
    held_out: dict[str, float]

    @property
    def theta(self) -> Parameters | None:
        """The parameters to use. None is no environment."""
        return None if self.kept == "none" else self.steps[-1 if self.kept == "mce" else 0]


def learn(objective: Objective, examples: Sequence[Example], iterations: int, words: int, workers: Workers) -> Learnt:
    """With no iterations this is the maximum-likelihood start, unchecked: the control for EDL."""
    start = objective.start(examples)
    if not iterations:
        return Learnt("start", [start], [], [], {})
    margins, competitors = misclassifications(objective, examples, start, workers)
    truths = [one.words for one in examples]
    confusable = confusable_words(truths, competitors, loss(margins), words)
    train, held = _hold_out(np.array([not set(truth).isdisjoint(confusable) for truth in truths]))
    descent = descend(objective, [examples[i] for i in train], start, float(loss(margins[train]).mean()), iterations)
    steps = [start, *progress(descent, "MCE/GPD", iterations)]
    unseen = [examples[i] for i in held]
    checked = {"none": misclassifications(objective, unseen, None, workers)[0], "start": margins[held]}
    checked["mce"] = misclassifications(objective, unseen, steps[-1], workers)[0]
    kept = "none"
    for name, simpler in ("start", ["none"]), ("mce", ["none", "start"]):
        beats_simpler = all(_clearly_better(checked[name], checked[other]) for other in simpler)
        if beats_simpler and _helps_throughout(checked[name], checked["none"]):
            kept = name
    losses = {name: float(loss(own).mean()) for name, own in checked.items()}
    return Learnt(kept, steps, confusable, train.tolist(), losses)


def _helps_throughout(margins: Array, others: Array) -> bool:
    """In every part of the data, which is in the order of its speakers: one odd voice is not an environment."""
    return all(part.sum() > 0 for part in np.array_split(loss(others) - loss(margins), min(PARTS, len(margins))))


def _clearly_better(margins: Array, others: Array) -> bool:
    """No more errors, and a loss that is lower by more than its standard error."""
    gains = loss(others) - loss(margins)
    return bool((margins > 0).sum() <= (others > 0).sum() and gains.mean() > gains.std() / np.sqrt(len(gains)))


def misclassifications(
    objective: Objective, examples: Sequence[Example], theta: Parameters | None, workers: Workers
) -> tuple[Array, list[Words]]:
    """For each example, d (above 0 for an error) and the best wrong string."""
    chunks = workers.map(partial(_misclassifications, objective, theta), batched(examples, CHUNK_SIZE), "decoding")
    margins, competitors = zip(*(pair for chunk in chunks for pair in chunk), strict=True)
    return np.array(margins), list(competitors)


def _misclassifications(
    objective: Objective, theta: Parameters | None, examples: Sequence[Example]
) -> list[tuple[float, Words]]:
    decoder, graph, pairs = objective.decoder(theta), objective.graph, []
    for example in examples:
        result = decoder.decode(example.spectrum, graph, nbest=2)
        competitor = next(iter(result.competitors(example.words, 1)), example.words)
        both = example.words, competitor
        if example.words not in result.strings:  # the search pruned it
            result = decoder.decode(example.spectrum, graph.listing(both))
        true_score, wrong_score = (result.scores[result.strings.index(string)] for string in both)
        pairs.append((float(wrong_score - true_score) / frames_per_word(example), competitor))
    return pairs


def confusable_words(truths: Sequence[Words], competitors: Sequence[Words], losses: Array, count: int) -> list[int]:
    """The spoken words with the most loss: their own, and some of what they cause in a competitor.

    The second part is capped, because in heavy noise a few words attract every error while making none.
    """
    own: defaultdict[int, float] = defaultdict(float)
    caused: defaultdict[int, float] = defaultdict(float)
    for truth, competitor, one_loss in zip(truths, competitors, losses, strict=True):
        for word in Counter(truth) - Counter(competitor):
            own[word] += one_loss
        for word in Counter(competitor) - Counter(truth):
            caused[word] += one_loss
    spoken = sorted({word for truth in truths for word in truth})
    return sorted(spoken, key=lambda word: -own[word] - 0.5 * min(caused[word], 2 * own[word]))[:count]


def _hold_out(confusable: Array) -> tuple[Array, Array]:
    """The examples for MCE, and those to check it on: the other words, topped up from the end of the data.

    Data directories are sorted by speaker, so the top-up is mostly whole speakers.
    """
    train, others = np.flatnonzero(confusable), np.flatnonzero(~confusable)
    short = min(max(int(np.ceil(HELD_OUT_SHARE * len(confusable))) - len(others), 0), len(train) - 1)
    held = np.concatenate([others, train[len(train) - short :]])
    return train[: len(train) - short], np.array(subsample(held.tolist(), MAX_HELD_OUT))
