from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from edlasr.hmm.baum_welch import to_hmmlearn
from edlasr.hmm.scoring import expand
from edlasr.hmm.search import search
from edlasr.hmm.word_loop import word_spans


def state_scores(models, features):
    densities = (
        norm.logpdf(features[:, :, None], models.means, np.sqrt(models.variances)).sum(axis=1) + models.log_weights
    )
    return np.array([logsumexp(part, axis=1) for part in np.split(densities, models.first_gaussian[1:-1], axis=1)])


def best_by_brute_force(models, scores, word):
    states, frames, best = list(range(*models.first_state[word : word + 2])), scores.shape[1], (-np.inf, [])
    for before, *lengths in product(range(frames), *[range(1, frames + 1)] * len(states)):
        if (after := frames - before - sum(lengths)) >= 0:
            path, stay = np.repeat([0, *states, 0], [before, *lengths, after]), models.stay[states]
            moves = (np.array(lengths) - 1) @ np.log(stay) + np.log(1 - stay).sum()
            best = max(best, (scores[path, range(frames)].sum() + moves, path.tolist()))
    return best


@pytest.mark.parametrize("frames", [3, 4, 8])
def test_scores_and_paths_against_brute_force(frames, random_models, rng):
    models, features = random_models([1, 2, 3], 4), rng.standard_normal((frames, 4), np.float32)
    found, scores = search(models, expand(features)), state_scores(models, features)
    np.testing.assert_allclose(found.state_scores.T, scores, rtol=1e-5)
    for word in range(3):
        score, path = best_by_brute_force(models, scores, word)
        assert found.scores[word] == pytest.approx(score, rel=1e-5)
        assert found.path(word).tolist() == path


def test_a_word_cannot_match_on_its_prefix(random_models):
    models = random_models([2, 5], 4)
    prefix = models.means[:, models.first_gaussian[3:6]].T.copy()
    assert search(models, expand(prefix)).scores.argmax() == 0


def test_an_exported_word_has_the_same_densities_in_hmmlearn(random_models, rng):
    models, features = random_models([2, 3], 4), rng.standard_normal((9, 4), np.float32)
    hmm = to_hmmlearn(models, 1)
    ours = search(models, expand(features)).state_scores[:, [0, 3, 4, 5, 0]]
    np.testing.assert_allclose(hmm._compute_log_likelihood(features), ours, rtol=1e-4)
    assert np.isfinite(hmm.score(features))


def test_the_word_loop_finds_words_with_and_without_pauses(random_models):
    models = random_models([2, 3])
    features = models.means[:, models.first_gaussian[[0, 0, 1, 2, 2, 0, 3, 4, 5, 1, 1, 2, 0]]].T.copy()
    found = search(models, expand(features))
    assert word_spans(found, 5.0) == [(2, 5), (6, 9), (9, 12)]
    assert word_spans(found, 1e4) == []
