from types import SimpleNamespace

import numpy as np
import pytest

from edlasr.acoustic.protocol import DecodingResult
from edlasr.compensation.feature_vts import FeatureCompensation, NoisySpectrum, neutral_environment
from edlasr.hmm.graph import one_word_of
from edlasr.jobs import ONE_WORKER
from edlasr.recognition.environment import objective_of
from edlasr.training.edl import confusable_words, learn
from edlasr.training.examples import Example
from edlasr.training.mce import loss


def scripted(judge, **parts):
    """An objective over two words whose scores are `judge(spectrum, theta)`."""

    def decoder(theta):
        return SimpleNamespace(
            decode=lambda spectrum, *_, **__: DecodingResult([(0,), (1,)], judge(spectrum, theta), (), [], 0)
        )

    return SimpleNamespace(graph=one_word_of(2), decoder=decoder, prepare=lambda *_: 1, **parts)


def test_without_a_floor_compensation_is_the_second_order_formula():
    spectrum = np.repeat(np.float32([-9, -6]), 8)[:, None].repeat(24, axis=1)
    theta = {name: np.full_like(value, {"floor": -30}.get(name, 0.5)) for name, value in neutral_environment().items()}
    e, rho_variance = np.exp(-9 + 0.5 + 6), np.exp(0.5 + 0.5)
    expected = -6 - 0.5 + np.log(1 - e) - 0.5 * rho_variance * e / (1 - e) ** 2
    np.testing.assert_allclose(
        FeatureCompensation(NoisySpectrum(spectrum), theta).clean[-1], [expected] * 23 + [0], rtol=1e-5
    )


@pytest.mark.parametrize("connected", [False, True])
@pytest.mark.parametrize("preset", ["paper", "best"])
def test_every_gradient_against_finite_differences(
    preset, connected, trained, string_models, unseen, strings, examples_of
):
    """d has a kink wherever a best path switches, so the gradient must lie between the slopes on its two sides."""
    model = string_models[preset].model_ if connected else trained[preset]
    examples = (
        examples_of(model, strings.noisy[:5], strings.said) if connected else examples_of(model, unseen.noisy[:5])
    )
    objective, theta = objective_of(model, examples), model.acoustic.neutral_environment()
    for example in examples:
        prepared = objective.prepare(example, theta)
        here, gradients = objective.misclassification(prepared, theta)
        for name in objective.steps:
            size = np.linalg.norm(gradients[name])
            step = np.float32(0.02 * gradients[name] / size)
            above, below = (
                objective.misclassification(prepared, theta | {name: theta[name] + x})[0] for x in (step, -step)
            )
            slopes, rounding = np.array([above - here, here - below]) / 0.02, 0.003  # two float32 steps of a score
            assert slopes.min() - 0.02 * size - rounding < size < slopes.max() + 0.02 * size + rounding, name


def test_the_start_finds_a_channel_that_was_applied(trained, unseen, examples_of):
    objective, tilt = objective_of(trained["paper"], []), np.float32([*np.linspace(-1, 1, 23), 0])
    examples = examples_of(trained["paper"], unseen.clean)
    tilted = [Example(one.spectrum + tilt, one.words) for one in examples]
    np.testing.assert_allclose(
        objective.start(tilted)["channel"] - objective.start(examples)["channel"], tilt[:-1], atol=0.4
    )


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_mce_lowers_the_loss_that_it_descends(preset, trained, unseen, examples_of):
    examples = examples_of(trained[preset], unseen.noisy)
    objective = objective_of(trained[preset], examples)
    learnt = learn(objective, examples, 10, 4, ONE_WORKER)
    seen = [examples[i] for i in learnt.trained_on]
    assert {one.words[0] for one in seen} == set(learnt.confusable)
    assert len(learnt.confusable) == 4
    prepared = [objective.prepare(one, learnt.steps[0]) for one in seen]
    first, last = (sum(loss(objective.misclassification(one, learnt.steps[i])[0]) for one in prepared) for i in (0, 10))
    assert last < first


@pytest.mark.parametrize(("best_at", "kept"), [(None, "none"), (0, "start"), (-9, "mce")])
def test_held_out_data_decides_what_is_kept(best_at, kept):
    def judge(_, theta):
        lead = (1 if best_at is None else -1) if theta is None else 0.5 - abs(theta["x"][0] - (best_at or 0)) / 10
        return np.array([lead, 0.0])

    objective = scripted(
        judge,
        steps={"x": 1.0},
        start=lambda *_: {"x": np.zeros(1)},
        smoothed=lambda gradient: gradient,
        misclassification=lambda *_: (0.0, {"x": np.ones(1)}),
    )
    learnt = learn(objective, [Example(np.zeros((1, 24)), (0,))] * 8, 3, 18, ONE_WORKER)
    assert learnt.kept == kept
    assert (learnt.theta is None) == (kept == "none")
    assert learnt.trained_on == list(range(6))


def test_confusable_words_include_those_that_cause_errors():
    truths, competitors = [(0,), (1,), (2,), (0, 3, 1)], [(1,), (0,), (3,), (0, 2, 1)]
    assert confusable_words(truths, competitors, np.array([0.1, 0.1, 0.09, 0.9]), 2) == [3, 2]


def test_a_gain_from_one_speaker_alone_is_not_kept():
    def judge(spectrum, theta):
        speaker, word = spectrum[0]
        return (0.9 if theta is not None else 1.0 if speaker else -1.0) * np.eye(2)[word]

    objective = scripted(judge, steps={}, start=lambda *_: {}, misclassification=lambda *_: (0.0, {}))
    examples = [Example(np.array([[speaker, word]]), (word,)) for speaker in range(4) for word in [0, 1] * 10]
    learnt = learn(objective, examples, 1, 1, ONE_WORKER)
    assert learnt.held_out["start"] < learnt.held_out["none"] / 2
    assert learnt.kept == "none"
