"""Adapting to a speaker: the clean means move, under the VTS mapping, towards what was said or recognised."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edlasr.arrays import Array, as_float32
from edlasr.compensation.distortion import DistortionEstimator
from edlasr.compensation.model_set import ModelSet
from edlasr.compensation.model_vts import each_stream, gaussian_gradients, warping
from edlasr.compensation.passes import Pass
from edlasr.compiled import kernel
from edlasr.features.cepstra import CEPSTRA, FEATURES
from edlasr.gmm.models import WordModels, columns
from edlasr.hmm.graph import Words
from edlasr.hmm.topology import SILENCE

SHARE_POWER = 3  # statistics count by this power of speech's share, as the mapping is least true under the noise
MIN_OCCUPANCY = 0.01

# What leaving things as they are is worth. These make adaptation fade out for a speaker with little speech.
PRIOR_UTTERANCES = 1.0
TRANSFORM_FRAMES = 300.0
STATE_FRAMES = 5.0


@dataclass(frozen=True, eq=False)
class SpeakerStatistics:
    """What one utterance says about its speaker: a channel, a warp, and something of the `gaussians` that it used.

    `gaussians` are in order. `gradient` and `curvature` are (39, gaussians): those of the log-likelihood, at the clean
    means.
    """

    channel: Array
    warp: float
    gaussians: Array
    gradient: Array
    curvature: Array

    @classmethod
    def of(
        cls, models: ModelSet, words: Words, done: Pass, weights: Array, estimator: DistortionEstimator
    ) -> SpeakerStatistics:
        """`done` is a pass of the full models of these `words`, whose strings have these posterior `weights`."""
        statistics = done.statistics(weights)
        compensated = done.compensated
        noisy = done.compensated.noisy
        distortion = estimator.refine(compensated, statistics)
        gaussians = models.words.gaussians_of(words)
        used = np.flatnonzero(statistics[-1] > MIN_OCCUPANCY)
        used = used[gaussians[used].argsort()]
        by_mean = gaussian_gradients(statistics, noisy.means, noisy.variances)[0]
        trust = compensated.jacobian[0, used] ** SHARE_POWER
        gradient, curvature = (
            columns(one, used) * trust for one in compensated.through(by_mean, statistics[-1] / noisy.variances)
        )
        # Measured from the maximum-likelihood means, or adapting would undo the discriminative training.
        gradient += curvature * columns(models.drift, gaussians[used])
        return cls(distortion.channel, distortion.warp, gaussians[used], gradient, curvature)


def _totals(models: WordModels, utterances: Sequence[SpeakerStatistics]) -> tuple[Array, Array]:
    gradient, curvature = np.zeros((2, len(models.log_weights), FEATURES), np.float32)
    for one in utterances:
        gradient[one.gaussians] += one.gradient.T
        curvature[one.gaussians] += one.curvature.T
    return gradient.T, curvature.T


def transform_means(models: ModelSet, utterances: Sequence[SpeakerStatistics]) -> ModelSet:
    """Put the speaker's average warp and channel into the means, and then the most probable affine map (MLLR).

    With ξ a Gaussian's standardised means in one stream and a constant, feature d of that stream moves by wᵀ ξ:

        w = (Σ curvature ξ ξᵀ + prior I)⁻¹ Σ gradient ξ
    """
    count = len(utterances) + PRIOR_UTTERANCES
    warp = warping(sum(one.warp for one in utterances) / count)
    channel = np.zeros((FEATURES, 1), np.float32)
    channel[:CEPSTRA, 0] = sum(one.channel - models.prior.channel for one in utterances) / count
    words = models.words
    state_means = models.fast_match.means[:, models.fast_match.silence_size :]
    centre = state_means.mean(axis=1, keepdims=True)
    spread = state_means.std(axis=1, keepdims=True) + 1e-3

    def regressors(means: Array) -> Array:
        """ξ, as (streams, 14, gaussians)."""
        streams = ((means - centre) / spread).reshape(3, CEPSTRA, means.shape[1])
        return np.concatenate([streams, np.ones_like(streams[:, :1])], axis=1)

    gradient, curvature = _totals(words, utterances)
    used = np.flatnonzero(curvature[0])
    used = used[used >= words.silence_size]
    xi = regressors(words.means[:, used])[:, None]
    gradient, curvature = (total[:, used].reshape(3, CEPSTRA, 1, len(used)) for total in (gradient, curvature))
    prior = (TRANSFORM_FRAMES / words.variances.mean(axis=1)).reshape(3, CEPSTRA, 1, 1) * np.eye(CEPSTRA + 1)
    rows = np.linalg.solve((xi * curvature) @ xi.swapaxes(2, 3) + prior, xi @ gradient.swapaxes(2, 3))[..., 0]

    def moved(own: WordModels) -> WordModels:
        means = each_stream(warp, own.means)
        first = own.silence_size
        means[:, first:] += (rows.astype(np.float32) @ regressors(own.means[:, first:])).reshape(FEATURES, -1)
        return replace(own, means=means + channel)

    return replace(models, speech=moved(models.speech), fast_match=moved(models.fast_match), words=moved(words))


class StateShifts:
    """A MAP shift of each state's means: Σ gradient / (Σ curvature + prior), over its Gaussians and the utterances."""

    def __init__(self, models: ModelSet, utterances: Sequence[SpeakerStatistics]) -> None:
        words = models.words
        self.utterances = utterances
        self.gradient, self.curvature = (
            np.add.reduceat(total, words.first_gaussian[:-1], axis=1) for total in _totals(words, utterances)
        )
        self.curvature += STATE_FRAMES / words.variances.mean(axis=1, keepdims=True)
        self.gradient[:, SILENCE] = 0
        self.shifts = self.gradient / self.curvature

        def shifted(own: WordModels) -> WordModels:
            return replace(own, means=own.means + np.repeat(self.shifts, own.mixture_sizes, axis=1))

        self.models = replace(models, words=shifted(words), fast_match=shifted(models.fast_match))

    def leave_one_out(self) -> Iterator[ModelSet]:
        """For each utterance, the models as the others shift them, so that its first error cannot confirm itself.

        The arrays are reused from one utterance to the next.
        """
        both = self.models.words, self.models.fast_match
        for own in self.utterances:
            states, firsts = np.unique(both[0].state_of_gaussian[own.gaussians], return_index=True)
            gradient = self.gradient[:, states] - np.add.reduceat(own.gradient, firsts, axis=1)
            curvature = self.curvature[:, states] - np.add.reduceat(own.curvature, firsts, axis=1)
            change = as_float32((gradient / curvature - self.shifts[:, states]) * (states != SILENCE))
            for models in both:
                _shift(models.means, models.first_gaussian, states, change)
            yield self.models
            for models in both:
                _shift(models.means, models.first_gaussian, states, -change)


@kernel
def _shift(means: Array, first_gaussian: Array, states: Array, shifts: Array) -> None:
    """μ(d, n) += shift(d, s), for the Gaussians n of each of the states s."""
    for d in range(len(means)):
        for place, state in enumerate(states):
            for n in range(first_gaussian[state], first_gaussian[state + 1]):
                means[d, n] += shifts[d, place]
