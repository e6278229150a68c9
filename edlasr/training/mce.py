"""Minimum classification error by generalised probabilistic descent, for the parameters of either objective."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from edlasr.acoustic.protocol import AcousticModel
from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.hmm.graph import WordGraph
from edlasr.training.examples import Example

SLOPE = 3.0  # α, per unit of log-likelihood per frame
OFFSET = 0.0  # ξ
TIME_CONSTANT = 10.0  # Tc
BATCH = 32
FULL_STEP_LOSS = 0.5
MAX_STEPS = 12  # per iteration: more data makes the batches larger, not the descent longer
REFRESH = 4  # iterations between searches of the whole vocabulary for each utterance's competitors


class Objective(Protocol):
    """The misclassification measure of one kind of acoustic model, as a function of its environment θ."""

    @property
    def graph(self) -> WordGraph:
        """Where the competing strings come from."""

    @property
    def steps(self) -> Mapping[str, float]:
        """What GPD may move, and by how much."""

    def start(self, examples: Sequence[Example]) -> Parameters:
        """The maximum-likelihood θ."""

    def smoothed(self, gradient: Array) -> Array:
        """One parameter's gradient, shared between entries that should move together."""

    def log_mel(self, theta: Parameters) -> tuple[Array, Array]:
        """The offset of the noise mean, and the channel, each (BANDS,)."""

    def decoder(self, theta: Parameters | None) -> AcousticModel:
        """The model in this environment, or in none."""

    def prepare(self, example: Example, theta: Parameters) -> Any:
        """What `misclassification` needs and that changes only slowly with θ; None if nothing competes."""

    def misclassification(self, prepared: Any, theta: Parameters) -> tuple[float, Parameters]:
        """d = (g(best competitor) - g(truth)) / frames_per_word, and its gradient."""


def frames_per_word(example: Example) -> float:
    """One wrong word changes the score of a long string as much as that of a short one, so d is scaled by this."""
    return len(example.spectrum) / max(len(example.words), 1)


def loss(misclassification: Array) -> Array:
    """The smoothed error count ℓ, between 0 and 1."""
    return 0.5 + 0.5 * np.tanh(SLOPE * (misclassification - OFFSET) / 2)


def descend(
    objective: Objective, examples: Sequence[Example], theta: Parameters, start_loss: float, iterations: int
) -> Iterator[Parameters]:
    """Yield θ after each pass over the examples, taken in small random batches.

    Each gradient is divided by its own running size, so a step is η(u) = 1 / (Tc + 2u) in the objective's units.
    It is shorter if the examples' mean `start_loss` is low, since a few errors are mostly chance.
    """
    rng = np.random.default_rng(0)
    power = {name: np.zeros_like(theta[name]) for name in objective.steps}
    taken, scale = 0, min(start_loss / FULL_STEP_LOSS, 1)
    for iteration in range(iterations):
        if iteration % REFRESH == 0:
            prepared = [one for example in examples if (one := objective.prepare(example, theta)) is not None]
        rate = scale / (TIME_CONSTANT + 2 * (iteration + 1))
        steps = min(math.ceil(len(prepared) / BATCH), MAX_STEPS)
        for batch in np.array_split(rng.permutation(len(prepared)), steps) if steps else ():
            margins, gradients = zip(*(objective.misclassification(prepared[i], theta) for i in batch), strict=True)
            losses = loss(np.array(margins))
            weights = SLOPE * losses * (1 - losses) / len(batch)
            theta, taken = dict(theta), taken + 1
            for name, step in objective.steps.items():
                gradient = objective.smoothed(np.tensordot(weights, [one[name] for one in gradients], 1))
                power[name] += max(0.05, 1 / taken) * (gradient**2 - power[name])
                theta[name] = (theta[name] - rate * step * gradient / (np.sqrt(power[name]) + 1e-5)).astype(np.float32)
        yield theta
