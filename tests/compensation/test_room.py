import numpy as np
import pytest
from scipy.signal import lfilter

from edlasr import Recognizer
from edlasr.acoustic import vts
from edlasr.audio.samples import resample
from edlasr.compensation.room import Dereverberation, echo, estimate_t60, is_reverberant, no_room, room_of
from edlasr.corpus.noise import add_noise, generate
from edlasr.corpus.rooms import generate_response, reverberate
from edlasr.features.frontend import FrontEnd


def bursts(t60, count=12):
    """Spectra of a noise that is switched off, dry and in a generated room."""
    rng, front_end, pairs = np.random.default_rng(0), FrontEnd.at(8000), []
    for _ in range(count):
        dry = np.pad(rng.standard_normal(2400), (2400, 9600)).astype(np.float32)
        wet = reverberate(dry, 8000, generate_response(t60, -6, rng), 0)
        floor = 0.01 * rng.standard_normal(len(dry), np.float32)
        pairs.append([front_end.spectrum(one + floor, 8000) for one in (dry, wet)])
    return zip(*pairs, strict=True)


def test_the_echo_is_a_one_pole_filter():
    power, decay = np.random.default_rng(0).random((50, 23), np.float32), np.linspace(0.1, 0.9, 23, dtype=np.float32)
    expected = [lfilter([0, 1 - r], [1, -r], band) for r, band in zip(decay, power.T, strict=True)]
    np.testing.assert_allclose(echo(power, decay).T, expected, rtol=1e-4)


@pytest.mark.parametrize("t60", [0.8, 1.5])
def test_the_decay_of_a_room_is_found(t60):
    dry, wet = bursts(t60)
    assert estimate_t60(dry) < 0.15
    assert 0.5 * t60 < estimate_t60(wet) < t60  # most of the energy is in the upper octaves, which decay sooner


def recorded(clips, t60, noise_name, snr):
    """The clips in a generated noise, and in a generated room unless `t60` is None."""
    rng = np.random.default_rng(0)
    noise = resample(*generate(noise_name, 0, [(clip, 8000) for clip in clips]), 8000)
    if t60 is not None:
        clips = [reverberate(clip, 8000, generate_response(t60, 0, rng)) for clip in clips]
    return [add_noise(clip, 8000, noise, snr, rng) for clip in clips]


def shows_a_room(clips):
    front_end = FrontEnd.at(8000)
    return is_reverberant([front_end.spectrum(clip, 8000) for clip in clips])


@pytest.mark.parametrize("noise", ["white", "pink", "car", "cockpit", "street", "babble"])
def test_noise_is_no_room(noise, unseen):
    assert [snr for snr in (30, 10, 5, 0, -5) if shows_a_room(recorded(unseen.clean, None, noise, snr))] == []


@pytest.mark.parametrize("t60", [0.3, 0.6, 1.0])
@pytest.mark.parametrize(("noise", "snr"), [("pink", 40), ("street", 15), ("white", 10)])
def test_a_room_shows_through_noise(t60, noise, snr, unseen):
    assert shows_a_room(recorded(unseen.clean, t60, noise, snr))


@pytest.mark.parametrize("frames", [1, 6, 7, 100])
def test_silence_is_no_room(frames):
    assert not is_reverberant([np.zeros((frames, 24), np.float32)])


@pytest.mark.parametrize(("t60", "noise", "snr"), [(None, "babble", 5), (0.8, "white", 15)])
def test_adapt_reports_a_room_only_if_there_is_one(t60, noise, snr, models, unseen, tmp_path):
    recognizer = Recognizer.load(models["best"], sample_rate=8000)
    recognizer.adapt(recorded(unseen.clean, t60, noise, snr), unseen.words, iterations=0).save(tmp_path / "model")
    for environment in recognizer.environment_, Recognizer.load(tmp_path / "model").environment_:
        assert environment.learnt.theta["room_level"].mean() > np.log(0.1)  # θ has a strong tail in both cases
        assert ("room: T60" in environment.summary(recognizer.model_)) == (t60 is not None)


def test_strings_in_a_room_gain_with_no_environment(string_models, strings, monkeypatch):
    best, said = string_models["best"], strings.said[100:] * 3
    wet = recorded(strings.clean[100:] * 3, 1.0, "pink", 30)
    errors = 1 - best.score(wet, said)
    monkeypatch.setattr(vts, "without_any_room", lambda spectrum: spectrum)
    assert errors < 0.9 * (1 - best.score(wet, said))


def test_only_a_long_utterance_in_a_room_is_changed(string_models, strings, unseen):
    def changed(clips):
        best = string_models["best"]
        return np.mean([(best.features(clip) != best.features(clip, compensated=False)).any() for clip in clips])

    long = [clip for clip, words in zip(strings.clean, strings.said, strict=True) if len(words) > 3]
    assert changed(recorded(long, 0.6, "pink", 30)) > 0.8
    assert changed(long) == changed(strings.noisy) == changed(recorded(long, None, "babble", 20)) == 0
    assert changed(unseen.clean) == 0


def test_the_tail_is_lowered_and_the_onset_is_not():
    wet = list(bursts(0.8, 1))[1][0]
    change = (Dereverberation(wet, room_of(0.8)).clean - wet)[:, :23].mean(axis=1)
    assert change[30:33].min() > -0.05
    assert change[65:85].max() < -0.4


@pytest.mark.parametrize("frames", [1, 2, 3, 50])
def test_no_room_changes_nothing(frames):
    spectrum = -10 * np.random.default_rng(0).random((frames, 24), np.float32)
    np.testing.assert_allclose(Dereverberation(spectrum, no_room()).clean, spectrum, atol=1e-5)
