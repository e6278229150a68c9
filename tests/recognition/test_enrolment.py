import numpy as np
import pytest
import soundfile
import soxr

from edlasr import Recognizer, UserError
from edlasr.corpus import synth
from edlasr.corpus.noise import add_noise


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_a_new_word_is_heard_and_the_old_ones_stay(preset, models, unseen, tmp_path, edlasr):
    (tmp_path / "words" / "turn left").mkdir(parents=True)
    takes = [synth.speak(["turn left"], voice, "en", 0)[0] for voice in range(26)]
    for number, take in enumerate(takes[:10]):
        soundfile.write(tmp_path / "words" / "turn left" / f"{number}.wav", take, 8000)
    edlasr("prepare", tmp_path / "words", "-o", tmp_path / "data", "--no-split")
    edlasr("enroll", models[preset], tmp_path / "data" / "train", "-o", tmp_path / "model")
    before, after = (Recognizer.load(path, sample_rate=8000) for path in (models[preset], tmp_path / "model"))
    assert after.score(takes[10:], ["turn left"] * 16) > 0.9
    assert after.score(unseen.clean, unseen.words) >= before.score(unseen.clean, unseen.words) - 0.02
    listened = [[one.word for one in after.recognize(take)] == ["turn left"] for take in takes[10:]]
    assert np.mean(listened) >= 0.75
    edlasr("enroll", models[preset], tmp_path / "data" / "train", "-o", models[preset], fails="overwrite the input")


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_three_takes_of_each_word_halve_a_strangers_errors(preset, models, unseen, rng):
    """The voices have vocal tracts a quarter shorter than any in training."""
    words, before, after = unseen.words[:6] * 9, [], []
    for voice in range(40, 46):
        clips = [
            add_noise(soxr.resample(one, 8000, 6000), 8000, unseen.noise, 15, rng)
            for one in synth.speak(words, voice, "en", 0)
        ]
        recognizer = Recognizer.load(models[preset], sample_rate=8000)
        before.append(1 - recognizer.score(clips[18:], words[18:]))
        after.append(1 - recognizer.enroll(clips[:18], words[:18]).score(clips[18:], words[18:]))
    assert np.mean(after) < np.mean(before) / 2


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_a_second_voice_does_not_displace_the_first(preset, models, unseen, rng):
    """One voice is a third higher than any in training, and the other a quarter lower."""
    words = unseen.words[:6] * 9
    first, second = (
        [
            add_noise(soxr.resample(one, 8000, rate), 8000, unseen.noise, 15, rng)
            for one in synth.speak(words, 41, "en", 0)
        ]
        for rate in (6000, 10700)
    )
    recognizer = Recognizer.load(models[preset], sample_rate=8000).enroll(first[:18], words[:18])
    alone = recognizer.score(first[18:], words[18:])
    recognizer.enroll(second[:18], words[:18])
    assert recognizer.score(first[18:], words[18:]) >= alone - 0.03
    assert recognizer.score(second[18:], words[18:]) > 0.9


def test_a_new_word_joins_the_bigram_and_the_environment_is_kept(string_models, strings, tmp_path):
    recognizer = Recognizer.load(string_models["path"], sample_rate=8000).adapt(strings.noisy[:8], strings.said[:8], 0)
    said = [["nine"], ["one", "nine", "two"], ["nine", "six"]] * 9
    clips = [synth.speak([" ".join(words)], voice // 3, "en", 0)[0] for voice, words in enumerate(said)]
    recognizer.enroll(clips[:24], said[:24]).save(tmp_path / "model")
    loaded = Recognizer.load(tmp_path / "model", sample_rate=8000)
    assert loaded.environment_ is not None
    assert loaded.score(clips[24:], said[24:]) > 0.8


def test_what_cannot_be_enrolled(models, unseen):
    best = Recognizer.load(models["best"], sample_rate=8000)
    with pytest.raises(UserError, match="'Cat' and 'cat'"):
        best.enroll(unseen.clean[2:3], ["Cat"])
    with pytest.raises(UserError, match="hush has no usable take"):
        best.enroll([np.zeros(8000)], ["hush"])
