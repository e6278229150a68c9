import numpy as np
import pytest

from edlasr import Recognizer
from edlasr.compensation.moreno import moreno_channel, moreno_estimate
from edlasr.features.levels import spectrum_of
from edlasr.gmm.mixture import Mixture


@pytest.fixture
def scene(rng):
    """Frames drawn from a GMM whose first Gaussian is a pause, then put through a channel and into noise."""
    means = np.float32(np.column_stack([np.full(23, -14), rng.uniform(-9, -3, (23, 7))]))
    gmm = Mixture(means, np.full_like(means, 0.1), np.log(np.float32([0.44, *[0.08] * 7])))
    clean = means.T[rng.choice(8, (10, 200), p=[0.44, *[0.08] * 7])] + rng.normal(0, 0.1**0.5, (10, 200, 23))
    channel = np.linspace(-1, 1, 23)
    noisy = np.logaddexp(clean + channel, rng.normal(-7.5, 0.3, clean.shape))
    spectra = [np.float32(np.column_stack([one, spectrum_of(np.exp(one))[:, -1]])) for one in noisy]
    return gmm, clean, channel, spectra


def test_the_channel_and_the_clean_frames_are_recovered(scene):
    gmm, clean, channel, spectra = scene
    found = moreno_channel(spectra, gmm)
    np.testing.assert_allclose(found, channel, atol=0.2)
    before, after = (np.std(one - clean[0]) for one in (spectra[0][:, :23], moreno_estimate(spectra[0], gmm, found)))
    assert after < before / 3


def test_the_control_helps_in_noise_and_survives_its_file(models, unseen, tmp_path):
    recognizer = Recognizer.load(models["paper"], sample_rate=8000)
    plain = recognizer.score(unseen.noisy[48:], unseen.words[48:])
    recognizer.adapt(unseen.noisy[:48], unseen.words[:48], method="vts").save(tmp_path / "model")
    again = Recognizer.load(tmp_path / "model", sample_rate=8000)
    assert 1 - again.score(unseen.noisy[48:], unseen.words[48:]) < 0.7 * (1 - plain)
    np.testing.assert_array_equal(again.features(unseen.noisy[0]), recognizer.features(unseen.noisy[0]))
