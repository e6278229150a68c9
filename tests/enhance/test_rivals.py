"""The Wiener filter, the LSA estimator and Sohn's detector, against their published equations in float64.

γ is the a posteriori SNR, ξ the a priori SNR, and λ the variance of the noise.
"""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.integrate import trapezoid
from scipy.signal import lfilter
from scipy.special import exp1
from scipy.stats import norm, rayleigh, rice

from edlasr import denoise
from edlasr.enhance.frames import Framing, apply_rules, power_of
from edlasr.enhance.sohn import SohnTracker
from edlasr.enhance.spectral import DecisionDirected

RATE = 8000


def wiener_gain(xi, gamma):
    """Scalart and Vieira Filho (1996)."""
    return xi / (1 + xi)


def lsa_gain(xi, gamma):
    """Ephraim and Malah (1985)."""
    v = xi / (1 + xi) * gamma
    return xi / (1 + xi) * np.exp(exp1(v) / 2)


GAINS = {"wiener": wiener_gain, "lsa": lsa_gain}


def decision_directed(previous, gamma):
    """ξ, where `previous` is the last frame's estimate of the clean power, over that frame's λ."""
    return 0.98 * previous + 0.02 * np.maximum(gamma - 1, 0)


def log_likelihood_ratios(frame, noise, speech):
    """Sohn, Kim and Sung (1999): a coefficient is Gaussian, with the noise's variance or with the sum of both.

    The two parts of a complex coefficient have half of the variance each.
    """
    parts = [frame.real, frame.imag] if np.iscomplexobj(frame) else [frame]
    present = norm.logpdf(parts, scale=np.sqrt((noise + speech) / len(parts)))
    absent = norm.logpdf(parts, scale=np.sqrt(noise / len(parts)))
    return (present - absent).sum(axis=0)


def reference_tracker(coefficients):
    """λ after each frame, and each frame's mean log likelihood ratio. λ follows section 2.2.1 of the MPE paper.

    edlasr's own choices are the first λ, the 0.003 that is added to ξ, and a Wiener estimate of the clean power.
    """
    coefficients = coefficients.astype(np.result_type(coefficients, np.float64))
    power = np.abs(coefficients) ** 2
    opening = power[:392]
    quietest = np.argsort(np.log(opening).mean(axis=1))[: int(0.15 * len(opening))]
    noise = opening[quietest].mean(axis=0)
    previous = 0
    variances = []
    ratios = []
    for frame, frame_power in zip(coefficients, power, strict=True):
        gamma = frame_power / noise
        xi = decision_directed(previous, gamma) + 0.003
        previous = wiener_gain(xi, gamma) ** 2 * gamma
        ratio = log_likelihood_ratios(frame, noise, xi * noise).mean()
        if ratio < 0.15:
            noise = 0.98 * noise + 0.02 * frame_power
        variances.append(noise)
        ratios.append(ratio)
    return np.array(variances), np.array(ratios)


def reference_gains(coefficients, gain):
    """ξ has a floor of -25 dB, and the clean power starts level with the noise."""
    gammas = np.abs(coefficients.astype(complex)) ** 2 / reference_tracker(coefficients)[0]
    previous = 1
    gains = []
    for gamma in gammas:
        xi = np.maximum(decision_directed(previous, gamma), 10 ** (-25 / 10))
        gains.append(gain(xi, gamma))
        previous = gains[-1] ** 2 * gamma
    return np.array(gains)


def coloured_noise(rng, seconds):
    return lfilter([1], [1, -0.7], rng.standard_normal(seconds * RATE))


def vowel(seconds):
    """Twenty harmonics of 150 Hz, with a power of 1."""
    time = np.arange(seconds * RATE) / RATE
    return sum(np.sin(2 * np.pi * 150 * number * time + number**2) for number in range(1, 21)) / np.sqrt(10)


def called_speech(variances):
    """The detector's decisions: λ stands still in speech. The first frame has none before it, and counts as noise."""
    return np.r_[False, (variances[1:] == variances[:-1]).all(axis=1)]


@pytest.fixture
def swelling(rng):
    """A vowel that twice rises out of the noise and sinks back, slowly, so that many frames are close calls."""
    envelope = np.maximum(-np.sin(2 * np.pi * np.arange(5 * RATE) / (2.2 * RATE)), 0) ** 3
    return np.float32(0.01 * (coloured_noise(rng, 5) + 4 * envelope * vowel(5)))


