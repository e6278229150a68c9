import numpy as np

from edlasr import Recognizer
from edlasr.acoustic import plain
from edlasr.corpus import synth
from edlasr.corpus.noise import add_noise


def test_two_passes_among_many_words_find_what_one_full_pass_does(unseen, rng, monkeypatch):
    words = [first + vowel + last for first in "bdkps" for vowel in "aio" for last in "tn"]
    assert len(words) >= plain.MANY_WORDS
    takes = [clip for voice in range(4) for clip in synth.speak(words, voice, "en", 0)]
    model = Recognizer("paper", sample_rate=8000).fit(takes, words * 4).model_
    clips = [
        add_noise(clip, 8000, unseen.noise, snr, rng) for snr in (40, 10) for clip in synth.speak(words, 9, "en", 0)
    ]
    spectra = [model.front_end.spectrum(clip, 8000) for clip in clips]
    pruned = [model.acoustic.decode(one, model.graph, nbest=2) for one in spectra]
    monkeypatch.setattr(plain, "MANY_WORDS", 1000)
    for spectrum, ours in zip(spectra, pruned, strict=True):
        full = model.acoustic.decode(spectrum, model.graph)
        assert (ours.words, ours.spans.tolist()) == (full.words, full.spans.tolist())
        np.testing.assert_allclose(np.sort(ours.scores)[-2:], np.sort(full.scores)[-2:], atol=0.05)
