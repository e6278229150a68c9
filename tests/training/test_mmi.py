from dataclasses import replace

import numpy as np
import pytest
from kaldialign import edit_distance

from edlasr import Recognizer
from edlasr.jobs import ONE_WORKER
from edlasr.training import augment
from edlasr.training.augment import Augmenter
from edlasr.training.mmi import MmiTrainer, boosted_posteriors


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


def test_only_tight_takes_get_pauses(trained, unseen, rng, monkeypatch):
    monkeypatch.setattr(augment, "ROOM_CHANCE", (0, 0))  # a room's tail adds frames too
    front_end = trained["best"].front_end
    whole = [front_end.spectrum(clip, 8000) for clip in unseen.clean]
    tight = [spectrum[spectrum[:, -1] > -5] for spectrum in whole]

    def added_frames(spectra):
        augmenter = Augmenter.build(front_end, spectra, rng)
        return np.mean([len(augmenter.vary(one, rng, is_string=False)) - len(one) for one in spectra])

    assert added_frames(tight) > 6
    assert abs(added_frames(whole)) < 4
