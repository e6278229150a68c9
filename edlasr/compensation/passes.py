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


@dataclass(frozen=True, eq=False)
class Pass:
    """In its methods, `weights` has an entry for each of `found.strings`."""

    compensated: Compensated
    likelihoods: Likelihoods
    found: Search

    def statistics(self, weights: Array = ONLY_STRING) -> Array:
        return self.likelihoods.statistics(self.found, weights)

    def gradient(self, weights: Array = ONLY_STRING) -> Gradient:
        """Of the weighted sum of the strings' scores."""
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
