"""Feature-domain VTS, as the EDL paper has it: estimate the clean log-mel energies, and decode those."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edlasr.adaptation.cleaning import Cleaning, Noisy, neutral, quiet_level
from edlasr.adaptation.mce import Parameters
from edlasr.arrays import Array
from edlasr.features.cepstra import FEATURES, Cepstra
from edlasr.features.frontend import BANDS
from edlasr.hmm.models import WordModels, columns, single
from edlasr.hmm.scoring import coefficients, expand
from edlasr.hmm.search import Search, search
from edlasr.hmm.verdict import Verdict

CLEAN_GAUSSIANS = 32
CLEAN_FRAMES = 4000
START_CLIPS = 100
START_ITERATIONS = 4
RIVALS = 6

# How far a GPD step moves each kind of parameter.
STEPS = {"noise": 1.0, "log_noise_variance": 1.0, "log_rho": 1.0, "channel": 1.0, "floor": 2.0}
_NEIGHBOURS = np.exp(-0.5 * (np.subtract.outer(np.arange(BANDS), np.arange(BANDS)) / 1.5) ** 2)


@dataclass(frozen=True, eq=False)
class CleanSpeech:
    """A small GMM of clean log-mel frames: `means` and `variances` are (gaussians, BANDS)."""

    means: Array
    variances: Array
    log_weights: Array

    @classmethod
    def fit(cls, spectra: Sequence[Array], seed: int) -> "CleanSpeech":
        from sklearn.mixture import GaussianMixture

        rng = np.random.default_rng(seed)
        frames = np.array(
            [spectra[i][rng.integers(len(spectra[i]))] for i in rng.integers(0, len(spectra), CLEAN_FRAMES)]
        )
        gmm = GaussianMixture(
            CLEAN_GAUSSIANS,
            covariance_type="diag",
            reg_covar=0.05,
            tol=0.05,
            init_params="random_from_data",
            random_state=seed,
        ).fit(frames[:, :BANDS].astype(float))
        return cls(single(gmm.means_), single(gmm.covariances_), single(np.log(gmm.weights_)))


@dataclass(frozen=True, eq=False)
class FeatureVts:
    """A `mce.Domain`: the models stay as they are, and each clip is cleaned before it is scored."""

    models: WordModels
    cepstra: Cepstra
    clean_speech: CleanSpeech | None

    steps = STEPS
    neutral = staticmethod(neutral)

    @cached_property
    def table(self) -> Array:
        return coefficients(self.models.means, self.models.variances, self.models.log_weights)

    def smoothed(self, gradient: Array) -> Array:
        return _NEIGHBOURS @ gradient if len(gradient) == BANDS else gradient

    def log_mel(self, theta: Parameters) -> tuple[Array, Array]:
        return theta["noise"], theta["channel"]

    def overview(self, spectrum: Array, theta: Parameters | None) -> Search:
        clean = spectrum if theta is None else Cleaning(Noisy(spectrum), theta).clean
        return search(self.models, expand(self.cepstra.features(clean)), self.table)

    def judge(self, spectrum: Array, theta: Parameters | None) -> Verdict:
        found = self.overview(spectrum, theta)
        return Verdict.of(found, found.scores)

    def prepare(self, spectrum: Array, truth: int, theta: Parameters) -> tuple[Noisy, Array]:
        """The clip, and its own word followed by its closest rivals in the whole vocabulary."""
        return Noisy(spectrum), self.judge(spectrum, theta).contest(truth, RIVALS)

    def misclassification(self, prepared: tuple[Noisy, Array], theta: Parameters) -> tuple[float, Parameters]:
        noisy, words = prepared
        cleaning = Cleaning(noisy, theta)
        features = self.cepstra.features(cleaning.clean)
        table = columns(self.table, self.models.gaussians_of(words))
        found = search(self.models.subset(words), expand(features), table)
        margin, weights = found.misclassification()
        pull = found.shares(weights) @ table[:-1].T
        by_features = 2 * features * pull[:, :FEATURES] + pull[:, FEATURES:]
        return margin, cleaning.gradient(self.cepstra.backpropagate(by_features))

    def start(self, spectra: Sequence[Array], truths: Sequence[int]) -> Parameters:
        """EM for μn, Σn and h on the noisy frames, against the clean GMM mapped through the mismatch function."""
        from scipy.special import expit, softmax

        theta, gmm = neutral(), self.clean_speech
        assert gmm is not None
        clips = [(expand(one[:, :BANDS]), quiet_level(one)) for one in spectra[:: -(-len(spectra) // START_CLIPS)]]
        for _ in range(START_ITERATIONS):
            noise_variance = np.exp(theta["log_noise_variance"])
            hessian, gradient, scatter = (
                np.tile(np.eye(2), (BANDS, 1, 1)),
                np.zeros((BANDS, 2)),
                np.ones((2, BANDS)),
            )
            for frames, level in clips:
                speech, noise = gmm.means + theta["channel"], level + theta["noise"]
                share, means = expit(speech - noise), np.logaddexp(speech, noise)
                variances = share**2 * gmm.variances + (1 - share) ** 2 * noise_variance
                table = coefficients(single(means.T), single(variances.T), gmm.log_weights)
                statistics = softmax(frames @ table, axis=1).T @ frames
                squares, sums, counts = statistics[:, :BANDS], statistics[:, BANDS:-1], statistics[:, -1:]
                slopes = np.stack([share, 1 - share], axis=2).transpose(1, 2, 0)
                hessian += (slopes * (counts / variances).T[:, None]) @ slopes.transpose(0, 2, 1)
                gradient += (slopes * ((sums - counts * means) / variances).T[:, None]).sum(axis=2)
                heard = (1 - share) ** 2 / variances**2
                scatter[0] += (heard * (squares - 2 * means * sums + counts * means**2)).sum(axis=0)
                scatter[1] += (heard * counts * variances).sum(axis=0)
            step = np.clip(np.linalg.solve(hessian, gradient[..., None])[..., 0], -2, 2)
            theta["channel"] += step[:, 0]
            theta["noise"] += step[:, 1]
            theta["log_noise_variance"] += np.log(np.clip(scatter[0] / scatter[1], 0.3, 3))
        # The floor goes lower in the bands where the noise stands higher over clean speech.
        excess = np.mean([level for _, level in clips], axis=0) - theta["channel"] - np.exp(gmm.log_weights) @ gmm.means
        theta["floor"] -= (excess - excess.mean()) / 2
        return theta
