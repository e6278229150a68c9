import numpy as np
import pytest
import soundfile
from scipy import signal

from edlasr import UserError
from edlasr.corpus.rooms import divide_responses, generate_response, read_response, response_files, reverberate


def reverberation_time(samples, rate, band):
    """T20 from Schroeder's backward integral, as ISO 3382 measures it."""
    filtered = signal.sosfilt(signal.butter(4, band, "bandpass", fs=rate, output="sos"), samples)
    decay = 10 * np.log10(np.cumsum(filtered[::-1] ** 2)[::-1] / np.sum(filtered**2))
    fitted = np.flatnonzero((decay < -5) & (decay > -25))
    return -60 / np.polyfit(fitted / rate, decay[fitted], 1)[0]


@pytest.mark.parametrize(("t60", "drr"), [(0.3, 3), (0.6, 0), (1.2, -8)])
@pytest.mark.parametrize("rate", [8000, 44100])
def test_a_click_shows_the_room_that_was_asked_for(t60, drr, rate, rng):
    click = np.zeros(rate // 10, np.float32)
    click[at := rate // 20] = 1
    heard = [reverberate(click, rate, generate_response(t60, drr, rng), 2) for _ in range(8)]
    end = at + round(0.0025 * rate)
    assert all(np.abs(one).argmax() == at for one in heard)
    ratios = [10 * np.log10(np.sum(one[:end] ** 2) / np.sum(one[end:] ** 2)) for one in heard]
    assert np.mean(ratios) == pytest.approx(drr, abs=0.7)
    middle, high = (
        np.mean([reverberation_time(one[end:], rate, band) for one in heard]) for band in [(355, 1410), (2900, 3700)]
    )
    assert middle == pytest.approx(t60, rel=0.08)
    assert high < 0.8 * middle


def test_a_measured_response_is_convolved_without_its_delay(tmp_path, rng):
    taps = np.zeros((4000, 2))
    taps[[500, 900, 3900], 0], taps[100, 1] = [0.8, -0.4, 0.1], 0.9
    soundfile.write(tmp_path / "a.wav", taps, 8000, "FLOAT")
    speech = rng.normal(size=3000).astype(np.float32)
    expected = np.convolve(speech, taps[500:, 0])[:5000]
    expected *= np.linalg.norm(speech) / np.linalg.norm(expected)
    assert reverberate(speech, 8000, read_response(tmp_path / "a.wav")) == pytest.approx(expected, abs=1e-4)


def test_dev_and_test_share_a_response_only_if_there_is_one():
    dev, test = divide_responses([1, 2, 3])
    assert dev and test and sorted([*dev, *test]) == [1, 2, 3]
    assert divide_responses([1]) == ([1], [1])


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.zeros(800), "digital silence"),
        (signal.chirp(np.arange(16000) / 8000, 50, 2, 3000) / 2, "does not die away"),
        (np.ones(8000 * 31) / 2, "too long"),
    ],
)
def test_what_is_no_response(samples, message, tmp_path):
    soundfile.write(tmp_path / "a.wav", samples, 8000)
    with pytest.raises(UserError, match=f"a.wav: .*{message}"):
        read_response(tmp_path / "a.wav")


def test_a_room_needs_files(tmp_path):
    with pytest.raises(UserError, match="holds no audio"):
        response_files(tmp_path)
    with pytest.raises(UserError, match="nowhere: no such file"):
        response_files(tmp_path / "nowhere")
