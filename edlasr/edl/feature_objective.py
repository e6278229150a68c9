"""EDL in the feature domain, as the paper has it: θ shapes the estimate of the clean log-mel energies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edlasr.acoustic.plain import PlainGmm
from edlasr.arrays import Array, as_float32
from edlasr.compensation.environment import Parameters
from edlasr.compensation.feature_vts import FeatureCompensation, NoisySpectrum, neutral_environment
from edlasr.edl.mce import frames_per_word
from edlasr.features.frontend import BANDS
from edlasr.features.levels import quiet_level
from edlasr.gmm.models import columns
from edlasr.gmm.scoring import Likelihoods, expand, gaussian_coefficients
from edlasr.hmm.graph import WordGraph, Words
from edlasr.hmm.search import search
from edlasr.training.examples import Example
from edlasr.workers import subsample

START_CLIPS = 100
START_ITERATIONS = 4
RHO_CLIPS, LOG_RHO_GRID = 35, range(6)

# How far a GPD step moves each kind of parameter.
STEPS = {
    "noise": 1.0,
    "log_noise_variance": 1.0,
    "log_rho": 2.0,
    "channel": 0.3,
    "floor": 2.0,
    "floor_smoothing": 1.0,
    "floor_from_frames": 0.07,
    "floor_from_bands": 0.01,
}
MAX_FLOOR = 0.9


class Prepared(NamedTuple):
    """`graph` lists the true string and then its competitors, whose `words` it numbers by place."""

    noisy: NoisySpectrum
    words: Words
    graph: WordGraph
    frames_per_word: float


@dataclass(frozen=True, eq=False)
class FeatureObjective:
    """An `mce.Objective`."""

    acoustic: PlainGmm
    graph: WordGraph

    steps = STEPS

    def log_mel(self, theta: Parameters) -> tuple[Array, Array]:
        return theta["noise"], theta["channel"]

    def decoder(self, theta: Parameters | None) -> PlainGmm:
        return self.acoustic.in_environment(theta)

    def prepare(self, example: Example, competitors: Sequence[Words], decoder: PlainGmm, reach: float) -> Prepared:
        """Finding d costs about as much as its gradient, so no example is left out."""
        words, graph = self.graph.select([example.words, *competitors])
        return Prepared(NoisySpectrum(example.spectrum), words, graph, frames_per_word(example))

    def misclassification(self, prepared: Prepared, theta: Parameters) -> tuple[float, Parameters]:
        acoustic, compensation = self.acoustic, FeatureCompensation(prepared.noisy, theta)
        features, models = acoustic.cepstra.features(compensation.clean), acoustic.word_models.subset(prepared.words)
        table = columns(acoustic.coefficients, acoustic.word_models.gaussians_of(prepared.words))
        likelihoods = Likelihoods.of(models, expand(features), table)
        found = search(prepared.graph, models.topology, likelihoods.state_scores)
        weights = np.zeros(len(found.scores), np.float32)
        weights[[0, 1 + int(found.scores[1:].argmax())]] = np.array([-1, 1]) / prepared.frames_per_word
        by_features = likelihoods.feature_gradient(found, weights)
        return float(weights @ found.scores), compensation.gradient(acoustic.cepstra.backpropagate(by_features))

    def start(self, examples: Sequence[Example]) -> Parameters:
        sample = subsample(examples, START_CLIPS)
        return self._with_likeliest_rho(self._noise_and_channel(sample), subsample(sample, RHO_CLIPS))

    def _with_likeliest_rho(self, theta: Parameters, examples: Sequence[Example]) -> Parameters:
        """The ρ under which the transcripts' models find the cleaned speech likeliest."""
        clips = [(NoisySpectrum(one.spectrum), *self.graph.select([one.words])) for one in examples]
        scorers = [PlainGmm(self.acoustic.word_models.subset(words), self.acoustic.cepstra) for _, words, _ in clips]

        def log_likelihood(candidate: Parameters) -> float:
            return sum(
                float(scorer.decode(FeatureCompensation(noisy, candidate).clean, graph).scores[0])
                for scorer, (noisy, _, graph) in zip(scorers, clips, strict=True)
            )

        return max((theta | {"log_rho": as_float32([value])} for value in LOG_RHO_GRID), key=log_likelihood)

    def _noise_and_channel(self, examples: Sequence[Example]) -> Parameters:
        """EM for μn, Σn and h on the noisy frames, against the clean GMM mapped through the mismatch function.

        The floor is the expected clean power over the noisy one, where the noise dominates.
        """
        from scipy.special import expit, logit, softmax

        theta, gmm = neutral_environment(), self.acoustic.clean_speech
        assert gmm is not None
        clips = [(expand(one.spectrum[:, :BANDS]), quiet_level(one.spectrum)) for one in examples]
        for _ in range(START_ITERATIONS):
            noise_variance = np.exp(theta["log_noise_variance"])
            hessian, gradient = np.tile(np.eye(2), (BANDS, 1, 1)), np.zeros((BANDS, 2))
            scatter, masked = np.ones((2, BANDS)), np.full((2, BANDS), 1e-9)
            for frames, level in clips:
                speech, noise = gmm.means.T + theta["channel"], level + theta["noise"]
                share, means = expit(speech - noise), np.logaddexp(speech, noise)
                variances = share**2 * gmm.variances.T + (1 - share) ** 2 * noise_variance
                table = gaussian_coefficients(as_float32(means.T), as_float32(variances.T), gmm.log_weights)
                statistics = softmax(frames @ table, axis=1).T @ frames
                squares, sums, counts = statistics[:, :BANDS], statistics[:, BANDS:-1], statistics[:, -1:]
                slopes = np.stack([share, 1 - share], axis=2).transpose(1, 2, 0)
                hessian += (slopes * (counts / variances).T[:, None]) @ slopes.transpose(0, 2, 1)
                gradient += (slopes * ((sums - counts * means) / variances).T[:, None]).sum(axis=2)
                heard = (1 - share) ** 2 / variances**2
                scatter[0] += (heard * (squares - 2 * means * sums + counts * means**2)).sum(axis=0)
                scatter[1] += (heard * counts * variances).sum(axis=0)
                masked[0] += (counts * (1 - share) * (speech - means)).sum(axis=0)
                masked[1] += (counts * (1 - share)).sum(axis=0)
            step = np.clip(np.linalg.solve(hessian, gradient[..., None])[..., 0], -2, 2)
            theta["channel"] += step[:, 0]
            theta["noise"] += step[:, 1]
            theta["log_noise_variance"] += np.log(np.clip(scatter[0] / scatter[1], 0.3, 3))
            theta["floor"] = as_float32(logit(np.minimum(np.exp(masked[0] / masked[1]), MAX_FLOOR)))
        return theta
