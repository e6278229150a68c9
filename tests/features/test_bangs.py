import numpy as np
import pytest
from scipy.signal import lfilter

from edlasr.features.bangs import find_bangs

RATE = 8000


def bang(rng, peak):
    times = np.arange(RATE // 4) / RATE
    ringing = lfilter([1], [1, -rng.uniform(0, 0.95)], rng.normal(size=len(times)))
    samples = ringing * np.exp(-times / rng.uniform(0.004, 0.03))
    return peak * samples / np.abs(samples).max()


def test_speech_holds_no_bang(unseen):
    assert not any(find_bangs(np.float32(clip), RATE) for clip in [*unseen.clean, *unseen.noisy])


@pytest.mark.parametrize("comes_first", [True, False])
def test_a_bang_is_cut_out_and_the_word_is_left(comes_first, unseen, rng):
    for clip in unseen.clean[:24]:
        noise = np.pad(bang(rng, 4 * np.abs(clip).max()), 800)
        parts, is_word = ([noise, clip], slice(len(noise), None)) if comes_first else ([clip, noise], slice(len(clip)))
        samples = np.concatenate(parts)
        samples = np.float32(samples + 1e-3 * np.abs(clip).max() * rng.normal(size=len(samples)))
        found = find_bangs(samples, RATE)
        assert not found.mask(len(samples))[is_word].any()
        assert np.abs(found.close(samples)).max() < 1.01 * np.abs(clip).max()
