"""Minimum classification error by generalised probabilistic descent, for the parameters of either objective."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from edlasr.acoustic.protocol import AcousticModel
from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.edl.settings import PARAMETERS, AdaptSettings
from edlasr.errors import UserError
from edlasr.features.frontend import BANDS
from edlasr.hmm.graph import WordGraph, Words
from edlasr.training.augment import warped
from edlasr.training.examples import Example

TIME_CONSTANT = 10.0  # Tc
BATCH = 24
MAX_EXAMPLES = 240  # drawn for each iteration, so that more data does not make the descent longer
COMPETITORS, REFRESH = 4, 5  # an example keeps this many competitors for this many iterations
MAX_WARP = 0.1  # the most that an example's frequencies are scaled by, as a log
NEGLIGIBLE = 5.0  # an example with α (d - ξ) under minus this is recognised so surely that it teaches nothing
_NEIGHBOURS = np.exp(-0.5 * (np.subtract.outer(np.arange(BANDS), np.arange(BANDS)) / 1.5) ** 2)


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

    def log_mel(self, theta: Parameters) -> tuple[Array, Array]:
        """The offset of the noise mean, and the channel, each (BANDS,)."""

    def decoder(self, theta: Parameters | None) -> AcousticModel:
        """The model in this environment, or in none."""

    def prepare(self, example: Example, competitors: Sequence[Words], decoder: Any, reach: float) -> Any:
        """What `misclassification` takes as fixed, from the `decoder` of the present θ; None if d is under `-reach`."""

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
    kinds = {name: _kind_of(name) for name in objective.steps}
    free = [name for name, kind in kinds.items() if settings.parameters is None or kind in settings.parameters]
    if kinds and not free:
        raise UserError(f"parameters must name one that this model has: {', '.join(dict.fromkeys(kinds.values()))}")
    return {name: objective.steps[name] * settings.step for name in free}


def _kind_of(name: str) -> str:
    """An entry of θ under the name that the settings know it by."""
    return max((kind for kind in PARAMETERS if name.removeprefix("log_").startswith(kind)), key=len)


def _in_other_voice(example: Example, rng: np.random.Generator) -> Example:
    """With a few speakers, MCE would otherwise learn their voices as part of the environment."""
    return replace(example, spectrum=warped(example.spectrum, rng.uniform(-MAX_WARP, MAX_WARP)))


def descend(
    objective: Objective, examples: Sequence[Example], theta: Parameters, settings: AdaptSettings
) -> Iterator[Parameters]:
    """Yield θ after each iteration, which takes the examples in small random batches.

    Each gradient is divided by its own running size, so a step is η(u) = 1 / (Tc + 2u) in the objective's units.
    Neighbouring mel bands share their gradients, so that a spectrum stays smooth.
    """
    rng, steps = np.random.default_rng(settings.seed), free_steps(objective, settings)
    power, taken = {name: np.zeros_like(theta[name]) for name in steps}, 0
    reach = NEGLIGIBLE / settings.slope - settings.offset
    competitors: dict[int, list[Words]] = {}
    for iteration in range(1, settings.iterations + 1):
        rate, drawn = 1 / (TIME_CONSTANT + 2 * iteration), rng.permutation(len(examples))[:MAX_EXAMPLES]
        for batch in np.array_split(drawn, max(math.ceil(len(drawn) / BATCH), 1)):
            decoder = objective.decoder(theta)
            for i in set(batch) - set(competitors):
                result = decoder.decode(examples[i].spectrum, objective.graph, COMPETITORS)
                competitors[i] = result.competitors(examples[i].words, COMPETITORS)
            attempts = (
                objective.prepare(_in_other_voice(examples[i], rng), competitors[i], decoder, reach)
                for i in batch
                if competitors[i]
            )
            prepared = [one for one in attempts if one is not None]
            if not prepared:
                continue
            margins, gradients = zip(*(objective.misclassification(one, theta) for one in prepared), strict=True)
            losses = loss(np.array(margins), settings)
            weights = settings.slope * losses * (1 - losses) / len(batch)
            theta, taken = dict(theta), taken + 1
            for name, step in steps.items():
                gradient = np.tensordot(weights, [one[name] for one in gradients], 1)
                gradient = _NEIGHBOURS @ gradient if gradient.shape == (BANDS,) else gradient
                power[name] += max(0.05, 1 / taken) * (gradient**2 - power[name])
                theta[name] = (theta[name] - rate * step * gradient / (np.sqrt(power[name]) + 1e-5)).astype(np.float32)
        if iteration % REFRESH == 0:
            competitors = {}
        yield theta
