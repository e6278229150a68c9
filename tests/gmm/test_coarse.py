from dataclasses import replace

import numpy as np

from edlasr import VtsOptions
from edlasr.acoustic import multipass
from edlasr.gmm.coarse import coarse, first_states


def test_a_coarse_state_has_the_moments_of_its_run(random_models):
    models = random_models([1, 3, 4, 8])
    merged, runs = coarse(models), first_states(models.topology).tolist()
    merged.check(39)
    assert runs == [0, 1, 2, 5, 7, 9, 11, 14]
    for number, (first, end) in enumerate(zip(runs[1:], [*runs[2:], 17], strict=True)):
        own = np.arange(models.first_gaussian[first], models.first_gaussian[end])
        states = models.state_of_gaussian[own]
        weights = 1 / (1 - models.topology.stay[states]) / models.mixture_sizes[states]
        mean = np.average(models.means[:, own], 1, weights)
        variance = np.average(models.variances[:, own] + (models.means[:, own] - mean[:, None]) ** 2, 1, weights)
        place = merged.silence_size + number
        np.testing.assert_allclose([merged.means[:, place], merged.variances[:, place]], [mean, variance], atol=1e-4)


def test_the_coarse_match_keeps_the_winner(trained, unseen, monkeypatch):
    model = trained["best"]
    acoustic = replace(model.acoustic, options=VtsOptions(shortlist=3))
    spectra = [model.front_end.spectrum(clip, 8000) for clip in unseen.noisy]
    expected = [acoustic.decode(one, model.graph).words for one in spectra]
    monkeypatch.setattr(multipass, "MANY_WORDS", 2)
    monkeypatch.setattr(multipass, "KEPT_FACTOR", 1.2)
    assert len(acoustic.passes(spectra[0], model.graph).fast_match.strings) == 3
    results = [acoustic.decode(one, model.graph) for one in spectra]
    assert np.mean([one.words == words for one, words in zip(results, expected, strict=True)]) > 0.97
    assert all(one.strings[one.scores.argmax()] == one.words and len(one.strings) == 6 for one in results)
