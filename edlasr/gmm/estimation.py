"""From statistics to parameters: the maximisation step, and growing or merging mixtures."""

from dataclasses import replace

import numpy as np

from edlasr.arrays import Array, as_float32, offsets
from edlasr.gmm.models import WordModels

MIN_VARIANCE = 1e-5
STAY_RANGE = (0.1, 0.95)
SPLIT_DEVIATIONS = 0.2


def moments(statistics: Array) -> tuple[Array, Array, Array]:
    """Σγx², Σγx and Σγ."""
    dimensions = len(statistics) // 2
    return statistics[:dimensions], statistics[dimensions:-1], statistics[-1]


def estimate_gaussians(statistics: Array, old_means: Array, prior_frames: float) -> tuple[Array, Array]:
    """Means, and variances about those new means, drawn towards the typical one by `prior_frames` frames' worth.

    A Gaussian that saw no frames keeps its mean and takes the typical variance, so nothing is ever NaN.
    """
    squares, sums, counts = moments(statistics)
    means = (sums + 1e-3 * old_means) / (counts + 1e-3)
    scatter = np.maximum(squares - 2 * means * sums + counts * means**2, 0)
    typical = np.maximum(scatter.sum(axis=1, keepdims=True) / counts.sum(), MIN_VARIANCE)
    return means, (scatter + prior_frames * typical) / (counts + prior_frames)


def estimate(models: WordModels, statistics: Array, occurrences: Array, prior_frames: float) -> WordModels:
    """The maximisation step. `occurrences` counts each word in the transcripts; each one leaves every state once."""
    counts = statistics[-1]
    starts = models.first_gaussian[:-1]
    topology = models.topology
    weights = (counts + 1) / np.add.reduceat(counts + 1, starts)[models.state_of_gaussian]
    exits = np.concatenate([[0], np.repeat(occurrences, topology.state_counts)])
    stay = np.clip(1 - exits / np.maximum(np.add.reduceat(counts, starts), 1e-3), *STAY_RANGE)
    return replace(
        models.with_gaussians(*estimate_gaussians(statistics, models.means, prior_frames)),
        log_weights=as_float32(np.log(weights)),
        topology=replace(topology, stay=as_float32(stay)),
    )


def split(models: WordModels, sizes: Array, rng: np.random.Generator) -> WordModels:
    """Grow each state towards `sizes[state]` Gaussians, at most doubling it, by splitting its heaviest ones."""
    state = models.state_of_gaussian
    rank = np.empty(len(state), int)
    rank[np.lexsort((-models.log_weights, state))] = np.arange(len(state)) - models.first_gaussian[state]
    copies = 1 + (rank < (sizes - models.mixture_sizes)[state])
    source = np.repeat(np.arange(len(state)), copies)
    side = (copies[source] - 1) * np.where(np.diff(source, prepend=-1), 1, -1)
    steps = SPLIT_DEVIATIONS * np.sqrt(models.variances) * rng.choice([-1, 1], models.means.shape)
    return replace(
        models.with_gaussians(models.means[:, source] + side * steps[:, source], models.variances[:, source]),
        log_weights=as_float32((models.log_weights - np.log(copies))[source]),
        first_gaussian=offsets(np.bincount(state[source])),
    )
