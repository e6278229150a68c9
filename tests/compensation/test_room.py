import numpy as np
import pytest
from scipy.signal import lfilter

from edlasr.compensation.room import Dereverberation, echo, estimate_t60, no_room, room_of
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


def test_the_tail_is_lowered_and_the_onset_is_not():
    wet = list(bursts(0.8, 1))[1][0]
    change = (Dereverberation(wet, room_of(0.8)).clean - wet)[:, :23].mean(axis=1)
    assert change[30:33].min() > -0.05
    assert change[65:85].max() < -0.4


@pytest.mark.parametrize("frames", [1, 2, 3, 50])
def test_no_room_changes_nothing(frames):
    spectrum = -10 * np.random.default_rng(0).random((frames, 24), np.float32)
    np.testing.assert_allclose(Dereverberation(spectrum, no_room()).clean, spectrum, atol=1e-5)
