"""Feature-domain VTS, as the EDL paper has it: estimate the clean log-mel energies, and decode those."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, softmax

from edlasr.adaptation.mce import Parameters
from edlasr.arrays import Array
from edlasr.features.cepstra import FEATURES, Cepstra
from edlasr.features.frontend import BANDS
from edlasr.hmm.models import WordModels, columns, single
from edlasr.hmm.scoring import coefficients, expand
from edlasr.hmm.search import Search, search
from edlasr.hmm.verdict import Verdict

COLUMNS = BANDS + 1  # the frame's energy is treated as one more band
QUIET_SHARE = 0.25
CLEAN_GAUSSIANS = 32
CLEAN_FRAMES = 4000
START_CLIPS = 100
START_ITERATIONS = 4
START_FLOOR = -1.5  # as log odds of the gain
SMOOTH = 0.0
RIVALS = 6

# How far a GPD step moves each kind of parameter. Variances, ρ and the floor are kept as logs and log odds.
STEPS = {"noise": 1.0, "log_noise_variance": 1.0, "log_rho": 1.0, "channel": 1.0, "floor": 2.0}


def neutral() -> Parameters:
    """The parameters that go with no adaptation data: each clip's own noise estimate, and no channel."""
    values = {"log_noise_variance": -1.5, "floor": START_FLOOR}
    return {name: np.full(1 if name == "log_rho" else COLUMNS, values.get(name, 0.0), np.float32) for name in STEPS}


def quiet_level(spectrum: Array) -> Array:
    """A clip's own noise estimate, (COLUMNS,), to which μn is an offset."""
    count = max(int(QUIET_SHARE * len(spectrum)), 1)
    return np.full(count, 1 / count, np.float32) @ spectrum.take(spectrum[:, -1].argsort()[:count], axis=0)


class Cleaning:
    """x̂ = y - h + log(f + (1 - f) w), with log w = log(1 - e) - ½ ρ σn² e / (1 - e)² and e = exp(μn - y).

    w and all its derivatives reach 0 as e reaches 1, so the floor f takes over smoothly, pole and all.
    """

    def __init__(self, spectrum: Array, theta: Parameters) -> None:
        heard = spectrum
        if SMOOTH:
            power = np.exp(np.concatenate([spectrum[:1], spectrum, spectrum[-1:]]))
            heard = np.log(SMOOTH * (power[2:] + power[:-2]) + (1 - 2 * SMOOTH) * power[1:-1])
        self.ratio = np.exp(np.minimum(quiet_level(spectrum) + theta["noise"] - heard, -1e-3))
        self.rest = 1 - self.ratio
        self.strength = 0.5 * np.exp(theta["log_rho"] + theta["log_noise_variance"])
        self.second_order = self.strength * self.ratio / (self.rest * self.rest)
        self.kept = self.rest * np.exp(-np.minimum(self.second_order, 40))
        self.floor = expit(theta["floor"])
        self.gain = self.floor + (1 - self.floor) * self.kept
        self.clean = spectrum - theta["channel"] + np.log(self.gain)

    def gradient(self, by_clean: Array) -> Parameters:
        """Carry a gradient with respect to `clean` back to the parameters."""
        by_gain = by_clean / self.gain
        by_log_kept = by_gain * (1 - self.floor) * self.kept
        by_strength = -(by_log_kept * self.second_order).sum(axis=0)
        return {
            "noise": -(by_log_kept * (self.ratio + self.second_order * (1 + self.ratio)) / self.rest).sum(axis=0),
            "log_noise_variance": by_strength,
            "log_rho": by_strength.sum(keepdims=True),
            "channel": -by_clean.sum(axis=0),
            "floor": (by_gain * (1 - self.kept)).sum(axis=0) * self.floor * (1 - self.floor),
        }


@dataclass(frozen=True, eq=False)
class CleanSpeech:
    """A small GMM of clean log-mel frames: `means` and `variances` are (gaussians, COLUMNS)."""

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
        ).fit(frames.astype(float))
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

    def log_mel(self, theta: Parameters) -> tuple[Array, Array]:
        return theta["noise"][:BANDS], theta["channel"][:BANDS]

    def overview(self, spectrum: Array, theta: Parameters | None) -> Search:
        clean = spectrum if theta is None else Cleaning(spectrum, theta).clean
        return search(self.models, expand(self.cepstra.features(clean)), self.table)

    def judge(self, spectrum: Array, theta: Parameters | None) -> Verdict:
        found = self.overview(spectrum, theta)
        return Verdict.of(found, found.scores)

    def prepare(self, spectrum: Array, truth: int, theta: Parameters) -> tuple[Array, Array]:
        """The clip, and its own word followed by its closest rivals in the whole vocabulary."""
        return spectrum, self.judge(spectrum, theta).contest(truth, RIVALS)

    def misclassification(self, prepared: tuple[Array, Array], theta: Parameters) -> tuple[float, Parameters]:
        spectrum, words = prepared
        cleaning = Cleaning(spectrum, theta)
        features = self.cepstra.features(cleaning.clean)
        table = columns(self.table, self.models.gaussians_of(words))
        found = search(self.models.subset(words), expand(features), table)
        margin, weights = found.misclassification()
        pull = found.shares(weights) @ table[:-1].T
        by_features = 2 * features * pull[:, :FEATURES] + pull[:, FEATURES:]
        return margin, cleaning.gradient(self.cepstra.backpropagate(by_features))

    def start(self, spectra: Sequence[Array], truths: Sequence[int]) -> Parameters:
        """EM for μn, Σn and h on the noisy frames, against the clean GMM mapped through the mismatch function."""
        theta, gmm = neutral(), self.clean_speech
        assert gmm is not None
        clips = [(one, quiet_level(one)) for one in spectra[:: -(-len(spectra) // START_CLIPS)]]
        for _ in range(START_ITERATIONS):
            noise_variance = np.exp(theta["log_noise_variance"])
            hessian, gradient, scatter = (
                np.tile(np.eye(2), (COLUMNS, 1, 1)),
                np.zeros((COLUMNS, 2)),
                np.ones((2, COLUMNS)),
            )
            for spectrum, level in clips:
                speech, noise = gmm.means + theta["channel"], level + theta["noise"]
                share, means = expit(speech - noise), np.logaddexp(speech, noise)
                variances = share**2 * gmm.variances + (1 - share) ** 2 * noise_variance
                frames = expand(spectrum)
                table = coefficients(single(means.T), single(variances.T), gmm.log_weights)
                statistics = softmax(frames @ table, axis=1).T @ frames
                squares, sums, counts = statistics[:, :COLUMNS], statistics[:, COLUMNS:-1], statistics[:, -1:]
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
        return theta
