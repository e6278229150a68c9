"""Minimum classification error by generalised probabilistic descent, for the parameters of either domain."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from edlasr.arrays import Array
from edlasr.hmm.search import Search
from edlasr.hmm.verdict import Verdict

Parameters = dict[str, Array]

SLOPE = 3.0  # α, per unit of log-likelihood per frame
OFFSET = 0.0  # ξ
TIME_CONSTANT = 10.0  # Tc
BATCH = 32
FULL_STEP_LOSS = 0.5
MOST_STEPS = 12  # per iteration: more data makes the batches larger, not the descent longer
REFRESH = 4  # iterations between searches of the whole vocabulary for each clip's rivals


class Domain(Protocol):
    """A way to compensate for an environment θ. `steps` names what GPD may move, and by how much."""

    @property
    def steps(self) -> Mapping[str, float]: ...

    def neutral(self) -> Parameters:
        """θ with no adaptation data."""

    def start(self, spectra: Sequence[Array], truths: Sequence[int]) -> Parameters:
        """The maximum-likelihood θ."""

    def smoothed(self, gradient: Array) -> Array:
        """One parameter's gradient, shared between entries that should move together."""

    def log_mel(self, theta: Parameters) -> tuple[Array, Array]:
        """The offset of the noise mean, and the channel, each (BANDS,)."""

    def judge(self, spectrum: Array, theta: Parameters | None) -> Verdict:
        """Decode a clip. None means as the model does with no environment."""

    def overview(self, spectrum: Array, theta: Parameters | None) -> Search:
        """The search of the whole vocabulary that `judge` begins with."""

    def prepare(self, spectrum: Array, truth: int, theta: Parameters) -> Any:
        """All that `misclassification` needs of a clip and that changes only slowly with θ."""

    def misclassification(self, prepared: Any, theta: Parameters) -> tuple[float, Parameters]:
        """d = g_rival - g_true, and its gradient."""


@dataclass(frozen=True, eq=False)
class Example:
    spectrum: Array
    truth: int


def loss(misclassification: Array) -> Array:
    """The smoothed error count ℓ, between 0 and 1."""
    return 0.5 + 0.5 * np.tanh(SLOPE * (misclassification - OFFSET) / 2)


def descend(
    domain: Domain, examples: Sequence[Example], theta: Parameters, start_loss: float, iterations: int
) -> Iterator[Parameters]:
    """Yield θ after each pass over the examples, taken in small random batches.

    Each gradient is divided by its own running size, so a step is η(u) = 1 / (Tc + 2u) in the domain's units.
    It is shorter if the examples' mean `start_loss` is low, since a few errors are mostly chance.
    """
    rng = np.random.default_rng(0)
    power = {name: np.zeros_like(theta[name]) for name in domain.steps}
    taken, scale = 0, min(start_loss / FULL_STEP_LOSS, 1)
    for iteration in range(iterations):
        if iteration % REFRESH == 0:
            prepared = [domain.prepare(example.spectrum, example.truth, theta) for example in examples]
        rate = scale / (TIME_CONSTANT + 2 * (iteration + 1))
        for batch in np.array_split(rng.permutation(len(examples)), min(-(-len(examples) // BATCH), MOST_STEPS)):
            margins, gradients = zip(*(domain.misclassification(prepared[i], theta) for i in batch), strict=True)
            losses = loss(np.array(margins))
            weights = SLOPE * losses * (1 - losses) / len(batch)
            theta, taken = dict(theta), taken + 1
            for name, step in domain.steps.items():
                gradient = domain.smoothed(np.tensordot(weights, [one[name] for one in gradients], 1))
                power[name] += max(0.05, 1 / taken) * (gradient**2 - power[name])
                theta[name] = (theta[name] - rate * step * gradient / (np.sqrt(power[name]) + 1e-5)).astype(np.float32)
        yield theta
