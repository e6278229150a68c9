import logging
import re
from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from edlasr import Recognizer, UserError
from edlasr.gmm.scoring import Likelihoods, expand
from edlasr.hmm.graph import list_of
from edlasr.training import baum_welch
from edlasr.training.adaptive import AdaptiveTrainer
from edlasr.training.baum_welch import forward_backward_expectation, to_hmmlearn, train_baum_welch
from edlasr.training.examples import TrainingSet
from edlasr.training.flat_start import first_alignment
from edlasr.training.viterbi import initial_models, train_viterbi, viterbi_sums
from edlasr.workers import ONE_WORKER


def test_hmmlearns_occupancies_against_every_path_through_a_string(random_models, rng):
    models = random_models([2, 1], 4)
    likelihoods, stay = Likelihoods.of(models, expand(rng.standard_normal((6, 4), np.float32))), models.topology.stay
    chain, scores, counts = np.array([0, 1, 2, 0, 3, 0]), [], []
    for lengths in map(np.array, product(range(5), repeat=6)):
        if lengths.sum() == 6 and lengths[chain > 0].all():
            path = np.repeat(chain, lengths)
            moves = (lengths[chain > 0] - 1) @ np.log(stay[1:]) + np.log(1 - stay[1:]).sum()
            scores.append(likelihoods.state_scores[range(6), path].sum() + moves)
            counts.append(np.bincount(path, minlength=4))
    sums = forward_backward_expectation(likelihoods, list_of(((0, 1),)))
    assert sums.log_likelihood == pytest.approx(logsumexp(scores), abs=1e-3)
    occupancies = np.add.reduceat(sums.statistics[-1], models.first_gaussian[:-1])
    np.testing.assert_allclose(occupancies, np.exp(scores - logsumexp(scores)) @ counts, rtol=1e-3)


def test_a_long_string_in_parts_loses_little(random_models, monkeypatch):
    models, graph = random_models([3, 4]), list_of(((0, 1, 1, 0),))
    states = np.repeat([0, 1, 2, 3, 4, 5, 6, 7, 0, 4, 5, 6, 7, 1, 2, 3], 2)
    likelihoods = Likelihoods.of(models, expand(models.means[:, models.first_gaussian[states]].T.copy()))
    whole = forward_backward_expectation(likelihoods, graph)
    monkeypatch.setattr(baum_welch, "MAX_CHAIN_STATES", 5)
    np.testing.assert_allclose(forward_backward_expectation(likelihoods, graph).statistics, whole.statistics, atol=0.01)


def test_an_exported_word_has_the_same_densities_in_hmmlearn(random_models, rng):
    models, features = random_models([2, 3], 4), rng.standard_normal((9, 4), np.float32)
    hmm = to_hmmlearn(models, 1)
    ours = Likelihoods.of(models, expand(features)).state_scores[:, [0, 3, 4, 5, 0]]
    np.testing.assert_allclose(hmm._compute_log_likelihood(features), ours, rtol=1e-4)
    assert np.isfinite(hmm.score(features))


def started(model, examples):
    data = TrainingSet(sorted(examples, key=lambda one: one.words), model.words, model.acoustic.cepstra, 20)
    return data, initial_models(data, first_alignment(data, ONE_WORKER)[0], np.full(6, 8), ONE_WORKER)


def test_likelihood_rises_with_mixtures_and_with_baum_welch(trained, examples_of, unseen):
    data, start = started(trained["paper"], examples_of(trained["paper"], unseen.clean))
    small, large = (train_viterbi(data, start, np.full(49, size), 0, ONE_WORKER) for size in (1, 3))
    ladder = start, small, large, train_baum_welch(data, large, 3, ONE_WORKER)
    assert np.diff([data.accumulate(models, viterbi_sums, ONE_WORKER).log_likelihood for models in ladder]).min() > 0


def test_adaptive_training_raises_its_objective_more_than_refining_the_distortions_does(trained, examples_of, unseen):
    model = trained["best"]
    data, start = started(model, examples_of(model, unseen.clean + unseen.noisy))
    trainer, control = (AdaptiveTrainer(data, start, model.settings.vts, ONE_WORKER) for _ in range(2))
    rising, frozen = [trainer.iterate() for _ in range(5)], control.models
    for _ in range(5):
        control.models, unmoved = frozen, control.iterate()
        control.models = frozen
    assert np.diff(rising).min() > 0
    assert rising[-1] > unmoved + 0.5


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_every_preset_ends_in_baum_welch_through_hmmlearn(preset, unseen, caplog, monkeypatch):
    calls, original = [], baum_welch.BaseHMM.score_samples
    monkeypatch.setattr(baum_welch.BaseHMM, "score_samples", lambda *given: calls.append(1) or original(*given))
    with caplog.at_level(logging.INFO, "edlasr"):
        Recognizer(preset, baum_welch=3, epochs=0, augment=False, sample_rate=8000).fit(
            unseen.clean[:30], unseen.words[:30]
        )
    logged = [float(found) for found in re.findall(r"log-likelihood (\S+) per frame", caplog.text)]
    assert len(calls) == 3 * 30
    assert logged[0] < logged[1] < logged[2]


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_five_takes_are_enough_even_with_silent_and_tiny_ones(preset, unseen):
    clips = [*unseen.clean[:30], np.zeros(4000), unseen.clean[0][2500:3400]]
    settings = {"epochs": 2} if preset == "best" else {}
    recognizer = Recognizer(preset, sample_rate=8000, **settings).fit(clips, [*unseen.words[:30], "no", "007"])
    recognizer.model_.acoustic.word_models.check(39)
    assert recognizer.score(unseen.clean[30:], unseen.words[30:]) > 0.8


def test_a_word_with_no_usable_take_is_refused(unseen):
    with pytest.raises(UserError, match="the word hush has no usable take"):
        Recognizer(sample_rate=8000).fit(
            [*unseen.clean[:6], np.zeros(4000), unseen.noise[:6000]], [*unseen.words[:6], "hush", "hush"]
        )
