import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm

from edlasr.gmm.estimation import estimate_gaussians
from edlasr.gmm.scoring import Likelihoods, expand
from edlasr.hmm.graph import one_word_of
from edlasr.hmm.search import search


def test_scores_and_statistics_against_scipy(random_models, rng):
    models, features = random_models([1, 20, 3], 4), rng.standard_normal((30, 4), np.float32)
    densities = (
        norm.logpdf(features[:, :, None], models.means, np.sqrt(models.variances)).sum(axis=1) + models.log_weights
    )
    scores = np.transpose(
        [logsumexp(part, axis=1) for part in np.split(densities, models.first_gaussian[1:-1], axis=1)]
    )
    likelihoods = Likelihoods.of(models, expand(features))
    np.testing.assert_allclose(likelihoods.state_scores, scores, rtol=1e-5)

    found, weights = search(one_word_of(3), models.topology, likelihoods.state_scores), np.float32([1, -0.25, -0.75])
    on_path = sum(
        weight * (found.path(i).states[:, None] == models.state_of_gaussian) for i, weight in enumerate(weights)
    )
    posteriors = on_path * np.exp(densities - scores[:, models.state_of_gaussian])
    by_features = np.einsum("tn,tdn->td", posteriors, (models.means - features[:, :, None]) / models.variances)
    np.testing.assert_allclose(likelihoods.feature_gradient(found, weights), by_features, atol=1e-3)
    np.testing.assert_allclose(likelihoods.statistics(found, weights), expand(features).T @ posteriors, atol=1e-3)


def test_variances_are_about_the_new_mean_and_an_unused_gaussian_stays_finite(rng):
    frames = rng.normal(10, 2, (20000, 1)).astype(np.float32)
    statistics = np.stack([expand(frames).sum(axis=0, dtype=float), np.zeros(3)], axis=1)
    means, variances = estimate_gaussians(statistics, np.array([[0.0, 7.0]]), 20)
    np.testing.assert_allclose(means, [[frames.mean(), 7]], rtol=1e-4)
    np.testing.assert_allclose(variances, frames.var(), rtol=1e-2)
