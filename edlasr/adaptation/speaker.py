"""Adapting to a speaker without labels: the clean means move, under the VTS mapping, towards what was recognised."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edlasr.adaptation.cascade import Acoustics, Hearing, Tuning
from edlasr.adaptation.distortion import refine
from edlasr.adaptation.vts import each_stream, slopes, warping
from edlasr.arrays import Array
from edlasr.compiled import kernel
from edlasr.features.cepstra import CEPSTRA, FEATURES
from edlasr.hmm.models import SILENCE, WordModels, columns, single
from edlasr.hmm.verdict import Verdict, posteriors

SHARPNESS = 0.1
TRANSFORM_ROUNDS = 2
TRANSFORM_CLIPS = 50  # in each round: a transform has few parameters
CLARITY = 3  # evidence counts by this power of speech's share, as the mapping is least true under the noise

# What leaving things as they are is worth. These make adaptation fade out for a speaker with little speech.
SURROUNDINGS_CLIPS = 1.0
TRANSFORM_FRAMES = 300.0
STATE_FRAMES = 5.0


@dataclass(frozen=True, eq=False)
class Evidence:
    """What one clip says about its speaker: a channel, a warp, and for some `gaussians` a `pull` and its `weight`.

    The last two are (39, gaussians): the gradient of the likelihood at the clean means, and its curvature.
    """

    channel: Array
    warp: float
    gaussians: Array
    pull: Array
    weight: Array

    @classmethod
    def of(cls, hearing: Hearing) -> "Evidence":
        acoustics, full = hearing.acoustics, hearing.full
        chances = posteriors(full.found.scores, SHARPNESS)
        statistics, noisy = full.found.statistics(chances), full.heard.noisy
        distortion = refine(full.heard, statistics, acoustics.prior, hearing.survey.start)
        seen, clarity = np.flatnonzero(statistics[-1] > 0.01), full.heard.jacobian[0] ** CLARITY
        pull, weight = full.heard.through(
            slopes(statistics, noisy.means, noisy.variances)[0], statistics[-1] / noisy.variances
        )
        pull, weight = (columns(one, seen) * clarity[seen] for one in (pull, weight))
        gaussians = acoustics.words.gaussians_of(hearing.words)[seen]
        # Measured from the maximum-likelihood means, or adapting would undo the discriminative training.
        pull += weight * columns(acoustics.drift, gaussians)
        return cls(distortion.channel, distortion.warp, gaussians, pull, weight)


def hear_speaker(acoustics: Acoustics, features: Sequence[Array], tuning: Tuning | None) -> list[Verdict]:
    """Transform all the means, and then shift each state."""
    step = -(-len(features) // TRANSFORM_CLIPS)
    for turn in range(TRANSFORM_ROUNDS):
        acoustics = _transformed(
            acoustics, [Evidence.of(Hearing(acoustics, one)) for one in features[turn % step :: step]]
        )
    distortions, evidence = [], []
    for one in features:
        hearing = Hearing(acoustics, one)
        distortions.append(hearing.survey.distortion)
        evidence.append(Evidence.of(hearing))
    shifted = zip(_shifted(acoustics, evidence), features, distortions, strict=True)
    return [Hearing(own, one, tuning, distortion).verdict() for own, one, distortion in shifted]


def _totals(models: WordModels, evidence: Sequence[Evidence]) -> tuple[Array, Array]:
    pull, weight = np.zeros((2, len(models.log_weights), FEATURES), np.float32)
    for one in evidence:
        pull[one.gaussians] += one.pull.T
        weight[one.gaussians] += one.weight.T
    return pull.T, weight.T


def _transformed(acoustics: Acoustics, evidence: Sequence[Evidence]) -> Acoustics:
    """The speaker's average warp and channel go into the means, and then the most probable affine map (MLLR)."""
    count = len(evidence) + SURROUNDINGS_CLIPS
    warp = warping(sum(one.warp for one in evidence) / count)
    channel = np.zeros((FEATURES, 1), np.float32)
    channel[:CEPSTRA, 0] = sum(one.channel - acoustics.prior.channel for one in evidence) / count
    models, sketched = acoustics.words, acoustics.sketch.means[:, acoustics.sketch.first_gaussian[SILENCE + 1] :]
    centre, spread = sketched.mean(axis=1, keepdims=True), sketched.std(axis=1, keepdims=True) + 1e-3

    def regressors(means: Array) -> Array:
        """(streams, 14, gaussians): each stream's standardised means, and a constant."""
        streams = ((means - centre) / spread).reshape(3, CEPSTRA, means.shape[1])
        return np.concatenate([streams, np.ones_like(streams[:, :1])], axis=1)

    pull, weight = _totals(models, evidence)
    seen = np.flatnonzero(weight[0])
    seen = seen[seen >= models.first_gaussian[SILENCE + 1]]
    x = regressors(models.means[:, seen])[:, None]
    pull, weight = (total[:, seen].reshape(3, CEPSTRA, 1, len(seen)) for total in (pull, weight))
    stiffness = (TRANSFORM_FRAMES / models.variances.mean(axis=1)).reshape(3, CEPSTRA, 1, 1) * np.eye(CEPSTRA + 1)
    rows = np.linalg.solve((x * weight) @ x.swapaxes(2, 3) + stiffness, x @ pull.swapaxes(2, 3))[..., 0]

    def moved(models: WordModels) -> WordModels:
        means, first = each_stream(warp, models.means), models.first_gaussian[SILENCE + 1]
        means[:, first:] += (rows.astype(np.float32) @ regressors(models.means[:, first:])).reshape(FEATURES, -1)
        return replace(models, means=means + channel)

    return replace(acoustics, speech=moved(acoustics.speech), sketch=moved(acoustics.sketch), words=moved(models))


def _shifted(acoustics: Acoustics, evidence: Sequence[Evidence]) -> Iterator[Acoustics]:
    """For each clip, the models with every state shifted by the other clips' evidence.

    Its own is left out, or its first error would confirm itself. The arrays are reused from one clip to the next.
    """
    words = acoustics.words
    pull, weight = (np.add.reduceat(total, words.first_gaussian[:-1], axis=1) for total in _totals(words, evidence))
    weight += STATE_FRAMES / words.variances.mean(axis=1, keepdims=True)
    pull[:, SILENCE] = 0
    shifts = pull / weight
    means = words.means + np.repeat(shifts, np.diff(words.first_gaussian), axis=1)
    sketched = acoustics.sketch.means + np.repeat(shifts, np.diff(acoustics.sketch.first_gaussian), axis=1)
    result = replace(acoustics, words=replace(words, means=means), sketch=replace(acoustics.sketch, means=sketched))
    for own in evidence:
        states, firsts = np.unique(words.state_of_gaussian[own.gaussians], return_index=True)
        own_pull, own_weight = (np.add.reduceat(part, firsts, axis=1) for part in (own.pull, own.weight))
        change = ((pull[:, states] - own_pull) / (weight[:, states] - own_weight) - shifts[:, states]) * (
            states != SILENCE
        )
        for models in result.words, result.sketch:
            _shift(models.means, models.first_gaussian, states, single(change))
        yield result
        for models in result.words, result.sketch:
            _shift(models.means, models.first_gaussian, states, single(-change))


@kernel
def _shift(means: Array, first_gaussian: Array, states: Array, shifts: Array) -> None:
    for d in range(len(means)):
        for place, state in enumerate(states):
            for n in range(first_gaussian[state], first_gaussian[state + 1]):
                means[d, n] += shifts[d, place]
