"""What an environment learnt, for plotting: its accuracy after each iteration, and its spectra."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.corpus.noise import seeded
from edlasr.edl.adaptation import encoded_once, objective_of
from edlasr.edl.environment import Learnt
from edlasr.edl.margins import misclassifications, rescored
from edlasr.errors import UserError
from edlasr.features.levels import DB, quiet_level
from edlasr.recognition.clips import Clip
from edlasr.recognition.labelling import examples_for
from edlasr.recognition.model import Model
from edlasr.training.examples import Example
from edlasr.workers import Workers

RESCORED = 5  # competitors from each end of a curve
CURVE_FRAMES = 20_000  # about the most frames of test speech that are decoded again after every iteration


def learning_curves(
    model: Model, learnt: Learnt, dev_clips: Sequence[Clip], test_clips: Sequence[Clip], seed: int, workers: Workers
) -> dict[str, Any]:
    """The paper's Figure 1: accuracy after each iteration, on the dev clips that MCE saw and on a sample of the test.

    What is used may lie on neither curve, so its accuracy on that sample is given too.
    """
    if max(learnt.trained_on, default=0) >= len(dev_clips):
        raise UserError("these are not the clips that the environment was learnt from")
    model, examples = encoded_once(model, examples_for(model, [*dev_clips, *test_clips]), workers)
    dev, test = examples[: len(dev_clips)], examples[len(dev_clips) :]
    objective = objective_of(model, [*dev, *test])

    def curve(examples: Sequence[Example]) -> list[float]:
        """Its ends search the whole graph. Between them, the competitors of both ends are rescored."""
        first, early = misclassifications(objective, examples, learnt.steps[0], workers)
        if len(learnt.steps) == 1:
            return [_accuracy(first)]
        last, late = misclassifications(objective, examples, learnt.steps[-1], workers)
        labelled = [
            (example, list(dict.fromkeys([*before[:RESCORED], *after[:RESCORED]])))
            for example, before, after in zip(examples, early, late, strict=True)
        ]
        between = workers.map(partial(rescored, objective, labelled), learnt.steps[1:-1], "decoding")
        return list(map(_accuracy, [first, *between, last]))

    count = round(CURVE_FRAMES * len(test) / max(sum(len(one.spectrum) for one in test), 1))
    sample = [test[i] for i in seeded(seed, "curve").permutation(len(test))[:count]]
    sets = {"adaptation": [dev[i] for i in learnt.trained_on], "test": sample}
    return {
        "accuracy_by_iteration": {name: curve(own) for name, own in sets.items() if own},
        "accuracy_used": _accuracy(misclassifications(objective, sample, learnt.theta, workers)[0]) if sample else None,
        "spectra": _spectra(model, learnt.theta, dev_clips),
    }


def _accuracy(margins: Array) -> float:
    return 100 * float((margins < 0).mean())


def _spectra(model: Model, theta: Parameters | None, clips: Sequence[Clip]) -> dict[str, list[float]]:
    """The noise mean, averaged over the clips, and the channel, in dB by mel band."""
    if theta is None:
        return {}
    offset, channel = objective_of(model, []).log_mel(theta)
    noise = np.mean([quiet_level(clip.spectrum) for clip in clips], axis=0) + offset
    return {
        name: [round(float(db), 2) for db in bands * DB] for name, bands in [("noise", noise), ("channel", channel)]
    }
