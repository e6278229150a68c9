from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.linalg import block_diag, expm
from scipy.special import expit

from edlasr.arrays import as_float32
from edlasr.compensation.distortion import DistortionEstimator, Prior
from edlasr.compensation.model_vts import WARP_SLOPE, Distortion, compensate, warping
from edlasr.compensation.passes import MIN_PARTS, PART_GAUSSIANS, compensate_and_search, noisy_scores
from edlasr.features.cepstra import DCT
from edlasr.gmm.scoring import expand
from edlasr.hmm.graph import one_word_of

one_pass = partial(compensate_and_search, graph=one_word_of(1))


@pytest.fixture
def distortion(rng):
    return Distortion(
        as_float32(rng.normal(size=13)), as_float32(rng.uniform(0.5, 1, 39)), as_float32(rng.normal(size=13)), 0.05, 0.6
    )


def test_against_the_formulae_one_gaussian_at_a_time(random_models, distortion):
    models, phase = random_models([2]), distortion.phase
    noisy = compensate(models, distortion).noisy
    for n in range(len(models.log_weights)):
        mean = block_diag(*[expm(distortion.warp * WARP_SLOPE)] * 3) @ models.means[:, n]
        u = phase * DCT.T @ (distortion.noise - mean[:13] - distortion.channel)
        slope = block_diag(*[DCT @ np.diag(expit(-u)) @ DCT.T] * 3)
        static = mean[:13] + distortion.channel + DCT @ np.log1p(np.exp(u)) / phase
        variance = slope**2 @ models.variances[:, n] + (1 - np.diag(slope)) * distortion.noise_variance
        np.testing.assert_allclose(noisy.means[:, n], np.r_[static, (slope @ mean)[13:]], atol=1e-4)
        np.testing.assert_allclose(noisy.variances[:, n], variance, rtol=1e-4)


def test_many_words_score_the_same_in_parts(random_models, distortion, rng):
    models, frames = random_models(rng.integers(1, 30, 500)), expand(rng.standard_normal((40, 39), np.float32))
    assert len(models.log_weights) > MIN_PARTS * PART_GAUSSIANS
    whole = one_pass(models, frames, distortion).likelihoods.state_scores
    np.testing.assert_allclose(noisy_scores(models, frames, distortion), whole, atol=1e-3)


def test_a_warp_moves_a_spectral_peak_and_can_be_undone():
    peak = DCT @ np.exp(-0.5 * ((np.arange(23) - 12) / 2) ** 2)
    assert (DCT.T @ warping(0.2) @ peak).argmax() == 10
    np.testing.assert_allclose(warping(0.25) @ warping(-0.25), np.eye(13), atol=1e-3)


@pytest.mark.parametrize("name", ["means", "variances", "noise", "noise_variance", "channel", "phase"])
def test_gradients_against_finite_differences(name, random_models, distortion, rng):
    models, frames = random_models([3]), expand(rng.standard_normal((3, 39), np.float32))  # so there is one path
    gradient = one_pass(models, frames, distortion).gradient()
    of_models = hasattr(models, name)
    value = getattr(models if of_models else distortion, name)
    direction = as_float32(rng.normal(size=np.shape(value))).reshape(np.shape(value))

    def score(step):
        moved = {name: value + np.float32(step) * direction}
        pair = (replace(models, **moved), distortion) if of_models else (models, replace(distortion, **moved))
        return float(one_pass(pair[0], frames, pair[1]).found.scores[0])

    slope = np.vdot(getattr(gradient if of_models else gradient.distortion, name), direction)
    assert slope == pytest.approx((score(0.01) - score(-0.01)) / 0.02, rel=0.02, abs=0.02)


def test_refining_recovers_the_distortion_that_made_the_frames(random_models, distortion, rng):
    models = random_models([12])
    models = models.with_gaussians(3 * models.means, 0.1 * models.variances)
    truth = replace(distortion, noise_variance=np.full(39, 0.05, np.float32))
    noisy, chosen = compensate(models, truth).noisy, np.repeat(models.first_gaussian[:-1], 100)
    frames = expand(as_float32(rng.normal(noisy.means[:, chosen], np.sqrt(noisy.variances[:, chosen])).T))
    prior = Prior(np.zeros(13, np.float32), np.ones(13, np.float32), np.full(39, 0.1, np.float32))
    guess = start = Distortion(truth.noise + 0.3, prior.noise_variance, 0.5 * truth.channel, 0.0, truth.phase)
    for _ in range(8):
        guess = one_pass(models, frames, guess).refined(DistortionEstimator(prior, start, 0.25))
    np.testing.assert_allclose(np.r_[guess.noise, guess.channel], np.r_[truth.noise, truth.channel], atol=0.1)
    assert guess.warp == pytest.approx(truth.warp, abs=0.005)
    assert np.median(guess.noise_variance) == pytest.approx(0.05, rel=0.2)
