import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from hypothesis import given, strategies

from edlasr import denoise
from edlasr.corpus.noise import add_noise
from edlasr.enhance import frames
from edlasr.enhance.denoiser import Denoiser
from edlasr.enhance.settings import METHODS, MPE_METHODS, DenoiseSettings
from edlasr.evaluation.quality import segmental_snr

VARIANTS = [(method, "paper") for method in METHODS] + [(method, "best") for method in MPE_METHODS]


@pytest.fixture
def noisy(sentence, rng):
    return add_noise(sentence, 8000, rng.normal(size=len(sentence)), 5, rng)


def snr(clean, other):
    return 10 * np.log10(np.sum(clean**2) / np.sum((clean - other) ** 2))


@given(strategies.integers(1, 120_000), strategies.integers(1, 7), strategies.booleans())
def test_unit_gains_give_the_input_back(length, pieces, fourier):
    samples = np.random.default_rng(length).standard_normal((length, 2), np.float32)
    rule = SimpleNamespace(gains=lambda coefficients, _: np.ones(coefficients.shape, np.float32))
    result = frames.apply_rules(np.array_split(samples, pieces), frames.Framing(1100, fourier), lambda: rule)
    np.testing.assert_allclose(np.concatenate(list(result)), samples, atol=1e-4)


@pytest.mark.parametrize(("method", "preset"), VARIANTS)
def test_every_method_removes_noise_and_survives_odd_input(method, preset, sentence, noisy, unseen):
    speech = unseen.clean[:12] if method == "bnmf" else ()
    assert segmental_snr(sentence, denoise(noisy, 8000, method, preset, speech=speech), 8000) > 2 + segmental_snr(
        sentence, noisy, 8000
    )
    for odd in np.zeros(3000), np.ones(1), noisy[:5], np.zeros(0), np.c_[noisy[:900], np.zeros(900)]:
        result = denoise(odd, 8000, method, preset, speech=speech[:1])
        assert result.shape == odd.shape
        assert np.isfinite(result).all()


@pytest.mark.parametrize(("method", "preset"), [("mpe-2-g", "best"), ("mpe-2-g", "paper"), ("lsa", "paper")])
def test_blocks_give_the_same_result_as_one_piece(method, preset, noisy, monkeypatch):
    long = np.tile(noisy, 22) * np.linspace(0.5, 1, 22 * len(noisy), dtype=np.float32)
    monkeypatch.setattr(frames, "BLOCK_SAMPLES", len(long) // 4)
    in_blocks = denoise(long, 8000, method, preset)
    monkeypatch.setattr(frames, "BLOCK_SAMPLES", 10**9)
    np.testing.assert_allclose(in_blocks, denoise(long, 8000, method, preset), atol=1e-5)


@pytest.mark.parametrize(("method", "preset"), VARIANTS)
def test_a_dc_offset_changes_nothing(method, preset, noisy, unseen):
    quiet = (noisy[:12000] - noisy[:12000].mean()) * np.float32(0.05 / noisy.std())
    speech = unseen.clean[:4] if method == "bnmf" else ()
    expected = denoise(quiet, 8000, method, preset, speech=speech)
    assert snr(expected, denoise(quiet + 0.1, 8000, method, preset, speech=speech)) > 40


def test_a_dc_offset_in_the_noise_recording_changes_nothing(noisy, unseen):
    plain, shifted = (denoise(noisy, 8000, "mpe-1-gmm", "paper", unseen.noise[:8000] + offset) for offset in (0, 0.5))
    assert snr(plain, shifted) > 40


def test_each_channel_of_a_padded_stream_loses_its_own_offset(noisy, monkeypatch):
    monkeypatch.setattr(frames, "BLOCK_SAMPLES", 0)
    long = np.tile((noisy - noisy.mean()) * np.float32(0.05 / noisy.std()), (2, 12)).T
    plain, shifted = (np.pad(long + np.float32(offsets), [(16000, 8000), (0, 0)]) for offsets in (0, [0.1, -0.2]))
    result = np.concatenate(list(Denoiser(DenoiseSettings()).stream(np.array_split(shifted, 37), 8000)))
    assert snr(denoise(plain, 8000), result) > 40
    assert not result[:15000].any()


def test_the_default_leaves_clean_speech_even_from_the_first_sample(sentence):
    for clean in sentence, sentence[np.argmax(np.abs(sentence) > 0.05) :]:
        assert snr(clean, denoise(clean, 8000)) > 25


def test_the_default_follows_a_jump_in_the_noise(rng):
    noise = rng.standard_normal(96_000) * np.repeat([0.01, 0.1], 48_000)
    assert denoise(noise, 8000)[60_000:].std() < 0.025


@pytest.mark.parametrize(
    ("name", "subtype"), [("a.WAV", "PCM_24"), ("a.flac", "PCM_16"), ("a.ogg", "VORBIS"), ("a.wav", "ULAW")]
)
def test_a_file_keeps_its_shape_and_never_wraps(name, subtype, noisy, tmp_path, edlasr):
    loud = np.clip(np.c_[noisy, noisy] * 20, -1, 1)
    overshoots = denoise(loud, 22050)
    assert np.abs(overshoots).max() > 1
    soundfile.write(tmp_path / name, loud, 22050, subtype)
    edlasr("denoise", tmp_path / name, "-o", tmp_path / "out" / name)
    result, rate = soundfile.read(tmp_path / "out" / name)
    assert (result.shape, rate, soundfile.info(tmp_path / "out" / name).subtype) == (loud.shape, 22050, subtype)
    assert (result * overshoots)[np.abs(overshoots) > 1].min() > 0.3


def test_a_folder_with_one_bad_file(corpus, tmp_path, edlasr):
    shutil.copytree(corpus / "no", tmp_path / "in" / "deep")
    (tmp_path / "in" / "bad.wav").write_text("junk")
    edlasr("denoise", tmp_path / "in", "-o", tmp_path / "out", fails="bad.wav: damaged")
    assert len(list((tmp_path / "out").rglob("*.wav"))) == len(list((corpus / "no").iterdir()))
    edlasr("denoise", tmp_path / "in", "-o", tmp_path / "in", fails="would overwrite the input")


def test_a_saved_noise_model_gives_the_same_output(noisy, unseen, tmp_path, edlasr):
    soundfile.write(tmp_path / "in.wav", noisy, 8000)
    soundfile.write(tmp_path / "noise.wav", unseen.noise[:16000], 8000)
    command = ["denoise", tmp_path / "in.wav", "--method", "mpe-2-gmm", "--noise"]
    edlasr(*command, tmp_path / "noise.wav", "--save-noise", tmp_path / "model", "-o", tmp_path / "a.wav")
    edlasr(*command, tmp_path / "model", "-o", tmp_path / "b.wav")
    assert (tmp_path / "a.wav").read_bytes() == (tmp_path / "b.wav").read_bytes()
    edlasr("denoise", tmp_path / "in.wav", "--method", "bnmf", "-o", tmp_path / "c.wav", fails="--speech")
