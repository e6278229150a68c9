"""Minimum classification error by generalised probabilistic descent, for the parameters of either objective."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from edlasr.acoustic.protocol import AcousticModel
from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.errors import UserError
from edlasr.hmm.graph import WordGraph
from edlasr.training.examples import Example
from edlasr.training.settings import AdaptSettings

TIME_CONSTANT = 10.0  # Tc
BATCH = 32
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


def loss(misclassification: Array, settings: AdaptSettings) -> Array:
    """The smoothed error count ℓ = 1 / (1 + exp(-α (d - ξ))), between 0 and 1."""
    return 0.5 + 0.5 * np.tanh(settings.slope * (misclassification - settings.offset) / 2)


def free_steps(objective: Objective, settings: AdaptSettings) -> dict[str, float]:
    """The objective's `steps` for the parameters that the settings let move."""
    kinds = {name: "room" if name.startswith("room_") else name.removeprefix("log_") for name in objective.steps}
    free = [name for name, kind in kinds.items() if settings.parameters is None or kind in settings.parameters]
    if kinds and not free:
        raise UserError(f"parameters must name one that this model has: {', '.join(dict.fromkeys(kinds.values()))}")
    return {name: objective.steps[name] * settings.step for name in free}


def descend(
    objective: Objective, examples: Sequence[Example], theta: Parameters, settings: AdaptSettings
) -> Iterator[Parameters]:
    """Yield θ after each pass over the examples, taken in small random batches.

    Each gradient is divided by its own running size, so a step is η(u) = 1 / (Tc + 2u) in the objective's units.
    """
    rng, steps = np.random.default_rng(settings.seed), free_steps(objective, settings)
    power, taken = {name: np.zeros_like(theta[name]) for name in steps}, 0
    for iteration in range(settings.iterations):
        if iteration % REFRESH == 0:
            prepared = [one for example in examples if (one := objective.prepare(example, theta)) is not None]
        rate = 1 / (TIME_CONSTANT + 2 * (iteration + 1))
        batches = min(math.ceil(len(prepared) / BATCH), MAX_STEPS)
        for batch in np.array_split(rng.permutation(len(prepared)), batches) if batches else ():
            margins, gradients = zip(*(objective.misclassification(prepared[i], theta) for i in batch), strict=True)
            losses = loss(np.array(margins), settings)
            weights = settings.slope * losses * (1 - losses) / len(batch)
            theta, taken = dict(theta), taken + 1
            for name, step in steps.items():
                gradient = objective.smoothed(np.tensordot(weights, [one[name] for one in gradients], 1))
                power[name] += max(0.05, 1 / taken) * (gradient**2 - power[name])
                theta[name] = (theta[name] - rate * step * gradient / (np.sqrt(power[name]) + 1e-5)).astype(np.float32)
        yield theta
