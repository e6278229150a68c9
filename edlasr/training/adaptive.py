"""Noise-adaptive training: the clean models that fit all utterances best, once compensated for each."""

from dataclasses import replace
from functools import partial

import numpy as np

from edlasr.arrays import Array, as_float32
from edlasr.compensation.distortion import DistortionEstimator, Prior
from edlasr.compensation.model_set import ModelSet
from edlasr.compensation.model_vts import Compensated, Distortion, compensate
from edlasr.compensation.options import VtsOptions
from edlasr.compensation.passes import compensate_and_search
from edlasr.features.cepstra import CEPSTRA
from edlasr.gmm.estimation import split
from edlasr.gmm.models import WordModels
from edlasr.gmm.scoring import Likelihoods, expand
from edlasr.hmm.graph import WordGraph
from edlasr.hmm.topology import Topology
from edlasr.training.examples import Sums, TrainingSet
from edlasr.training.viterbi import Expectation, best_path_expectation
from edlasr.workers import Workers

CHANNEL_PRECISION = np.array([0.5, 1, 1, 2, 2] + [4] * (CEPSTRA - 5), np.float32)
SILENCE_DROP = 10.0  # in c0: the first silence is lowered, so that the noise has to explain the pauses
SPEECH_GAUSSIANS = 32
SPEECH_STAY = 0.97
FAST_MATCH_PASSES = 2
MAX_STEP = 0.7  # deviations
_CHANNEL, _NOISE, _NOISE_VARIANCE = slice(CEPSTRA), slice(CEPSTRA, 2 * CEPSTRA), slice(2 * CEPSTRA, -1)


class AdaptiveTrainer:
    """EM over the clean models, and a Gauss-Newton step on each utterance's distortion in every pass.

    `models` were trained on the cleaner utterances, as if those were clean.
    """

    def __init__(self, data: TrainingSet, models: WordModels, options: VtsOptions, workers: Workers) -> None:
        self.data, self.options, self.workers = data, options, workers
        silence = slice(models.silence_size)
        means = models.means.copy()
        means[0, silence] -= SILENCE_DROP
        self.models = replace(models, means=means)
        self.prior = Prior(np.zeros(CEPSTRA, np.float32), CHANNEL_PRECISION, models.variances[:, silence].min(axis=1))
        self.distortions: Array | None = None  # a row for each example, as `_packed` makes it

    def iterate(self, expectation: Expectation = best_path_expectation) -> float:
        """One pass. Returns the log-likelihood per frame from before it."""
        gather = partial(_clean_sums, expectation, self.prior, self.options)
        sums = self.data.accumulate(self.models, gather, self.workers, self.distortions)
        self.models = _bounded(self.data.estimate(self.models, sums.statistics), self.models)
        # Any channel could be moved into the means: keep the average channel at zero.
        self.distortions = np.array(sums.memory)
        centre = self.distortions[:, _CHANNEL].mean(axis=0)
        self.models.means[:CEPSTRA] += centre[:, None]
        self.distortions[:, _CHANNEL] -= centre
        log_variance = np.log(self.distortions[:, _NOISE_VARIANCE]).mean(axis=0)
        self.prior = replace(self.prior, noise_variance=np.exp(log_variance))
        return sums.log_likelihood / self.data.frame_count

    def train(self, sizes: Array, baum_welch_passes: int, seed: int) -> ModelSet:
        """Grow the models to `sizes[state]` Gaussians. Baum-Welch takes the place of the last Viterbi pass."""
        from edlasr.training.baum_welch import forward_backward_expectation, log_pass

        for _ in range(FAST_MATCH_PASSES):
            self.iterate()
        fast_match = self.models
        rng = np.random.default_rng(seed)
        while len(self.models.log_weights) < sizes.sum():
            self.models = split(self.models, sizes, rng)
            if len(self.models.log_weights) < sizes.sum() or not baum_welch_passes:
                self.iterate()
        for number in range(baum_welch_passes):
            log_pass(number, baum_welch_passes, self.iterate(forward_backward_expectation))
        return ModelSet(
            any_speech(fast_match, seed), fast_match, self.models, self.prior, np.zeros_like(self.models.means)
        )


def _bounded(new: WordModels, old: WordModels) -> WordModels:
    """The mapping is far from linear for a Gaussian near the noise, and there a whole step can diverge."""
    reach = MAX_STEP * np.sqrt(old.variances)
    means = np.clip(new.means, old.means - reach, old.means + reach)
    return new.with_gaussians(means, np.clip(new.variances, old.variances / 2, old.variances * 1.5))


def clean_statistics(compensated: Compensated, statistics: Array) -> Array:
    """Turn the statistics of noisy frames into the expected ones of the clean speech under them.

    By Fisher's identity both give the clean Gaussians the same gradient, and that fixes them:

        Σ γ (x - μ) = σ² ∂L/∂μ        Σ γ (x - μ)² = σ² (Σ γ + 2 σ² ∂L/∂σ²)
    """
    gradient = compensated.gradient(statistics)
    counts = statistics[-1]
    means, variances = compensated.clean.means, compensated.clean.variances
    errors = variances * gradient.means
    scatter = variances * (counts + 2 * variances * gradient.variances)
    sums = errors + counts * means
    return np.vstack([scatter + means * (errors + sums), sums, counts])


def _clean_sums(
    expectation: Expectation,
    prior: Prior,
    options: VtsOptions,
    models: WordModels,
    graph: WordGraph,
    features: Array,
    row: Array | None,
) -> Sums:
    frames = expand(features)
    estimator = DistortionEstimator.of(features, prior, options, graph.is_one_word)
    if row is None:
        distortion = compensate_and_search(models, frames, estimator.start, graph).refined(estimator)
    else:
        distortion = Distortion(row[_NOISE], row[_NOISE_VARIANCE], row[_CHANNEL], float(row[-1]), options.phase)
    compensated = compensate(models, distortion)
    noisy = expectation(Likelihoods.of(compensated.noisy, frames), graph)
    refined = estimator.refine(compensated, noisy.statistics)
    return Sums(clean_statistics(compensated, noisy.statistics), noisy.log_likelihood, _packed(refined))


def _packed(distortion: Distortion) -> Array:
    """One array travels to a worker faster than three."""
    parts = distortion.channel, distortion.noise, distortion.noise_variance, [distortion.warp]
    return np.concatenate(parts, dtype=np.float32)


def any_speech(fast_match: WordModels, seed: int) -> WordModels:
    """The silence, and a word of one state whose Gaussians are clusters of all the words'."""
    from sklearn.cluster import KMeans

    first = fast_match.silence_size
    means = fast_match.means[:, first:]
    variances = fast_match.variances[:, first:]
    points = (means / np.sqrt(variances.mean(axis=1, keepdims=True))).T.astype(float)
    count = min(SPEECH_GAUSSIANS, len(np.unique(points, axis=0)))
    members = KMeans(count, n_init=1, random_state=seed).fit_predict(points)[:, None] == np.arange(count)
    average = members / members.sum(axis=0)
    centres = means @ average
    return WordModels(
        means=as_float32(np.hstack([fast_match.means[:, :first], centres])),
        variances=as_float32(
            np.hstack([fast_match.variances[:, :first], (variances + means**2) @ average - centres**2])
        ),
        log_weights=as_float32(np.concatenate([fast_match.log_weights[:first], np.log(members.mean(axis=0))])),
        first_gaussian=np.array([0, first, first + count]),
        topology=Topology(np.array([1, 2]), as_float32([0.5, SPEECH_STAY])),
    )
