import kaldiio
import numpy as np
import pytest
import python_speech_features as psf
from hypothesis import given, strategies

from edlasr import UserError, mfcc
from edlasr.features import frontend
from edlasr.features.cepstra import Cepstra
from edlasr.features.frontend import FrontEnd


@pytest.mark.parametrize(("rate", "size"), [(8000, 256), (16000, 512), (44100, 2048)])
def test_against_python_speech_features(rate, size, rng):
    samples = rng.normal(size=rate // 2) * np.linspace(0.2, 1, rate // 2)
    samples -= samples.mean()
    ours, window = mfcc(samples, rate), frontend.FrontEnd.at(rate).frame / rate
    static = psf.mfcc(samples, rate, window, nfilt=23, nfft=size, lowfreq=64, ceplifter=0, winfunc=np.hamming)[
        : len(ours)
    ]
    static[:, 0] -= static[:, 0].max()
    slopes = psf.delta(static, 2)
    np.testing.assert_allclose(ours, np.hstack([static, slopes, psf.delta(slopes, 2)]), atol=0.02)


def test_level_offset_type_and_channels_do_not_matter(sentence):
    whole = np.int16(sentence * 20000)
    expected = mfcc(whole, 8000)
    for same in whole / 32768, whole * 1e-9, whole / 32768 + 0.3, np.stack([whole, whole], 1), whole.tolist():
        np.testing.assert_allclose(mfcc(same, 8000), expected, atol=0.01)


def test_digital_silence_is_finite_and_bad_samples_are_refused():
    assert np.isfinite(mfcc(np.zeros(800), 8000)).all()
    for bad in np.zeros(10), np.full(800, np.nan), np.zeros((2, 8000)), np.array(["a"]):
        with pytest.raises(UserError):
            mfcc(bad, 8000)


@given(strategies.integers(1, 12), strategies.booleans(), strategies.booleans())
def test_backpropagation_is_the_transpose(frames, c0, cmn):
    rng, cepstra = np.random.default_rng(frames), Cepstra(c0, cmn)
    x, y = rng.standard_normal((frames, 24), np.float32), rng.standard_normal((frames, 39), np.float32)
    assert np.vdot(cepstra.features(x), y) == pytest.approx(np.vdot(x, cepstra.backpropagate(y)), abs=1e-4)


def test_the_archive_holds_each_utterances_features(data, utterances, tmp_path, edlasr):
    edlasr("features", data / "test", "-o", tmp_path)
    by_index, in_order = (
        kaldiio.load_scp(str(tmp_path / "feats.scp")),
        dict(kaldiio.load_ark(str(tmp_path / "feats.ark"))),
    )
    for one in utterances:
        np.testing.assert_array_equal(by_index[one.id], mfcc(*one.read()))
        np.testing.assert_array_equal(in_order[one.id], by_index[one.id])


def test_long_audio_is_analysed_as_in_one_piece(monkeypatch, rng):
    front_end, samples = FrontEnd.at(8000), rng.standard_normal(8000, np.float32)
    whole = front_end.band_power(samples)
    monkeypatch.setattr("edlasr.features.frontend.BLOCK_FRAMES", 16)
    np.testing.assert_allclose(front_end.band_power(samples), whole, rtol=1e-5)
