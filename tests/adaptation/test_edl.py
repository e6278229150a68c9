from types import SimpleNamespace

import numpy as np
import pytest

from edlasr.adaptation.cleaning import Cleaning, Noisy, neutral
from edlasr.adaptation.edl import confusable_words, learn
from edlasr.adaptation.mce import Example, loss
from edlasr.corpus.tables import to_token
from edlasr.hmm.verdict import Verdict
from edlasr.jobs import ONE_WORKER


def examples_of(model, clips, words):
    pairs = zip(clips, words, strict=True)
    return [Example(model.front_end.spectrum(clip, 8000), model.words.index(to_token(word))) for clip, word in pairs]


def test_without_a_floor_cleaning_is_the_second_order_formula():
    spectrum = np.repeat(np.float32([-9, -6]), 8)[:, None].repeat(24, axis=1)
    theta = {name: np.full_like(value, {"floor": -30}.get(name, 0.5)) for name, value in neutral().items()}
    e, rho_variance = np.exp(-9 + 0.5 + 6), np.exp(0.5 + 0.5)
    expected = -6 - 0.5 + np.log(1 - e) - 0.5 * rho_variance * e / (1 - e) ** 2
    np.testing.assert_allclose(Cleaning(Noisy(spectrum), theta).clean[-1], [expected] * 23 + [0], rtol=1e-5)


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_every_gradient_against_finite_differences(preset, trained, unseen):
    model = trained[preset]
    domain, ratios = model.domain(model.adapts_in), []
    theta = domain.neutral()
    for example in examples_of(model, unseen.noisy[:5], unseen.words[:5]):
        prepared = domain.prepare(example.spectrum, example.truth, theta)
        gradients, row = domain.misclassification(prepared, theta)[1], []
        for name in domain.steps:
            size = np.linalg.norm(gradients[name])
            step = np.float32(0.005 * gradients[name] / size)
            above, below = (
                domain.misclassification(prepared, theta | {name: theta[name] + x})[0] for x in (step, -step)
            )
            row.append((above - below) / 0.01 / size)
        ratios.append(row)
    np.testing.assert_allclose(np.median(ratios, axis=0), 1, atol=0.02)  # a single clip may sit where its path switches


def test_the_start_finds_a_channel_that_was_applied(trained, unseen):
    domain, tilt = trained["paper"].domain("feature"), np.float32([*np.linspace(-1, 1, 23), 0])
    spectra = [one.spectrum for one in examples_of(trained["paper"], unseen.clean, unseen.words)]
    plain, tilted = (domain.start(chosen, [])["channel"] for chosen in (spectra, [one + tilt for one in spectra]))
    np.testing.assert_allclose(tilted - plain, tilt[:-1], atol=0.4)


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_mce_lowers_the_loss_that_it_descends(preset, trained, unseen):
    model = trained[preset]
    domain, examples = model.domain(model.adapts_in), examples_of(model, unseen.noisy, unseen.words)
    learnt = learn(domain, examples, 10, 4, ONE_WORKER)
    seen = [examples[i] for i in learnt.trained_on]
    assert {one.truth for one in seen} == set(learnt.confusable)
    assert len(learnt.confusable) == 4
    prepared = [domain.prepare(one.spectrum, one.truth, learnt.steps[0]) for one in seen]
    first, last = (sum(loss(domain.misclassification(one, learnt.steps[i])[0]) for one in prepared) for i in (0, 10))
    assert last < first


@pytest.mark.parametrize(("best_at", "kept"), [(None, "none"), (0, "start"), (-9, "mce")])
def test_held_out_data_decides_what_is_kept(best_at, kept):
    def judge(_, theta):
        lead = (1 if best_at is None else -1) if theta is None else 0.5 - abs(theta["x"][0] - (best_at or 0)) / 10
        return Verdict(np.array([lead, 0.0]), 0, 1, 0.0)

    domain = SimpleNamespace(
        steps={"x": 1.0},
        start=lambda *_: {"x": np.zeros(1)},
        judge=judge,
        smoothed=lambda gradient: gradient,
        prepare=lambda *_: None,
        misclassification=lambda *_: (0.0, {"x": np.ones(1)}),
    )
    learnt = learn(domain, [Example(np.zeros((1, 24)), 0)] * 8, 3, 18, ONE_WORKER)
    assert learnt.kept == kept
    assert (learnt.theta is None) == (kept == "none")
    assert learnt.trained_on == list(range(6))


def test_confusable_words_include_those_that_cause_errors():
    truths, rivals, losses = np.array([0, 1, 2, 3]), np.array([1, 0, 3, 2]), np.array([0.1, 0.1, 0.09, 0.9])
    assert confusable_words(truths, rivals, losses, 2) == [3, 2]


def test_a_gain_from_one_speaker_alone_is_not_kept():
    def judge(spectrum, theta):
        speaker, word = spectrum[0]
        lead = 0.9 if theta is not None else 1.0 if speaker else -1.0
        return Verdict(lead * np.eye(2)[word], 0, 1, 0.0)

    domain = SimpleNamespace(
        steps={}, start=lambda *_: {}, judge=judge, prepare=lambda *_: None, misclassification=lambda *_: (0.0, {})
    )
    examples = [Example(np.array([[speaker, word]]), word) for speaker in range(4) for word in [0, 1] * 10]
    learnt = learn(domain, examples, 1, 1, ONE_WORKER)
    assert learnt.held_out["start"] < learnt.held_out["none"] / 2
    assert learnt.kept == "none"
