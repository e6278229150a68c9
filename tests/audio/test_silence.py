"""Digital silence is not noise."""

import numpy as np
import pytest
from hypothesis import given, strategies

from edlasr import Recognizer, denoise
from edlasr.audio.silence import Gaps
from edlasr.corpus.noise import add_noise


def snr(clean, other):
    return 10 * np.log10(np.sum(clean**2) / np.sum((clean - other) ** 2))


@given(strategies.lists(strategies.integers(100, 3000), min_size=2, max_size=8), strategies.booleans())
def test_gaps_are_found_to_the_sample_and_times_are_restored(lengths, opens_silent):
    rng, silent = np.random.default_rng(0), np.repeat(np.arange(len(lengths)) % 2 != opens_silent, lengths)
    samples = np.float32(rng.choice([-1, 1], len(silent)) * rng.uniform(0.2, 1, len(silent)) * ~silent)
    gaps = Gaps.find(samples, 8000)
    np.testing.assert_array_equal(gaps.mask(len(samples)), silent)
    kept = np.flatnonzero(~silent)
    first, last = np.sort(rng.integers(len(kept), size=2))
    restored = gaps.restore((first + 0.2) / 8000, (last + 0.8) / 8000)
    assert restored == pytest.approx(((kept[first] + 0.2) / 8000, (kept[last] + 0.8) / 8000))


@pytest.mark.parametrize("preset", ["paper", "best"])
@pytest.mark.parametrize("dither", [0, 1])
def test_padding_costs_at_most_two_points(preset, dither, models, unseen, rng):
    recognizer = Recognizer.load(models[preset], sample_rate=8000)
    silence = rng.integers(-dither, dither + 1, 4000) / 32768
    padded = [np.concatenate([silence, clip, silence]) for clip in unseen.noisy]
    assert recognizer.score(padded, unseen.words) >= recognizer.score(unseen.noisy, unseen.words) - 0.02


def test_a_padded_word_keeps_its_times(models, unseen):
    recognizer = Recognizer.load(models["best"], sample_rate=8000)
    (plain,) = recognizer.recognize(unseen.noisy[4])
    for zeros in 3000, 40_000:
        (padded,) = recognizer.recognize(np.pad(unseen.noisy[4], zeros))
        assert padded.word == plain.word == "window"
        assert padded.start == pytest.approx(plain.start + zeros / 8000, abs=0.08)


@pytest.mark.parametrize(
    ("method", "preset"), [("mpe-2-g", "best"), ("mpe-2-g", "paper"), ("mpe-1-gmm", "paper"), ("lsa", "best")]
)
def test_dropouts_leave_the_denoiser_working(method, preset, sentence, rng):
    clean = np.tile(sentence, 2)
    noisy, kept = add_noise(clean, 8000, rng.normal(size=len(clean)), 5, rng), np.arange(len(clean)) % 16000 >= 1200
    whole, broken = (
        snr(clean * mask, denoise(noisy * mask, 8000, method, preset)) - snr(clean * mask, noisy * mask)
        for mask in (1, kept)
    )
    assert broken > whole - 1 > 2


def test_clean_speech_between_zeros_is_left_alone(unseen):
    loud = [np.flatnonzero(np.abs(clip) > 0.03 * np.abs(clip).max()) for clip in unseen.clean[:6]]
    gated = np.concatenate([np.pad(clip[on[0] : on[-1]], 2000) for clip, on in zip(unseen.clean, loud, strict=False)])
    assert snr(gated, denoise(gated, 8000)) > 40
