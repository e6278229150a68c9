"""The descent that `adapt` runs: plain GPD, with each of edlasr's additions wrapped around its gradient."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.edl.margins import misclassifications
from edlasr.edl.mce import Batch, Gradient, Objective, gpd, loss_gradient
from edlasr.edl.settings import PARAMETERS, AdaptSettings
from edlasr.errors import UserError
from edlasr.features.frontend import BANDS
from edlasr.training.augment import warped
from edlasr.training.examples import Example
from edlasr.workers import ONE_WORKER

COMPETITORS, REFRESH = 4, 5  # an example keeps this many competitors for this many iterations
BATCH = 12
# Each iteration draws this share of the examples, within these bounds, so that more data does not make it longer.
SHARE, MIN_DRAWN, MAX_DRAWN = 0.5, 48, 120
MAX_WARP = 0.1  # the most that an example's frequencies are scaled by, as a log
_NEIGHBOURS = np.exp(-0.5 * (np.subtract.outer(np.arange(BANDS), np.arange(BANDS)) / 1.5) ** 2)


def descend(objective: Objective, labelled: Batch, theta: Parameters, settings: AdaptSettings) -> Iterator[Parameters]:
    """Yield θ after each iteration. The examples come with their competitors under the first θ."""
    rng = np.random.default_rng(settings.seed)
    steps = free_steps(objective, settings)
    gradient = loss_gradient(objective, steps, settings)
    if "warp" in settings.additions:
        gradient = in_other_voices(gradient, rng)
    if "sharing" in settings.additions:
        gradient = shared_by_neighbours(gradient)
    if "normalising" in settings.additions:
        drawn = min(max(round(SHARE * len(labelled)), MIN_DRAWN), MAX_DRAWN)
        return gpd(theta, normalised(gradient, steps), _Batches(objective, labelled, BATCH, drawn, rng), settings)
    return gpd(theta, gradient, _Batches(objective, labelled, 1, len(labelled), rng), settings)


def in_other_voices(gradient: Gradient, rng: np.random.Generator) -> Gradient:
    """With a few speakers, MCE would otherwise learn their voices as part of the environment."""

    def vary(example: Example) -> Example:
        return replace(example, spectrum=warped(example.spectrum, rng.uniform(-MAX_WARP, MAX_WARP)))

    return lambda theta, batch: gradient(theta, [(vary(example), rivals) for example, rivals in batch])


def shared_by_neighbours(gradient: Gradient) -> Gradient:
    """Neighbouring mel bands share their gradients, so that a spectrum stays smooth."""
    return lambda theta, batch: {
        name: _NEIGHBOURS @ slope if slope.shape == (BANDS,) else slope
        for name, slope in gradient(theta, batch).items()
    }


def normalised(gradient: Gradient, steps: Mapping[str, float]) -> Gradient:
    """Each gradient over its running root mean square, as in RMSProp, and then in units of its own step."""
    mean_squares: dict[str, Array] = {}
    taken = 0

    def scaled(theta: Parameters, batch: Batch) -> Parameters:
        nonlocal taken
        slopes = gradient(theta, batch)
        taken += bool(slopes)
        for name, slope in slopes.items():
            before = mean_squares.get(name, 0)
            mean_squares[name] = before + max(0.05, 1 / taken) * (slope**2 - before)
        return {name: steps[name] * slope / (np.sqrt(mean_squares[name]) + 1e-5) for name, slope in slopes.items()}

    return scaled


class _Batches:
    """For each iteration, a random draw of at most `limit` examples, in batches of about `size`."""

    def __init__(self, objective: Objective, labelled: Batch, size: int, limit: int, rng: np.random.Generator) -> None:
        self.objective = objective
        self.size = size
        self.limit = limit
        self.rng = rng
        self.examples = [example for example, _ in labelled]
        self.competitors = {place: rivals[:COMPETITORS] for place, (_, rivals) in enumerate(labelled)}

    def __call__(self, iteration: int, theta: Parameters) -> Iterator[Batch]:
        if iteration > 1 and iteration % REFRESH == 1:
            self.competitors.clear()
        drawn = self.rng.permutation(len(self.examples))[: self.limit]
        if stale := sorted(set(drawn) - self.competitors.keys()):
            found = misclassifications(self.objective, [self.examples[i] for i in stale], theta, ONE_WORKER)[1]
            self.competitors |= {i: rivals[:COMPETITORS] for i, rivals in zip(stale, found, strict=True)}
        for batch in np.array_split(drawn, max(math.ceil(len(drawn) / self.size), 1)):
            yield [(self.examples[i], self.competitors[i]) for i in batch]


def free_steps(objective: Objective, settings: AdaptSettings) -> dict[str, float]:
    """The objective's `steps` for the parameters that the settings let move."""
    kinds = {name: _kind_of(name) for name in objective.steps}
    free = [name for name, kind in kinds.items() if settings.parameters is None or kind in settings.parameters]
    if kinds and not free:
        raise UserError(f"parameters must name one that this model has: {', '.join(dict.fromkeys(kinds.values()))}")
    return {name: objective.steps[name] for name in free}


def _kind_of(name: str) -> str:
    """An entry of θ under the name that the settings know it by."""
    return max((kind for kind in PARAMETERS if name.removeprefix("log_").startswith(kind)), key=len)
