"""EDL in the model domain: maximum likelihood sets the prior and the room, and MCE moves all of θ but the prior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from edlasr.acoustic.multipass import Finalist
from edlasr.acoustic.vts import VtsGmm
from edlasr.arrays import Array, as_float32
from edlasr.compensation.environment import GaussianMap, Parameters
from edlasr.compensation.room import Dereverberation, estimate_t60, room_of
from edlasr.edl.mce import frames_per_word
from edlasr.features.cepstra import DCT
from edlasr.gmm.scoring import expand
from edlasr.hmm.graph import WordGraph, Words
from edlasr.training.examples import Example
from edlasr.workers import subsample

START_UTTERANCES = 100
START_ITERATIONS = 2

# How far a GPD step moves each parameter.
STEPS = {
    "noise": 0.3,
    "log_noise_variance": 0.3,
    "channel": 0.1,
    "log_phase": 0.2,
    "room_level": 1.5,
    "room_decay": 0.5,
    "room_floor": 1.5,
    "room_filter": 0.1,
    "means_map": 0.03,
    "variances_scale": 0.2,
    "variances_pooling": 0.3,
}


class Prepared(NamedTuple):
    """`finalists` are the true string and its best competitor, with their models as they are outside θ.

    `words` has the vocabulary of each.
    """

    spectrum: Array
    words: list[Words]
    finalists: list[Finalist]
    frames_per_word: float


@dataclass(frozen=True, eq=False)
class ModelObjective:
    """An `mce.Objective`. None of the `additions` changes it."""

    acoustic: VtsGmm
    graph: WordGraph
    additions: frozenset[str]

    steps: ClassVar[dict[str, float]] = STEPS

    def log_mel(self, theta: Parameters) -> tuple[Array, Array]:
        return theta["noise"] @ DCT, (theta["prior_channel"] + theta["channel"]) @ DCT

    def decoder(self, theta: Parameters | None) -> VtsGmm:
        return self.acoustic.in_environment(theta)

    def start(self, examples: Sequence[Example]) -> Parameters:
        """The room's decay, and then the average channel and noise variance, fitted on each utterance's transcript."""
        sample = subsample(examples, START_UTTERANCES)
        theta = self.acoustic.neutral_environment() | room_of(estimate_t60([one.spectrum for one in sample]))
        for _ in range(START_ITERATIONS):
            acoustic = self.decoder(theta)
            found = []
            for example in sample:
                passes = acoustic.passes(example.spectrum, self.graph)
                words, graph = self.graph.select([example.words])
                found.append(passes.full_pass(words, graph, passes.distortion).refined(passes.estimator))
            theta["prior_channel"] = np.mean([one.channel for one in found], axis=0)
            theta["prior_noise_variance"] = np.exp(np.mean([np.log(one.noise_variance) for one in found], axis=0))
        return theta

    def control(self, start: Parameters) -> None:
        return None

    def prepare(self, example: Example, competitors: Sequence[Words], decoder: VtsGmm, reach: float) -> Prepared | None:
        passes = decoder.passes(example.spectrum, self.graph)
        strings = [example.words, *competitors]
        words, graph = self.graph.select(strings)
        done = passes.full_pass(words, graph, passes.distortion)
        best = 1 + int(done.found.scores[1:].argmax())
        if done.found.scores[0] - done.found.scores[best] > reach * frames_per_word(example):
            return None
        vocabularies = [self.graph.select([strings[index]])[0] for index in (0, best)]
        finalists = [
            replace(passes.finalist(words, done, index), models=self.acoustic.word_models.subset(own))
            for index, own in zip((0, best), vocabularies, strict=True)
        ]
        return Prepared(example.spectrum, vocabularies, finalists, frames_per_word(example))

    def misclassification(self, prepared: Prepared, theta: Parameters) -> tuple[float, Parameters]:
        return self.measure(prepared, theta)[:2]

    def measure(self, prepared: Prepared, theta: Parameters) -> tuple[float, Parameters, list[Array]]:
        """d, its gradient, and the states on the path of each finalist."""
        room = Dereverberation(prepared.spectrum, theta)
        cepstra = self.acoustic.cepstra
        frames = expand(cepstra.features(room.clean))
        margin = 0.0
        by_features = []
        paths = []
        total = dict[str, Array]()
        for finalist, sign in zip(prepared.finalists, (-1, 1), strict=True):
            gaussians = GaussianMap(finalist.models, theta)
            weight = as_float32([sign / prepared.frames_per_word])
            done = replace(finalist, models=gaussians.mapped).search(frames, theta)
            margin += sign * (float(done.found.scores[0]) + finalist.log_prior) / prepared.frames_per_word
            distortion = done.compensated.distortion
            gradient = done.gradient(weight)
            parts = gaussians.gradient(gradient) | {
                "noise": gradient.distortion.noise,
                "channel": gradient.distortion.channel,
                "log_noise_variance": gradient.distortion.noise_variance * distortion.noise_variance,
                "log_phase": np.array([gradient.distortion.phase * distortion.phase]),
            }
            total = {name: total.get(name, 0) + part for name, part in parts.items()}
            paths.append(done.found.path(0).states)
            by_features.append(done.likelihoods.feature_gradient(done.found, weight))
        return margin, total | room.gradient(cepstra.backpropagate(by_features[0] + by_features[1])), paths
