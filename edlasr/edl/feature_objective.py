"""EDL in the feature domain, where the paper has it: θ shapes the estimate of the clean log-mel energies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edlasr.acoustic.plain import PlainGmm
from edlasr.arrays import Array, as_float32
from edlasr.compensation.environment import Parameters
from edlasr.compensation.feature_environment import noisy_view
from edlasr.compensation.feature_vts import noise_reference
from edlasr.compensation.moreno import moreno_channel
from edlasr.edl.mce import frames_per_word
from edlasr.features.frontend import BANDS
from edlasr.features.levels import quiet_level
from edlasr.gmm.mixture import Mixture
from edlasr.gmm.models import columns
from edlasr.gmm.scoring import Likelihoods, expand, gaussian_coefficients
from edlasr.hmm.graph import WordGraph, Words
from edlasr.hmm.search import search
from edlasr.training.examples import Example
from edlasr.workers import subsample

START_CLIPS = 100
START_ITERATIONS = 4
RHO_CLIPS, LOG_RHO_GRID = 35, range(-2, 6)
FIXED_FLOOR = 0.1  # of the noisy power: the guard at the pole, where the floor is not learnt

# How far a normalised step of GPD moves each parameter: those of the paper, and those that an addition brings.
STEPS = {"noise": 1.0, "log_noise_variance": 1.0, "log_rho": 2.0, "channel": 0.3}
ADDED_STEPS = {
    "floor": {"floor": 2.0, "floor_smoothing": 1.0, "floor_from_frames": 0.07, "floor_from_bands": 0.01},
    "moreno": {"moreno_share": 0.3},
    "denoiser": {"denoiser_strength": 0.3},
    "map": {"map": 0.03, "map_scale": 0.2, "map_shift": 0.2},
}
MAX_FLOOR = 0.9


class Prepared(NamedTuple):
    """`graph` lists the true string and then its competitors, whose `words` it numbers by place."""

    spectrum: Array
    words: Words
    graph: WordGraph
    frames_per_word: float


@dataclass(frozen=True, eq=False)
class FeatureObjective:
    """An `mce.Objective`, with these `additions` to the paper's method."""

    acoustic: PlainGmm
    graph: WordGraph
    additions: frozenset[str]

    @property
    def steps(self) -> dict[str, float]:
        added = (steps for addition, steps in ADDED_STEPS.items() if addition in self.additions)
        return STEPS | {name: step for steps in added for name, step in steps.items()}

    def log_mel(self, theta: Parameters) -> tuple[Array, Array]:
        return theta["noise"], theta["channel"]

    def decoder(self, theta: Parameters | None) -> PlainGmm:
        return self.acoustic.in_environment(theta)

    def prepare(self, example: Example, competitors: Sequence[Words], decoder: PlainGmm, reach: float) -> Prepared:
        """Finding d costs about as much as its gradient, so no example is left out."""
        words, graph = self.graph.select([example.words, *competitors])
        return Prepared(example.spectrum, words, graph, frames_per_word(example))

    def misclassification(self, prepared: Prepared, theta: Parameters) -> tuple[float, Parameters]:
        acoustic = self.acoustic
        compensation = self.acoustic.compensation(prepared.spectrum, theta)
        models = acoustic.word_models.subset(prepared.words)
        table = columns(acoustic.coefficients, acoustic.word_models.gaussians_of(prepared.words))
        likelihoods = Likelihoods.of(models, expand(compensation.features), table)
        found = search(prepared.graph, models.topology, likelihoods.state_scores)
        weights = np.zeros(len(found.scores), np.float32)
        weights[[0, 1 + int(found.scores[1:].argmax())]] = np.array([-1, 1]) / prepared.frames_per_word
        by_features = likelihoods.feature_gradient(found, weights)
        return float(weights @ found.scores), compensation.gradient(by_features)

    def start(self, examples: Sequence[Example]) -> Parameters:
        """Each estimate is fitted alone, and they begin with equal shares."""
        sample = subsample(examples, START_CLIPS)
        clean_speech = self.acoustic.clean_speech
        assert clean_speech is not None
        switches = {"own_noise": "own-noise", "averaging": "averaging", "from_input": "denoiser"}
        theta = self.acoustic.neutral_environment()
        theta |= {name: as_float32([addition in self.additions]) for name, addition in switches.items()}
        spectra = [noisy_view(one.spectrum, theta) for one in sample]
        theta["noise_level"] = np.mean(list(map(quiet_level, spectra)), axis=0)
        theta = fit_noise_and_channel(spectra, clean_speech, theta)
        if "floor" not in self.additions:
            theta["floor"] = np.full(BANDS, np.log(FIXED_FLOOR / (1 - FIXED_FLOOR)), np.float32)
        theta = self._with_likeliest_rho(theta, subsample(sample, RHO_CLIPS))
        shares = [name for name in ("moreno_share", "denoiser_strength") if name in self.steps]
        theta |= {name: np.full(BANDS, 1 / (1 + len(shares)), np.float32) for name in shares}
        return theta | {"moreno_channel": moreno_channel(spectra, clean_speech)}

    def control(self, start: Parameters) -> Parameters:
        return start | {"moreno_share": np.ones(BANDS, np.float32), "denoiser_strength": np.zeros(BANDS, np.float32)}

    def _with_likeliest_rho(self, theta: Parameters, examples: Sequence[Example]) -> Parameters:
        """The ρ under which the transcripts' models find the cleaned speech likeliest."""
        clips = [(one.spectrum, *self.graph.select([one.words])) for one in examples]
        scorers = [PlainGmm(self.acoustic.word_models.subset(words), self.acoustic.cepstra) for _, words, _ in clips]

        def log_likelihood(candidate: Parameters) -> float:
            return sum(
                float(scorer.in_environment(candidate).decode(spectrum, graph).scores[0])
                for scorer, (spectrum, _, graph) in zip(scorers, clips, strict=True)
            )

        return max((theta | {"log_rho": as_float32([value])} for value in LOG_RHO_GRID), key=log_likelihood)


