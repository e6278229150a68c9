import numpy as np

from edlasr.acoustic.vts import speaker_statistics
from edlasr.compensation.speaker import StateShifts


def test_leaving_one_out_is_adapting_to_the_others(string_models, strings):
    model = string_models["best"].model_
    spectra = [model.front_end.spectrum(clip, 8000) for clip in strings.noisy[:6]]
    statistics = [speaker_statistics(model.acoustic.passes(one, model.graph)) for one in spectra]
    for place, models in enumerate(StateShifts(model.acoustic.models, statistics).leave_one_out()):
        others = StateShifts(model.acoustic.models, statistics[:place] + statistics[place + 1 :]).models
        np.testing.assert_allclose(models.words.means, others.words.means, atol=1e-3)
