"""Adapting to a speaker without labels: the clean means move, under the VTS mapping, towards what was recognised."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edlasr.adaptation.cascade import Acoustics, Hearing, Tuning
from edlasr.adaptation.vts import each_stream, slopes, warping
from edlasr.arrays import Array
from edlasr.features.cepstra import CEPSTRA, FEATURES
from edlasr.hmm.models import SILENCE, WordModels
from edlasr.hmm.verdict import Verdict, posteriors

SHARPNESS = 0.06
TRANSFORM_ROUNDS = 1
STATE_ROUNDS = 1
TRANSFORM_FRAMES = 300.0  # how many frames of speech the identity transform is worth
STATE_FRAMES = 10.0  # likewise for leaving a state where it is
SURROUNDINGS_CLIPS = 1.0
TIGHTEN = 2.0
FULL = 0
ANCHOR = 1


@dataclass(frozen=True, eq=False)
class Evidence:
    """What one clip says about the clean means of some `gaussians`: the gradient `pull`, and its `weight`.

    Both are (39, gaussians). The weight is small where noise hides the speech.
    """

    verdict: Verdict
    channel: Array
    warp: float
    gaussians: Array
    pull: Array
    weight: Array

    @classmethod
    def of(cls, hearing: Hearing, models: WordModels) -> "Evidence":
        verdict, heard, distortion = hearing.verdict(), hearing.full.heard, hearing.survey.distortion
        statistics = hearing.full.found.statistics(posteriors(verdict.scores[hearing.words], SHARPNESS))
        by_mean, _ = slopes(statistics, heard.noisy.means, heard.noisy.variances)
        pull, weight = heard.through(by_mean, statistics[-1] / heard.noisy.variances)
        if ANCHOR:
            pull += ANCHOR * weight * OFFSET[:, models.gaussians_of(hearing.words)]
        seen = np.flatnonzero(statistics[-1] > 0.01)
        gaussians = models.gaussians_of(hearing.words)[seen]
        return cls(verdict, distortion.channel, distortion.warp, gaussians, pull[:, seen], weight[:, seen])


def hear_speaker(acoustics: Acoustics, features: Sequence[Array], tuning: Tuning | None) -> list[Verdict]:
    """A transform of all means first, then a shift of each state.

    A clip's own evidence is left out of the shifts that it is heard with, or its first error would confirm itself.
    """
    evidence = [Evidence.of(Hearing(acoustics, one, tuning), acoustics.words) for one in features]
    prior = acoustics.prior
    for _ in range(TRANSFORM_ROUNDS):
        acoustics = _transformed(acoustics, evidence)
        trust = len(features) / (len(features) + 10)
        acoustics = replace(
            acoustics, prior=replace(prior, channel_precision=prior.channel_precision * (1 + TIGHTEN * trust))
        )
        evidence = [Evidence.of(Hearing(acoustics, one, tuning), acoustics.words) for one in features]
    models = acoustics.words
    stiffness = STATE_FRAMES / models.variances.mean(axis=1, keepdims=True)
    for _ in range(STATE_ROUNDS):
        pull, weight = (
            np.add.reduceat(total, models.first_gaussian[:-1], axis=1) for total in _totals(models, evidence)
        )
        fresh = []
        for clip, own in zip(features, evidence, strict=True):
            states, firsts = np.unique(models.state_of_gaussian[own.gaussians], return_index=True)
            others_pull, others_weight = pull.copy(), weight + stiffness
            others_pull[:, states] -= np.add.reduceat(own.pull, firsts, axis=1)
            others_weight[:, states] -= np.add.reduceat(own.weight, firsts, axis=1)
            shifts = others_pull / others_weight
            shifts[:, SILENCE] = 0
            moved = {name: _shifted(getattr(acoustics, name), shifts) for name in ("sketch", "words")}
            new = Evidence.of(Hearing(replace(acoustics, **moved), clip, tuning), models)
            fresh.append(replace(new, pull=new.pull + new.weight * shifts[:, models.state_of_gaussian[new.gaussians]]))
        evidence = fresh
    return [one.verdict for one in evidence]


def _shifted(models: WordModels, shifts: Array) -> WordModels:
    return replace(models, means=models.means + np.repeat(shifts, np.diff(models.first_gaussian), axis=1))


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
    models, speech = acoustics.words, slice(acoustics.words.first_gaussian[SILENCE + 1], None)
    voiced = each_stream(warp, models.means)[:, speech]
    centre, spread = voiced.mean(axis=1, keepdims=True), voiced.std(axis=1, keepdims=True) + 1e-3
    B = 1 if FULL else 3

    def regressors(means: Array) -> Array:
        """(streams, 14, gaussians): each stream's standardised means, and a constant."""
        streams = ((means - centre) / spread).reshape(B, FEATURES // B, -1)
        return np.concatenate([streams, np.ones_like(streams[:, :1])], axis=1)

    pull, weight = (total[:, speech] for total in _totals(models, evidence))
    seen = np.flatnonzero(weight[0])
    x = regressors(voiced[:, seen])[:, None]
    pull, weight = (total[:, seen].reshape(B, FEATURES // B, 1, -1) for total in (pull, weight))
    stiffness = (TRANSFORM_FRAMES / models.variances.mean(axis=1)).reshape(B, -1, 1, 1) * np.eye(FEATURES // B + 1)
    rows = np.linalg.solve((x * weight) @ x.swapaxes(2, 3) + stiffness, x @ pull.swapaxes(2, 3))[..., 0]

    def moved(models: WordModels) -> WordModels:
        means, first = each_stream(warp, models.means), models.first_gaussian[SILENCE + 1]
        means[:, first:] += (rows.astype(np.float32) @ regressors(means[:, first:])).reshape(FEATURES, -1)
        return replace(models, means=means + channel)

    return Acoustics(moved(acoustics.speech), moved(acoustics.sketch), moved(models), acoustics.prior)