def fit_noise_and_channel(spectra: Sequence[Array], clean: Mixture, theta: Parameters) -> Parameters:
    """EM for μn, σn² and h on noisy frames y, against the GMM of clean speech carried through the mismatch function:

        μy = log(exp(μx + h) + exp(μn))        σy² = J² σx² + (1 - J)² σn²        J = ∂μy/∂h = 1 - ∂μy/∂μn

    h and μn take a Gauss-Newton step together. σn² is scaled by the observed scatter of y over the expected one, where
    the noise is heard. The floor is the expected clean power over the noisy one, where the noise dominates.
    """
    from scipy.special import expit, logit, softmax

    theta = {name: value.copy() for name, value in theta.items()}
    clips = [(expand(spectrum[:, :BANDS]), noise_reference(spectrum, theta)) for spectrum in spectra]
    for _ in range(START_ITERATIONS):
        noise_variance = np.exp(theta["log_noise_variance"])
        hessian = np.tile(np.eye(2), (BANDS, 1, 1))
        gradient = np.zeros((BANDS, 2))
        observed_scatter, expected_scatter = np.ones((2, BANDS))
        masked_log_share, masked_count = np.full((2, BANDS), 1e-9)
        for frames, level in clips:
            speech, noise = clean.means.T + theta["channel"], level + theta["noise"]
            share = expit(speech - noise)
            means = np.logaddexp(speech, noise)
            variances = share**2 * clean.variances.T + (1 - share) ** 2 * noise_variance
            table = gaussian_coefficients(as_float32(means.T), as_float32(variances.T), clean.log_weights)
            statistics = softmax(frames @ table, axis=1).T @ frames
            squares = statistics[:, :BANDS]
            sums = statistics[:, BANDS:-1]
            counts = statistics[:, -1:]
            slopes = np.stack([share, 1 - share], axis=2).transpose(1, 2, 0)
            hessian += (slopes * (counts / variances).T[:, None]) @ slopes.transpose(0, 2, 1)
            gradient += (slopes * ((sums - counts * means) / variances).T[:, None]).sum(axis=2)
            heard = (1 - share) ** 2 / variances**2
            observed_scatter += (heard * (squares - 2 * means * sums + counts * means**2)).sum(axis=0)
            expected_scatter += (heard * counts * variances).sum(axis=0)
            masked_log_share += (counts * (1 - share) * (speech - means)).sum(axis=0)
            masked_count += (counts * (1 - share)).sum(axis=0)
        step = np.clip(np.linalg.solve(hessian, gradient[..., None])[..., 0], -2, 2)
        theta["channel"] += step[:, 0]
        theta["noise"] += step[:, 1]
        theta["log_noise_variance"] += np.log(np.clip(observed_scatter / expected_scatter, 0.3, 3))
        theta["floor"] = as_float32(logit(np.minimum(np.exp(masked_log_share / masked_count), MAX_FLOOR)))
    return theta
