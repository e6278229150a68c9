import numpy as np
import pytest
from scipy.special import logsumexp

from edlasr import Recognizer
from edlasr.features.cepstra import Cepstra
from edlasr.hmm.baum_welch import expected_statistics, to_hmmlearn, train_baum_welch
from edlasr.hmm.estimation import estimate_gaussians
from edlasr.hmm.scoring import expand
from edlasr.hmm.search import search
from edlasr.hmm.training import Takes, train_viterbi
from edlasr.jobs import ONE_WORKER


def test_occupancies_match_a_forward_backward_that_must_reach_the_last_state(random_models, rng):
    models, spectrum = random_models([3]), 0.2 * rng.standard_normal((7, 24), np.float32)
    hmm = to_hmmlearn(models, 0)
    scores = hmm._compute_log_likelihood(Cepstra().features(spectrum))
    with np.errstate(divide="ignore"):
        moves, forward, backward = (
            np.log(hmm.transmat_),
            [np.log(hmm.startprob_) + scores[0]],
            [np.log([0, 0, 0, 1, 1])],
        )
    for t in range(1, 7):
        forward.append(logsumexp(forward[-1][:, None] + moves, axis=0) + scores[t])
        backward.insert(0, logsumexp(moves + scores[7 - t] + backward[0], axis=1))
    both = np.add(forward, backward)
    expected = np.exp(both - logsumexp(both[0])).sum(axis=0)
    counts = np.add.reduceat(expected_statistics(models, Cepstra(), [spectrum] * 2)[-1], models.first_gaussian[:-1])
    np.testing.assert_allclose(counts / 2, [expected[0] + expected[-1], *expected[1:-1]], rtol=1e-3)


def test_variances_are_about_the_new_mean_and_an_unused_gaussian_stays_finite(rng):
    frames = rng.normal(10, 2, (20000, 1)).astype(np.float32)
    statistics = np.stack([expand(frames).sum(axis=0, dtype=float), np.zeros(3)], axis=1)
    means, variances = estimate_gaussians(statistics, np.array([[0.0, 7.0]]), 20)
    np.testing.assert_allclose(means, [[frames.mean(), 7]], rtol=1e-4)
    np.testing.assert_allclose(variances, frames.var(), rtol=1e-2)


def test_likelihood_rises_with_mixtures_and_with_baum_welch(trained, unseen):
    model = trained["paper"]
    takes = Takes(
        [[model.front_end.spectrum(clip, 8000) for clip in unseen.clean[word::6]] for word in (1, 2)], Cepstra(), 20
    )

    def likelihood(models):
        pairs = [(word, spectrum) for word, spectra in enumerate(takes.spectra) for spectrum in spectra]
        return sum(search(models, expand(takes.cepstra.features(spectrum))).scores[word] for word, spectrum in pairs)

    small, large = (train_viterbi(takes, np.array([6, 6]), np.full(13, size), 0, ONE_WORKER) for size in (1, 3))
    assert likelihood(small) < likelihood(large) < likelihood(train_baum_welch(large, takes, 3, ONE_WORKER))


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_five_takes_are_enough_even_with_silent_and_tiny_ones(preset, unseen):
    clips = [*unseen.clean[:30], np.zeros(4000), unseen.clean[0][2500:3400]]
    settings = {"epochs": 2} if preset == "best" else {}
    recognizer = Recognizer(preset, sample_rate=8000, **settings).fit(clips, [*unseen.words[:30], "silent", "007"])
    recognizer.model_.hmms.check(39)
    assert recognizer.score(unseen.clean[30:], unseen.words[30:]) > 0.8
