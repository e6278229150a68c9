"""One pass of model-domain VTS over an utterance: compensate the models, score the frames, and search."""

from dataclasses import dataclass

import numpy as np

from edlasr.arrays import Array
from edlasr.compensation.distortion import DistortionEstimator
from edlasr.compensation.model_vts import Compensated, Distortion, Gradient, compensate
from edlasr.gmm.models import WordModels
from edlasr.gmm.scoring import ONLY_STRING, Likelihoods
from edlasr.hmm.graph import WordGraph
from edlasr.hmm.search import Search, search
from edlasr.hmm.topology import SILENCE

PART_GAUSSIANS, MIN_PARTS = 1500, 5  # fewer parts do not repay copying them out


@dataclass(frozen=True, eq=False)
class Pass:
    """In its methods, `weights` has an entry for each of `found.strings`."""

    compensated: Compensated
    likelihoods: Likelihoods
    found: Search

    def statistics(self, weights: Array = ONLY_STRING) -> Array:
        return self.likelihoods.statistics(self.found, weights)

    def gradient(self, weights: Array = ONLY_STRING) -> Gradient:
        """The gradient of the weighted sum of the strings' scores."""
        return self.compensated.gradient(self.statistics(weights))

    def refined(self, estimator: DistortionEstimator, index: int | np.integer = 0) -> Distortion:
        """The distortion after one step on the path of one string."""
        weights = np.zeros(len(self.found.scores), np.float32)
        weights[index] = 1
        return estimator.refine(self.compensated, self.statistics(weights))


def compensate_and_search(
    models: WordModels,
    frames: Array,
    distortion: Distortion,
    graph: WordGraph,
    nbest: int = 1,
    beam: float = np.inf,
    added: Array | None = None,
) -> Pass:
    """`frames` are expanded. `added` is (frames, states): scores from elsewhere, which the search adds to its own."""
    compensated = compensate(models, distortion)
    likelihoods = Likelihoods.of(compensated.noisy, frames)
    scores = likelihoods.state_scores if added is None else likelihoods.state_scores + added
    return Pass(compensated, likelihoods, search(graph, models.topology, scores, nbest, beam))


def noisy_scores(models: WordModels, frames: Array, distortion: Distortion) -> Array:
    """Just the state scores of a pass. Many words are taken a few at a time, so that their arrays stay in the cache."""

    def scores_of(part: WordModels) -> Array:
        return Likelihoods.of(compensate(part, distortion).noisy, frames).state_scores

    part_count = round(len(models.log_weights) / PART_GAUSSIANS)
    first_state = models.topology.first_state
    if part_count < MIN_PARTS:
        return scores_of(models)
    scores = np.empty((len(frames), first_state[-1]), np.float32)
    for words in filter(len, np.array_split(np.arange(models.topology.word_count), part_count)):
        own = scores_of(models.subset(words))
        scores[:, SILENCE] = own[:, SILENCE]
        scores[:, first_state[words[0]] : first_state[words[-1] + 1]] = own[:, 1:]
    return scores
