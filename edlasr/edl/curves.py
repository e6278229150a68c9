"""What an environment learnt, for plotting: its accuracy after each iteration, and its spectra."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edlasr.compensation.environment import Parameters
from edlasr.corpus.noise import seeded
from edlasr.edl.adaptation import encoded_once, objective_of
from edlasr.edl.environment import Learnt
from edlasr.edl.learning import misclassifications
from edlasr.errors import UserError
from edlasr.features.levels import DB, quiet_level
from edlasr.recognition.clips import Clip
from edlasr.recognition.labelling import examples_for
from edlasr.recognition.model import Model
from edlasr.training.examples import Example
from edlasr.workers import Workers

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

    def accuracy(examples: Sequence[Example], theta: Parameters | None) -> float:
        return 100 * float((misclassifications(objective, examples, theta, workers)[0] < 0).mean())

    count = round(CURVE_FRAMES * len(test) / max(sum(len(one.spectrum) for one in test), 1))
    sample = [test[i] for i in seeded(seed, "curve").permutation(len(test))[:count]]
    sets = {"adaptation": [dev[i] for i in learnt.trained_on], "test": sample}
    return {
        "accuracy_by_iteration": {
            name: [accuracy(own, theta) for theta in learnt.steps] for name, own in sets.items() if own
        },
        "accuracy_used": accuracy(sample, learnt.theta) if sample else None,
        "spectra": _spectra(model, learnt.theta, dev_clips),
    }


def _spectra(model: Model, theta: Parameters | None, clips: Sequence[Clip]) -> dict[str, list[float]]:
    """The noise mean, averaged over the clips, and the channel, in dB by mel band."""
    if theta is None:
        return {}
    offset, channel = objective_of(model, []).log_mel(theta)
    noise = np.mean([quiet_level(clip.spectrum) for clip in clips], axis=0) + offset
    return {
        name: [round(float(db), 2) for db in bands * DB] for name, bands in [("noise", noise), ("channel", channel)]
    }
