from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from edlasr.acoustic.protocol import DecodingResult
from edlasr.compensation.feature_vts import FeatureCompensation, NoisySpectrum, neutral_environment
from edlasr.compensation.room import room_of
from edlasr.edl.adaptation import objective_of
from edlasr.edl.folds import folds_by_speaker
from edlasr.edl.learning import confusable_words, learn, misclassifications
from edlasr.edl.mce import loss
from edlasr.edl.settings import AdaptSettings
from edlasr.errors import UserError
from edlasr.hmm.graph import one_word_of
from edlasr.training.examples import Example
from edlasr.workers import ONE_WORKER


def scripted(lead, start=lambda examples: {"noise": np.zeros(1)}):
    """An objective in which word 0 leads word 1 by `lead(speaker, theta)`, and every step of GPD lowers the noise."""

    def decoder(theta):
        def decode(spectrum, *_, **__):
            return DecodingResult([(0,), (1,)], np.array([lead(spectrum[0, 0], theta), 0.0]), (), [], 0)

        return SimpleNamespace(decode=decode)

    return SimpleNamespace(
        graph=one_word_of(2),
        steps={"noise": 1.0},
        decoder=decoder,
        start=start,
        prepare=lambda *_: 1,
        misclassification=lambda *_: (0.0, {"noise": np.ones(1)}),
    )


def takes(speakers, each=4):
    return [
        Example(np.full((1, 24), speaker, np.float32), (0,), str(speaker))
        for _ in range(each)
        for speaker in range(speakers)
    ]


def test_without_a_floor_compensation_is_the_second_order_formula():
    spectrum = np.repeat(np.float32([-9, -6]), 8)[:, None].repeat(24, axis=1)
    theta = {
        name: np.full_like(value, -30 if "floor" in name else 0.5) for name, value in neutral_environment().items()
    }
    theta["floor_smoothing"] *= 0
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
    """d has a kink wherever a best path switches, so the gradient must lie between the slopes on its two sides.

    Rounding can spoil a short step, and kinks of both paths a long one, so one of the two must agree.
    """
    model = string_models[preset].model_ if connected else trained[preset]
    examples = (
        examples_of(model, strings.noisy[:5], strings.said) if connected else examples_of(model, unseen.noisy[:5])
    )
    objective, rng = objective_of(model, examples), np.random.default_rng(0)
    theta = objective.start(examples) | (room_of(1.5) if preset == "best" else {})
    for name, step in objective.steps.items():  # away from the neutral values, at which some terms vanish
        theta[name] = theta[name] + np.float32(step * rng.uniform(0.3, 0.6, theta[name].shape) / theta[name].ndim ** 4)
    for example in examples:
        decoder = objective.decoder(theta)
        competitors = decoder.decode(example.spectrum, objective.graph, 3).competitors(example.words, 3)
        prepared = objective.prepare(example, competitors, decoder, np.inf)
        here, gradients = objective.misclassification(prepared, theta)
        for name in objective.steps:
            size = np.linalg.norm(gradients[name])
            brackets = []
            for length in 0.03 * objective.steps[name], 0.02:
                step = np.float32(length * gradients[name] / size)
                above, below = (
                    objective.misclassification(prepared, theta | {name: theta[name] + x})[0] for x in (step, -step)
                )
                slopes, slack = np.array([above - here, here - below]) / length, 0.02 * size + 6e-5 / length
                brackets.append(slopes.min() - slack < size < slopes.max() + slack)  # 6e-5 is two steps of float32
            assert any(brackets), name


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
    settings = AdaptSettings(words=4, check=False)
    learnt = learn(objective, examples, settings, ONE_WORKER)
    seen = [examples[i] for i in learnt.trained_on]
    assert {one.words[0] for one in seen} == set(learnt.confusable)
    assert len(learnt.confusable) == 4
    first, last = (misclassifications(objective, seen, learnt.steps[i], ONE_WORKER)[0] for i in (0, -1))
    assert loss(last, settings).sum() < loss(first, settings).sum()


@pytest.mark.parametrize(("preset", "kind", "moved"), [("paper", "rho", {"log_rho"}), ("best", "noise", {"noise"})])
def test_only_the_named_parameters_move(preset, kind, moved, trained, unseen, examples_of):
    examples = examples_of(trained[preset], unseen.noisy)
    objective, settings = (
        objective_of(trained[preset], examples),
        AdaptSettings(None, 2, parameters=[kind], check=False),
    )
    first, *_, last = learn(objective, examples, settings, ONE_WORKER).steps
    assert {name for name in first if not np.array_equal(first[name], last[name])} == moved
    with pytest.raises(UserError, match="must name one that this model has"):
        learn(objective, examples, replace(settings, parameters=["rho" if preset == "best" else "room"]), ONE_WORKER)


@pytest.mark.parametrize(
    ("best_at", "kept", "share"), [(None, "none", 0), (0, "start", 0), (-0.1, "mce", 0.5), (-9, "mce", 1)]
)
def test_cross_validation_decides_how_much_is_kept(best_at, kept, share):
    def lead(_, theta):
        return (1 if best_at is None else -1) if theta is None else 0.5 - abs(theta["noise"][0] - (best_at or 0)) / 10

    learnt = learn(scripted(lead), takes(4), AdaptSettings(iterations=3), ONE_WORKER)
    whole_step = -(1 / 12 + 1 / 14 + 1 / 16)
    assert (learnt.kept, learnt.share) == (kept, share)
    assert learnt.trained_on == list(range(16))
    assert learnt.theta is None if kept == "none" else learnt.theta["noise"] == pytest.approx(share * whole_step, 1e-3)


def test_mce_hardly_moves_where_there_are_no_errors():
    learnt = learn(scripted(lambda *_: 5.0), takes(4), AdaptSettings(iterations=3, check=False), ONE_WORKER)
    assert abs(learnt.theta["noise"][0]) < 0.001


def test_what_only_fits_the_speakers_that_it_saw_is_not_kept():
    def start(examples):
        return {"noise": np.zeros(1), "known": np.isin(range(6), [one.spectrum[0, 0] for one in examples]) * 1.0}

    objective = scripted(lambda speaker, theta: 0.5 if theta is None else 5 * theta["known"][int(speaker)], start)
    assert learn(objective, takes(6), AdaptSettings(), ONE_WORKER).kept == "none"
    assert learn(objective, takes(6), AdaptSettings(check=False), ONE_WORKER).kept == "mce"


@pytest.mark.parametrize("seed", range(20))
def test_folds_divide_the_examples_and_keep_speakers_whole(seed):
    rng = np.random.default_rng(seed)
    speakers, words = rng.integers(rng.integers(1, 8, 2), size=(rng.integers(2, 40), 2)).T
    folds = folds_by_speaker([Example(None, (w,), str(s)) for s, w in zip(speakers, words, strict=True)], 3)
    assert sorted(place for fold in folds for place in fold) == list(range(len(words)))
    assert all(folds) and len(folds) in (2, 3)
    if len(set(speakers)) > 1:
        assert sum(len(set(speakers[fold])) for fold in folds) == len(set(speakers))


def test_confusable_words_include_those_that_cause_errors():
    truths, competitors = [(0,), (1,), (2,), (0, 3, 1)], [(1,), (0,), (3,), (0, 2, 1)]
    assert confusable_words(truths, competitors, np.array([0.1, 0.1, 0.09, 0.9]), 2) == [3, 2]
