from dataclasses import replace

import numpy as np
import pytest
import soundfile
from kaldialign import edit_distance

from edlasr import Recognizer, UserError
from edlasr.features.frontend import band_centres
from edlasr.features.levels import quiet_level
from edlasr.training import mmi
from edlasr.training.augment import Augmenter, Variety
from edlasr.training.excerpts import read_excerpts
from edlasr.training.mmi import MmiTrainer, boosted_posteriors
from edlasr.workers import ONE_WORKER, Workers


@pytest.mark.parametrize("connected", [False, True])
def test_mmi_raises_its_objective(connected, unseen, strings, examples_of):
    clean, noisy, said = (
        (strings.clean, strings.noisy, strings.said) if connected else (unseen.clean, unseen.noisy, unseen.words)
    )
    model = Recognizer(epochs=0, mixtures=2, sample_rate=8000).fit(clean[:48], said[:48]).model_
    examples = examples_of(model, noisy[48:], said[48:])

    def objective(acoustic):
        """The mean boosted log posterior of the truth, among the strings that the decoder finds."""
        total = 0
        for one in examples:
            competitors = acoustic.decode(one.spectrum, model.graph, 6).competitors(one.words, 10)
            result = acoustic.decode(one.spectrum, model.graph.listing([one.words, *competitors]))
            errors = np.float32([edit_distance(one.words, string)["total"] for string in result.strings])
            total += np.log(boosted_posteriors(result.scores, errors)[0])
        return total / len(examples)

    after = MmiTrainer(model.graph, None, 0).train(model.acoustic, examples, 10 * len(examples), ONE_WORKER)
    assert objective(after) > objective(model.acoustic) / 2
    only_full = replace(after, models=replace(after.models, fast_match=model.acoustic.models.fast_match))
    assert objective(only_full) > objective(model.acoustic)


def test_the_nearest_words_of_a_large_vocabulary_are_its_near_copies(random_models, rng):
    models = random_models([4, 9, 6])
    tripled = models.extended(models).extended(models)
    tripled = tripled.with_gaussians(tripled.means + rng.normal(0, 0.1, tripled.means.shape), tripled.variances)
    for word, near in enumerate(mmi.nearest_words(tripled, 3)):
        assert (near[0], set(near % 3)) == (word, {word % 3})


def test_mmi_against_the_nearest_words_alone_lowers_the_expected_errors(unseen, examples_of, monkeypatch):
    monkeypatch.setattr(mmi, "LARGE_VOCABULARY", 3)
    monkeypatch.setattr(mmi, "NEIGHBOURS", 2)
    model = Recognizer(epochs=0, mixtures=2, sample_rate=8000).fit(unseen.clean[:48], unseen.words[:48]).model_
    examples = examples_of(model, unseen.noisy[48:], unseen.words[48:])

    def loss(acoustic):
        results = [acoustic.decode(one.spectrum, model.graph) for one in examples]
        errors = [np.float32(np.arange(6) != one.words[0]) for one in examples]
        return np.mean([boosted_posteriors(one.scores, own) @ own for one, own in zip(results, errors, strict=True)])

    after = MmiTrainer(model.graph, None, 0).train(model.acoustic, examples, 10 * len(examples), ONE_WORKER)
    assert loss(after) < 0.7 * loss(model.acoustic)


def test_a_batch_is_shared_among_the_workers_with_the_same_result(trained, unseen, examples_of, rng):
    model, task_counts = trained["best"], []
    examples = examples_of(model, unseen.noisy, unseen.words)
    trainer = MmiTrainer(model.graph, Augmenter.build([one.spectrum for one in examples], [], Variety(), rng), 0)

    class InProcess(Workers):
        def map(self, function, items, label=None):
            task_counts.append(len(items))
            return map(function, items)

    alone, *shared = (trainer.train(model.acoustic, examples, 256, InProcess(count)) for count in (1, 3, 8, 16))
    assert task_counts == [1, 1, 3, 3, 8, 8, 16, 16]
    assert (alone.word_models.means != model.acoustic.word_models.means).any()
    for other in shared:
        np.testing.assert_equal(other.to_arrays(), alone.to_arrays())


def test_only_tight_takes_get_pauses(trained, unseen, rng):
    front_end = trained["best"].front_end
    whole = [front_end.spectrum(clip, 8000) for clip in unseen.clean]
    tight = [spectrum[spectrum[:, -1] > -5] for spectrum in whole]

    def added_frames(spectra):
        augmenter = Augmenter.build(spectra, [], Variety(room_chance=0), rng)  # a room's tail adds frames too
        return np.mean([len(augmenter.vary(one, rng, is_string=False).spectrum) - len(one) for one in spectra])

    assert added_frames(tight) > 6
    assert abs(added_frames(whole)) < 4


def test_varied_frames_know_where_they_came_from(trained, unseen, rng):
    front_end = trained["best"].front_end
    tight = [spectrum[spectrum[:, -1] > -5] for spectrum in (front_end.spectrum(clip, 8000) for clip in unseen.clean)]
    augmenter, click = Augmenter.build(tight, [], Variety(), rng), np.full((60, 24), -12, np.float32)
    click[29:32] = 0
    for _ in range(100):
        spectrum, sources = augmenter.vary(click, rng, False, adds_noise=False)
        onset = np.flatnonzero(spectrum[:, -1] > -5)[0]  # the floor of an added pause can flicker up to -6
        assert sources[onset] in (29, 30)


def test_recorded_noise_is_among_the_variations(trained, unseen, tmp_path, rng):
    front_end = trained["best"].front_end
    soundfile.write(tmp_path / "whistle.wav", np.sin(2 * np.pi * 1000 * np.arange(60 * 8000) / 8000) / 2, 8000)
    takes = [front_end.spectrum(clip, 8000) for clip in unseen.clean]
    plain, band = Augmenter.build(takes, [], Variety(), rng), np.abs(band_centres(8000) - 1000).argmin()

    def share_with_the_whistle(augmenter):
        noises = np.array([quiet_level(augmenter.vary(one, rng, False).spectrum) for one in takes * 3])
        return np.mean(noises[:, band] > np.median(noises, axis=1) + 3)

    assert share_with_the_whistle(plain) < 0.05
    recorded = read_excerpts([tmp_path / "whistle.wav"], front_end, ONE_WORKER)
    assert 0.3 < share_with_the_whistle(Augmenter.build(takes, recorded, Variety(), rng)) < 0.55
    with pytest.raises(UserError, match="recorded noise varies the takes"):
        Recognizer("paper", sample_rate=8000).fit(unseen.clean, unseen.words, noise_dir=tmp_path)
