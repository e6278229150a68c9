"""From trained GMMs to a hybrid model: align the takes, train the network on them, and weigh it against the GMMs."""

import math

import numpy as np

from edlasr.acoustic.hybrid import Hybrid
from edlasr.acoustic.network import FULL_WEIGHT, Network, first_outputs
from edlasr.acoustic.vts import VtsGmm
from edlasr.arrays import Array
from edlasr.training.augment import Augmenter, Variety
from edlasr.training.network_data import BATCH_FRAMES, NetworkData, label
from edlasr.training.plan import TrainingPlan

EPOCHS, MIN_STEPS, MAX_STEPS = 50, 300, 2700
# A network can take in more variety than the GMMs, and would learn a short noise by heart.
VARIETY = Variety(max_warp=0.22, max_pace=0.25, min_snr=-4.0, noise_frames=40_000, room_chance=0.3)
HALF_WEIGHT_TAKES = 1.5  # with this many takes of a word, the network gets half of its full weight


def add_network(gmm: VtsGmm, plan: TrainingPlan) -> Hybrid:
    from edlasr.training.network import train_network

    settings = plan.settings
    options = plan.settings.network
    takes = label(gmm, plan.takes.examples, plan.workers)
    sources = [one.spectrum for one in plan.takes.cleaner_half.examples]
    augmenter = Augmenter.build(sources, plan.noises, VARIETY, np.random.default_rng(settings.seed))
    data = NetworkData(takes, plan.background, augmenter, settings.augment, not plan.graph.is_one_word, settings.seed)
    steps = math.ceil((options.epochs or EPOCHS) * plan.takes.frame_count / BATCH_FRAMES)
    steps = steps if options.epochs else min(max(steps, MIN_STEPS), MAX_STEPS)
    first_output = first_outputs(gmm.word_models.topology)
    graph = train_network(data, first_output, steps, options, plan.workers.count, plan.checkpoint)
    weight = supported_weight(plan.takes.occurrences) if options.weight is None else options.weight
    return Hybrid(gmm.models, gmm.cepstra, gmm.options, network=Network(graph, weight))


def supported_weight(occurrences: Array) -> float:
    """A network learns a few takes by heart, where the GMMs fall back on their priors."""
    takes = float(np.median(occurrences))
    return FULL_WEIGHT * takes / (takes + HALF_WEIGHT_TAKES)