@pytest.mark.parametrize("fourier", [True, False])
def test_the_detector_against_its_equations(fourier, swelling):
    coefficients = Framing(RATE, fourier).analyse(swelling)
    expected, ratios = reference_tracker(coefficients)
    assert np.histogram(ratios, [0.1, 0.15, 0.2])[0].min() >= 2
    variances = SohnTracker(fourier)(power_of(coefficients), 0)
    np.testing.assert_array_equal(called_speech(variances), ratios >= 0.15)
    np.testing.assert_allclose(variances, expected, rtol=1e-4)


@pytest.mark.parametrize("fourier", [True, False])
@pytest.mark.parametrize("speech_first", [True, False])
def test_the_detector_finds_the_speech_and_keeps_it_out_of_the_noise(fourier, speech_first, rng):
    framing = Framing(RATE, fourier)
    spoken = np.arange(6 * RATE) // (RATE // 2) % 2 != speech_first
    samples = rng.standard_normal(6 * RATE) + np.where(spoken, 2 * vowel(6), 0)
    variances = SohnTracker(fourier)(power_of(framing.analyse(samples)), 0)
    share = np.lib.stride_tricks.sliding_window_view(spoken, len(framing.window))[:: framing.hop].mean(axis=1)
    speech = called_speech(variances)
    assert speech[share == 1].mean() > 0.98
    assert speech[share == 0].mean() < 0.02
    assert variances[-1].mean() == pytest.approx(np.mean(framing.window**2), rel=0.1)


@pytest.mark.parametrize("fourier", [True, False])
@pytest.mark.parametrize("change_db", [-10, 0, 10])
def test_the_detector_tracks_the_spectrum_of_a_drifting_noise(fourier, change_db, rng):
    framing = Framing(RATE, fourier)
    level = 10 ** (np.interp(np.arange(16 * RATE), [RATE, 9 * RATE], [0, change_db]) / 20)
    variances = SohnTracker(fourier)(power_of(framing.analyse(coloured_noise(rng, 16) * level)), 0)
    frequencies = np.linspace(0, np.pi, variances.shape[1])
    spectrum = np.mean(framing.window**2) / np.abs(1 - 0.7 * np.exp(-1j * frequencies)) ** 2
    ratios = variances[-400:].mean(axis=0) / (spectrum * level[-1] ** 2)
    assert ratios.mean() == pytest.approx(1, abs=0.04)
    assert ratios.std() < 0.15


@pytest.mark.parametrize(("method", "tolerance"), [("wiener", 1e-4), ("lsa", 2e-3)])
def test_the_gains_against_their_equations(method, tolerance, swelling):
    coefficients = Framing(RATE, fourier=True).analyse(swelling)
    gains = DecisionDirected(lsa=method == "lsa").gains(coefficients, 0)
    np.testing.assert_allclose(gains, reference_gains(coefficients, GAINS[method]), rtol=tolerance)


@pytest.mark.parametrize(("method", "tolerance"), [("wiener", 1e-5), ("lsa", 1e-4)])
def test_a_method_by_name_gives_the_waveform_of_its_equations(method, tolerance, swelling):
    rule = SimpleNamespace(gains=lambda coefficients, _: reference_gains(coefficients, GAINS[method]))
    expected = np.concatenate(list(apply_rules([swelling[:, None]], Framing(RATE, fourier=True), lambda: rule)))[:, 0]
    assert np.linalg.norm(denoise(swelling, RATE, method) - expected) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize("xi", [0.03, 0.3, 1, 10, 100])
def test_the_lsa_gain_gives_the_expected_log_amplitude(xi):
    """With λ = 1 the clean amplitude A is Rayleigh, and the noisy one, given A, is Rician."""
    gammas = np.array([1e-4, 0.1, 1, 2.5] if xi < 0.3 else [1e-4, 0.1, 1, 3, 15])
    log_amplitudes = np.linspace(-12, 3, 4000)[:, None]
    amplitudes = np.exp(log_amplitudes)
    prior = rayleigh.pdf(amplitudes, scale=np.sqrt(xi / 2)) * amplitudes  # as a density of log A
    joint = prior * rice.pdf(np.sqrt(gammas), amplitudes * np.sqrt(2), scale=np.sqrt(1 / 2))
    expected = np.exp(trapezoid(log_amplitudes * joint, axis=0) / trapezoid(joint, axis=0)) / np.sqrt(gammas)
    np.testing.assert_allclose(lsa_gain(xi, gammas), expected, rtol=1e-6)

    rule = DecisionDirected(lsa=True)
    rule.tracker = lambda power, _: np.ones_like(power)
    rule.speech = np.float32((xi - decision_directed(0, gammas)) / 0.98)  # the past that gives this ξ
    np.testing.assert_allclose(rule.gains(np.complex64([np.sqrt(gammas)]), 0)[0], expected, rtol=3e-4)
