from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from edlasr.acoustic.protocol import DecodingResult
from edlasr.compensation.feature_vts import SecondOrderEstimate, neutral_parameters
from edlasr.compensation.room import room_of
from edlasr.corpus.datadir import read_datadir
from edlasr.edl import mce
from edlasr.edl.adaptation import objective_of
from edlasr.edl.descent import descend
from edlasr.edl.folds import folds_by_speaker
from edlasr.edl.learning import confusable_words, learn
from edlasr.edl.margins import misclassifications, rescored
from edlasr.edl.mce import loss
from edlasr.edl.settings import ADDITIONS, AdaptSettings
from edlasr.errors import UserError
from edlasr.estimator.training import train
from edlasr.hmm.graph import one_word_of
from edlasr.training.examples import Example
from edlasr.training.settings import TrainSettings
from edlasr.workers import ONE_WORKER


def scripted(lead, start=lambda examples: {"noise": np.zeros(1)}, control=None):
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
        control=lambda start: control,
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
    theta = {name: np.full_like(value, -30 if "floor" in name else 0.5) for name, value in neutral_parameters().items()}
    theta |= {"own_noise": np.ones(1), "averaging": np.ones(1)}
    theta["floor_smoothing"] *= 0
    e, rho_variance = np.exp(-9 + 0.5 + 6), np.exp(0.5 + 0.5)
    expected = -6 - 0.5 + np.log(1 - e) - 0.5 * rho_variance * e / (1 - e) ** 2
    np.testing.assert_allclose(SecondOrderEstimate(spectrum, theta).bands[-1], expected, rtol=1e-5)
    published = theta | {"own_noise": np.zeros(1), "averaging": np.zeros(1), "noise_level": np.full(23, -9.0)}
    np.testing.assert_allclose(SecondOrderEstimate(spectrum[-1:], published).bands[0], expected, rtol=1e-5)


def has_kinks_on_both_sides(objective, prepared, theta, name, step):
    here, *sides = (
        np.concatenate(objective.measure(prepared, theta | {name: np.float32(theta[name] + x)})[2])
        for x in (0, step, -step)
    )
    return all((side != here).any() for side in sides)


