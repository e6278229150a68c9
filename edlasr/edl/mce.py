"""Minimum classification error (MCE) by generalised probabilistic descent (GPD), as the EDL paper has it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from edlasr.acoustic.protocol import AcousticModel
from edlasr.arrays import Array, as_float32
from edlasr.compensation.environment import Parameters
from edlasr.edl.settings import AdaptSettings
from edlasr.errors import UserError
from edlasr.hmm.graph import WordGraph, Words
from edlasr.training.examples import Example

NEGLIGIBLE = 5.0  # an example with α (d - ξ) under minus this is recognised so surely that it teaches nothing

Batch = Sequence[tuple[Example, Sequence[Words]]]  # examples, each with its competing strings
Gradient = Callable[[Parameters, Batch], Parameters]  # of the parameters that move


class Objective(Protocol):
    """The misclassification measure of one kind of acoustic model, as a function of its environment θ."""

    @property
    def graph(self) -> WordGraph:
        """Where the competing strings come from."""

    @property
    def steps(self) -> Mapping[str, float]:
        """What GPD may move, and by how much if the gradients are normalised."""

    def start(self, examples: Sequence[Example]) -> Parameters:
        """The maximum-likelihood θ."""

    def control(self, start: Parameters) -> Parameters | None:
        """The θ of the field's maximum-likelihood VTS, if that is not simply what the model does with no θ."""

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


def loss(d: Array, settings: AdaptSettings) -> Array:
    """The smoothed error count ℓ = 1 / (1 + exp(-α (d - ξ))), between 0 and 1."""
    return 0.5 + 0.5 * np.tanh(settings.slope * (d - settings.offset) / 2)


def loss_derivative(d: Array, settings: AdaptSettings) -> Array:
    """dℓ/dd. It is a central difference, so it follows any edit of `loss`."""
    delta = 1e-4 / settings.slope
    return (loss(d + delta, settings) - loss(d - delta, settings)) / (2 * delta)


def loss_gradient(objective: Objective, names: Iterable[str], settings: AdaptSettings) -> Gradient:
    """∇L = mean of dℓ/dd ∇d over a batch. It is empty if no example teaches anything."""
    reach = NEGLIGIBLE / settings.slope - settings.offset

    def gradient(theta: Parameters, batch: Batch) -> Parameters:
        decoder = objective.decoder(theta)
        attempts = (objective.prepare(example, rivals, decoder, reach) for example, rivals in batch if rivals)
        measures = [objective.misclassification(one, theta) for one in attempts if one is not None]
        if not measures:
            return {}
        d, by_theta = zip(*measures, strict=True)
        weights = loss_derivative(np.array(d), settings) / len(batch)
        return {name: np.tensordot(weights, [one[name] for one in by_theta], 1) for name in names}

    return gradient


def gpd(
    theta: Parameters,
    gradient: Gradient,
    batches: Callable[[int, Parameters], Iterable[Batch]],
    settings: AdaptSettings,
) -> Iterator[Parameters]:
    """θ ← θ - η(u) ∇L(θ), with η(u) = 1 / (Tc + 2u). Yields θ after each iteration u."""
    for u in range(1, settings.iterations + 1):
        eta = settings.step / (settings.time_constant + 2 * u)
        for batch in batches(u, theta):
            moved = {name: as_float32(theta[name] - eta * slope) for name, slope in gradient(theta, batch).items()}
            _require_finite(moved, u)
            theta = theta | moved
        yield theta


def _require_finite(moved: Parameters, iteration: int) -> None:
    if names := [name for name, value in moved.items() if not np.isfinite(value).all()]:
        raise UserError(f"in iteration {iteration} of GPD, the step of {', '.join(names)} is not finite")
