"""Coarse word models, for a first look at many words: a third of the states, on a third of the frames."""

import numpy as np

from edlasr.arrays import Array, as_float32, offsets
from edlasr.gmm.models import WordModels
from edlasr.hmm.topology import Topology

MERGED = 3  # states into one, and frames for each that is scored


def first_states(topology: Topology) -> Array:
    """The first state of each run of states that is merged. The silence stays a run of its own."""
    counts = -(-topology.state_counts // MERGED)
    word = np.repeat(np.arange(topology.word_count), counts)
    place = np.arange(counts.sum()) - offsets(counts)[word]
    return np.append(0, topology.first_state[word] + place * topology.state_counts[word] // counts[word])


def sampled_frames(count: int) -> Array:
    """Of this many frames, the middle one of each run."""
    return np.minimum(np.arange(MERGED // 2, count + MERGED // 2, MERGED), count - 1)


def coarse(models: WordModels) -> WordModels:
    """Each run becomes one Gaussian with the moments of all of its own, which count by their states' durations."""
    topology, silence = models.topology, models.silence_size
    runs = first_states(topology)
    durations = 1 / (1 - topology.stay)
    starts = models.first_gaussian[runs]
    weights = (durations / models.mixture_sizes)[models.state_of_gaussian]

    def averaged(values: Array) -> Array:
        return (np.add.reduceat(values * weights, starts, axis=-1) / np.add.reduceat(weights, starts))[..., 1:]

    means = averaged(models.means)
    variances = averaged(models.variances + models.means**2) - means**2
    steps = np.maximum(np.add.reduceat(durations, runs) / MERGED, 1.1)
    return WordModels(
        means=as_float32(np.hstack([models.means[:, :silence], means])),
        variances=as_float32(np.hstack([models.variances[:, :silence], variances])),
        log_weights=as_float32(np.append(models.log_weights[:silence], averaged(models.log_weights))),
        first_gaussian=np.append(0, silence + np.arange(len(runs))),
        topology=Topology(1 + offsets(-(-topology.state_counts // MERGED)), as_float32(1 - 1 / steps)),
    )
