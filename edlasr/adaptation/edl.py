"""Environmental discrimination learning: start, choose the confusable words, descend, and check the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from edlasr.adaptation.mce import Domain, Example, Parameters, descend, loss
from edlasr.arrays import Array
from edlasr.jobs import Workers, batched, progress

HELD_OUT_SHARE = 0.25  # at least; the words that are not confusable count towards it
MOST_HELD_OUT = 500
PARTS = 4
PIECE = 100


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


def learn(domain: Domain, examples: Sequence[Example], iterations: int, words: int, workers: Workers) -> Learnt:
    """With no iterations this is the maximum-likelihood start, unchecked: the control for EDL."""
    start = domain.start([one.spectrum for one in examples], [one.truth for one in examples])
    if not iterations:
        return Learnt("start", [start], [], [], {})
    margins, rivals = contests(domain, examples, start, workers)
    truths = np.array([one.truth for one in examples])
    confusable = confusable_words(truths, rivals, loss(margins), words)
    train, held = _hold_out(np.isin(truths, confusable))
    descent = descend(domain, [examples[i] for i in train], start, float(loss(margins[train]).mean()), iterations)
    steps = [start, *progress(descent, "MCE/GPD", iterations)]
    unseen = [examples[i] for i in held]
    checked = {"none": contests(domain, unseen, None, workers)[0], "start": margins[held]}
    checked["mce"] = contests(domain, unseen, steps[-1], workers)[0]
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


def contests(
    domain: Domain, examples: Sequence[Example], theta: Parameters | None, workers: Workers
) -> tuple[Array, Array]:
    """For each example, d (above 0 for an error) and the best wrong word."""
    pieces = workers.map(partial(_contests, domain, theta), batched(examples, PIECE), "decoding")
    margins, rivals = zip(*(pair for piece in pieces for pair in piece), strict=True)
    return np.array(margins), np.array(rivals)


def _contests(domain: Domain, theta: Parameters | None, examples: Sequence[Example]) -> list[tuple[float, int]]:
    pairs = []
    for example in examples:
        verdict = domain.judge(example.spectrum, theta)
        truth, rival = verdict.contest(example.truth, 1)
        pairs.append((float(verdict.scores[rival] - verdict.scores[truth]) / len(example.spectrum), int(rival)))
    return pairs


def confusable_words(truths: Array, rivals: Array, losses: Array, count: int) -> list[int]:
    """The spoken words with the most loss: their own, and some of what they cause as another word's rival.

    The second part is capped, because in heavy noise a few words attract every error while making none.
    """
    size = max(truths.max(), rivals.max()) + 1
    own, caused = np.bincount(truths, losses, size), np.bincount(rivals, losses, size)
    blame = own + 0.5 * np.minimum(caused, 2 * own)
    spoken = np.unique(truths)
    return spoken[np.argsort(-blame[spoken], kind="stable")][:count].tolist()


def _hold_out(confusable: Array) -> tuple[Array, Array]:
    """The examples for MCE, and those to check it on: the other words, topped up from the end of the data.

    Data directories are sorted by speaker, so the top-up is mostly whole speakers.
    """
    train, others = np.flatnonzero(confusable), np.flatnonzero(~confusable)
    short = min(max(int(np.ceil(HELD_OUT_SHARE * len(confusable))) - len(others), 0), len(train) - 1)
    held = np.concatenate([others, train[len(train) - short :]])
    return train[: len(train) - short], held[:: -(-len(held) // MOST_HELD_OUT)]
