import io

import numpy as np
import pytest
import soundfile
from hypothesis import given, strategies

from edlasr import UserError
from edlasr.audio.reading import wav_bytes
from edlasr.audio.samples import to_float
from edlasr.corpus import synth
from edlasr.corpus.noise import GENERATED, add_noise, generate, through_channel


@given(strategies.floats(-10, 40), strategies.integers(0, 20), strategies.integers(100, 30000))
def test_snr_is_against_active_speech_however_long_the_pause(snr, pauses, noise_length):
    rng = np.random.default_rng(noise_length)
    speech = np.pad(0.2 * np.sin(np.arange(3200) * np.pi / 4), (0, 160 * pauses))
    added = add_noise(speech, 8000, rng.normal(size=noise_length), snr, rng) - speech
    assert 10 * np.log10(0.02 / np.mean(added**2)) == pytest.approx(snr, abs=0.01)


def test_the_channel_cuts_the_lows_and_lifts_the_middle():
    response = np.abs(np.fft.rfft(through_channel(np.eye(1, 8000)[0], 8000)))
    assert response[60] < 0.1
    assert response[2000] == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("name", GENERATED)
def test_generated_noises_follow_the_seed(name, sentence):
    first, again, other = (generate(name, seed, [(sentence, 8000), (sentence[:5000], 8000)])[0] for seed in (1, 1, 2))
    assert first.std() == pytest.approx(0.1, rel=1e-3)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("voice", [0, 3, 12])
def test_a_voice_does_not_depend_on_what_was_said_before(voice):
    first = synth.speak(["sheet"], voice, "en", 0)[0]
    synth.speak(["something else"], voice + 1, "en", 0)
    np.testing.assert_array_equal(synth.speak(["sheet"], voice, "en", 0)[0], first)


def test_other_languages():
    assert len(synth.speak(["привет"], 0, "ru", 0)[0]) > 4000
    with pytest.raises(UserError, match="no language"):
        synth.speak(["x"], 0, "nonesuch", 0)


@pytest.mark.parametrize("values", [[-32768, 32767, 1], [-16384, 3], [5, -7, 0]])
def test_sixteen_bit_samples_are_copied_exactly_but_for_their_level(values):
    stored = soundfile.read(io.BytesIO(wav_bytes(to_float(np.int16(values)), 8000)), dtype="int16")[0]
    np.testing.assert_array_equal(stored / stored[0], np.divide(values, values[0]))