@pytest.mark.parametrize("connected", [False, True])
@pytest.mark.parametrize("preset", ["paper", "best"])
def test_every_gradient_against_finite_differences(
    preset, connected, trained, string_models, unseen, strings, examples_of
):
    """d has a kink wherever a best path switches, so the gradient must lie between the slopes on its two sides.

    Rounding can spoil a short step, and kinks of both paths a long one, so one of the two must agree. Where the paths
    are known, the short step is halved until they stay the same on one side.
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
            short = 0.03 * objective.steps[name]
            while preset == "best" and has_kinks_on_both_sides(
                objective, prepared, theta, name, short / size * gradients[name]
            ):
                short /= 2
            for length in short, 0.02:
                step = np.float32(length * gradients[name] / size)
                above, below = (
                    objective.misclassification(prepared, theta | {name: theta[name] + x})[0] for x in (step, -step)
                )
                slopes, slack = np.array([above - here, here - below]) / length, 0.02 * size + 6e-5 / length
                brackets.append(slopes.min() - slack < size < slopes.max() + slack)  # 6e-5 is two steps of float32
            assert any(brackets), name


@pytest.mark.parametrize("preset", ["paper", "denoising", "best"])
def test_gradients_along_random_directions(preset, trained, data, unseen, examples_of):
    """A step along the gradient cannot see a part that is missing from it. Random steps in all of θ can."""
    takes = read_datadir(data / "train", True)
    model = trained.get(preset) or train(takes, {}, TrainSettings("paper", denoise="mpe-2-g"), ONE_WORKER)
    examples = examples_of(model, unseen.noisy[:4])
    objective, rng = objective_of(model, examples), np.random.default_rng(0)
    theta = objective.start(examples) | (room_of(1.5) if preset == "best" else {})
    units = {name: step / np.sqrt(theta[name].size) for name, step in objective.steps.items()}
    for name, unit in units.items():
        theta[name] = theta[name] + np.float32(unit * rng.uniform(0.3, 0.6, theta[name].shape))
    assert ("denoiser_strength" in units) == (preset == "denoising")
    prepared = []
    for example in examples:
        decoder = objective.decoder(theta)
        competitors = decoder.decode(example.spectrum, objective.graph, 3).competitors(example.words, 3)
        prepared.append(objective.prepare(example, competitors, decoder, np.inf))
    gradients = [objective.misclassification(one, theta)[1] for one in prepared]
    for name, unit in units.items():
        predicted, measured = [], []
        for one, gradient in zip(3 * prepared, 3 * gradients, strict=True):
            step = np.float32(0.05 * unit * rng.standard_normal(theta[name].shape))
            above, below = (objective.misclassification(one, theta | {name: theta[name] + x})[0] for x in (step, -step))
            predicted.append(np.sum(gradient[name] * step))
            measured.append((above - below) / 2)
        error = np.median(np.abs(np.subtract(predicted, measured)))  # a few steps cross a kink
        assert error < 0.05 * np.median(np.abs(measured)) + 3e-5, name


def test_plain_gpd_takes_the_papers_steps():
    settings = AdaptSettings(iterations=2, time_constant=3, slope=1.5, offset=0.2, published=True)
    *_, theta = descend(
        scripted(lambda *_: 0), [(one, [(1,)]) for one in takes(3, 1)], {"noise": np.zeros(1)}, settings
    )
    smoothed = 1 / (1 + np.exp(1.5 * 0.2))
    assert theta["noise"] == pytest.approx(-3 * (1 / 5 + 1 / 7) * 1.5 * smoothed * (1 - smoothed), 1e-5)


def test_the_derivative_follows_an_edit_of_the_loss_and_a_bad_step_stops(monkeypatch):
    monkeypatch.setattr(mce, "loss", lambda d, settings: np.maximum(3 * d + 1, 0))
    assert mce.loss_derivative(np.array([-1.0, 1.0]), AdaptSettings()) == pytest.approx([0, 3])
    monkeypatch.setattr(mce, "loss", lambda d, settings: d * np.nan)
    with pytest.raises(UserError, match="in iteration 1 of GPD, the step of noise is not finite"):
        learn(scripted(lambda *_: 0.0), takes(4), AdaptSettings(), ONE_WORKER)


def test_what_moves_as_published_and_that_each_addition_counts(trained, unseen, examples_of):
    examples = examples_of(trained["paper"], unseen.noisy[:36])

    def fit(*added):
        settings = AdaptSettings(iterations=1, published=True, add=added)
        return learn(objective_of(trained["paper"], examples, settings.additions), examples, settings, ONE_WORKER)

    plain = fit()
    first, last = plain.steps
    moved = {name for name in first if not np.array_equal(first[name], last[name])}
    assert (moved, plain.held_out) == ({"noise", "log_noise_variance", "log_rho", "channel"}, {})
    for addition in set(ADDITIONS) - {"denoiser", "shrinking"}:  # these need a denoiser, and almost no errors
        assert not np.array_equal(fit(addition).steps[-1]["channel"], last["channel"]), addition


def test_the_control_is_kept_where_it_beats_mce():
    objective = scripted(lambda _, theta: 2.0 if theta and theta["noise"][0] == 7 else 0.0, control={"noise": [7]})
    learnt = learn(objective, takes(4), AdaptSettings(iterations=1), ONE_WORKER)
    assert (learnt.kept, learnt.theta) == ("vts", {"noise": [7]})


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


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_rescoring_the_competitors_gives_the_margins_of_the_whole_search(preset, trained, unseen, examples_of):
    examples = examples_of(trained[preset], unseen.noisy)
    objective = objective_of(trained[preset], examples)
    theta = objective.start(examples)
    margins, competitors = misclassifications(objective, examples, theta, ONE_WORKER)
    np.testing.assert_allclose(
        rescored(objective, list(zip(examples, competitors, strict=True)), theta), margins, atol=1e-2
    )


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_a_short_list_is_scored_as_it_is_among_all_words(preset, trained, unseen, examples_of):
    model, short = trained[preset], [(4,), (1,)]
    acoustic = model.acoustic
    if preset == "best":  # just the fast match, which scores all words alike
        acoustic = replace(acoustic, options=replace(acoustic.options, shortlist=1))
    assert model.graph.listing(short).lists_few_of(len(model.words))
    for one in examples_of(model, unseen.noisy)[:12]:
        few, every = (acoustic.decode(one.spectrum, graph) for graph in (model.graph.listing(short), model.graph))
        np.testing.assert_allclose(few.scores, every.scores[[4, 1]], rtol=1e-4)
        assert few.words == short[few.scores.argmax()]


@pytest.mark.parametrize(("preset", "kind", "moved"), [("paper", "rho", {"log_rho"}), ("best", "noise", {"noise"})])
def test_only_the_named_parameters_move(preset, kind, moved, trained, unseen, examples_of):
    examples = examples_of(trained[preset], unseen.noisy)
    objective, settings = (
        objective_of(trained[preset], examples),
        AdaptSettings(2, parameters=[kind], check=False),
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
