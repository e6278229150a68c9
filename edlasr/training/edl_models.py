"""EDL in the model domain: maximum likelihood sets the prior, and MCE learns offsets to each finalist's distortion."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edlasr.acoustic.multipass import Finalist
from edlasr.acoustic.vts import VtsGmm
from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.compensation.passes import compensate_and_search
from edlasr.features.cepstra import DCT
from edlasr.hmm.graph import WordGraph
from edlasr.jobs import subsample
from edlasr.training.examples import Example
from edlasr.training.mce import frames_per_word

START_UTTERANCES = 400
START_ITERATIONS = 2
COMPETITORS = 2

# How far a GPD step moves each offset.
STEPS = {"noise": 0.7, "log_noise_variance": 0.7, "channel": 0.2, "log_phase": 0.4}


class Prepared(NamedTuple):
    """The true string is the first of the `finalists`."""

    frames: Array
    finalists: list[Finalist]
    frames_per_word: float


@dataclass(frozen=True, eq=False)
class ModelObjective:
    """An `mce.Objective`."""

    acoustic: VtsGmm
    graph: WordGraph

    steps = STEPS

    def smoothed(self, gradient: Array) -> Array:
        return gradient

    def log_mel(self, theta: Parameters) -> tuple[Array, Array]:
        return theta["noise"] @ DCT, (theta["prior_channel"] + theta["channel"]) @ DCT

    def decoder(self, theta: Parameters | None) -> VtsGmm:
        return self.acoustic.in_environment(theta)

    def start(self, examples: Sequence[Example]) -> Parameters:
        """The average channel and noise variance of the utterances, each fitted on its own transcript."""
        theta = self.acoustic.neutral_environment()
        for _ in range(START_ITERATIONS):
            acoustic, found = self.decoder(theta), []
            for example in subsample(examples, START_UTTERANCES):
                passes, (words, graph) = (
                    acoustic.passes(example.spectrum, self.graph),
                    self.graph.select([example.words]),
                )
                done = compensate_and_search(
                    acoustic.word_models.subset(words), passes.frames, passes.distortion, graph
                )
                found.append(done.refined(passes.estimator))
            theta["prior_channel"] = np.mean([one.channel for one in found], axis=0)
            theta["prior_noise_variance"] = np.exp(np.mean([np.log(one.noise_variance) for one in found], axis=0))
        return theta

    def prepare(self, example: Example, theta: Parameters) -> Prepared | None:
        passes = self.decoder(theta).passes(example.spectrum, self.graph, COMPETITORS)
        if not (competitors := passes.result().competitors(example.words, COMPETITORS)):
            return None
        words, graph = self.graph.select([example.words, *competitors])
        done = compensate_and_search(self.acoustic.word_models.subset(words), passes.frames, passes.distortion, graph)
        finalists = [passes.finalist(done, index) for index in range(1 + len(competitors))]
        return Prepared(passes.frames, finalists, frames_per_word(example))

    def misclassification(self, prepared: Prepared, theta: Parameters) -> tuple[float, Parameters]:
        passes = [one.search(prepared.frames, theta) for one in prepared.finalists]
        scores = np.array([done.found.scores[0] for done in passes]) + [one.log_prior for one in prepared.finalists]
        competitor, total = 1 + int(scores[1:].argmax()), dict.fromkeys(STEPS, np.zeros(1))
        for index, sign in (competitor, 1), (0, -1):
            distortion, gradient = passes[index].compensated.distortion, passes[index].gradient().distortion
            parts: dict[str, Array | float] = {
                "noise": gradient.noise,
                "channel": gradient.channel,
                "log_noise_variance": gradient.noise_variance * distortion.noise_variance,
                "log_phase": gradient.phase * distortion.phase,
            }
            total = {name: total[name] + sign / prepared.frames_per_word * parts[name] for name in STEPS}
        return float(scores[competitor] - scores[0]) / prepared.frames_per_word, total
