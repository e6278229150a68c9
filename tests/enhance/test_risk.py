from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import norm

from edlasr import denoise
from edlasr.enhance.a_priori import AMPLITUDE_SCALE, GAIN_FLOOR, LOG_SNRS, APrioriGain
from edlasr.enhance.frames import CONTEXT, Framing, apply_rules, power_of
from edlasr.enhance.noise_model import NoiseModel
from edlasr.enhance.risk import GAUSSIAN, RiskTables, risks
from edlasr.enhance.sohn import SohnTracker

SKEWED = ((0.7, -0.15, 0.6), (0.3, 0.35, 1.5))


def brute_force(values, mixture, epsilon, tau=0):
    """Equations 4, 5 and 7, for the gains 0, 0.01, ... 1."""
    x, a = values[:, None], np.arange(1, 101) / 100
    risk = sum(
        w * norm.sf((epsilon - (a - 1) * x - a * mean) / (a * sd))
        + w * norm.sf((epsilon + (a - 1) * x + a * mean) / (a * sd))
        for w, mean, sd in mixture
    )
    risk = np.hstack([np.abs(x) >= epsilon, risk])
    return np.array([risk[max(t - tau, 0) : t + tau + 1].sum(axis=0) for t in range(len(risk))])


def through(rule, framing, samples):
    return np.concatenate(list(apply_rules([samples[:, None]], framing, rule)))[:, 0]


def noise_model(mixture, rate, scale):
    """The same mixture in every band."""
    bands = len(Framing(rate, fourier=False).window)
    weights, means, deviations = (np.tile(column, (bands, 1)) for column in np.array(mixture).T)
    return NoiseModel(rate, np.full(bands, scale, np.float32), weights, means, deviations)


@pytest.fixture
def bursts(rng):
    """Two seconds at 500 Hz, which has few bands to search."""
    return np.float32(rng.standard_normal(1000) * np.repeat([1, 1, 5, 1, 12, 1, 1, 3, 1, 1], 100))


@pytest.mark.parametrize(("epsilon", "tau"), [(3, 0), (3, 3), (0.1, 0), (0.1, 5), (1.5, 1), (6, 2), (8, 5), (3, 50)])
@pytest.mark.parametrize(("mixtures", "slack"), [([GAUSSIAN], 1e-3), ([SKEWED, GAUSSIAN], 2e-2)])
def test_table_gains_against_brute_force(epsilon, tau, mixtures, slack, rng):
    values = np.float32(rng.normal(size=(3000, 2)) * np.repeat(np.exp(rng.normal(0.7, 1.2, (300, 2))), 10, axis=0))
    gains = RiskTables.of(mixtures, epsilon).best_gains(values, tau)
    for band in range(2):
        risk = brute_force(values[:, band].astype(float), mixtures[band % len(mixtures)], epsilon, tau)
        chosen = np.rint(gains[:, band] * 100).astype(int)
        excess = risk[range(len(risk)), chosen] / np.maximum(risk.min(axis=1), 1e-30) - 1
        assert np.quantile(excess, 0.99) < slack
        assert np.mean(np.abs(chosen - risk.argmin(axis=1)) <= 1) > 0.97
        np.testing.assert_array_equal(chosen == 0, risk.argmin(axis=1) == 0)


@pytest.mark.parametrize("tau", [1, 5])
def test_a_block_rounds_as_the_whole_does(tau, rng):
    values = rng.normal(0, 4, (4 * CONTEXT, 200))
    tables = RiskTables.of([GAUSSIAN], 0.1)  # a small ε has many near ties
    whole = tables.best_gains(values, tau)
    np.testing.assert_array_equal(tables.best_gains(values[CONTEXT:], tau)[tau:], whole[CONTEXT + tau :])


@pytest.mark.parametrize(
    ("method", "epsilon", "tau"), [("mpe-1-g", 2, None), ("mpe-2-g", 4, 1), ("mpe-1-gmm", 5, None), ("mpe-2-gmm", 1, 5)]
)
def test_the_published_methods_against_brute_force(method, epsilon, tau, bursts):
    model = noise_model(SKEWED, 500, 0.6) if method.endswith("gmm") else None

    def gains(coefficients, resume):
        scale = model.scale if model else np.sqrt(SohnTracker(fourier=False)(power_of(coefficients), resume))
        bands = (coefficients / scale).astype(float).T
        mixture = SKEWED if model else GAUSSIAN
        return np.transpose([brute_force(band, mixture, epsilon, tau or 0).argmin(axis=1) / 100 for band in bands])

    expected = through(lambda: SimpleNamespace(gains=gains), Framing(500, fourier=False), bursts)
    result = denoise(bursts, 500, method, "paper", model, epsilon=epsilon, tau=tau)
    assert np.linalg.norm(result - expected) < 1e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize("epsilon", [0.01, 1, 8])
@pytest.mark.parametrize(("method", "mixture"), [("mpe-2-g", GAUSSIAN), ("mpe-2-gmm", SKEWED)])
def test_the_default_preset_against_brute_force(method, mixture, epsilon, bursts):
    sizes = AMPLITUDE_SCALE * np.exp(LOG_SNRS / 2)
    risk = brute_force(sizes, mixture, epsilon) + brute_force(-sizes, mixture, epsilon)
    table = np.maximum(np.float32([risk.argmin(axis=1) / 100]), GAIN_FLOOR)
    framing = Framing(500, fourier=True)
    expected = through(partial(APrioriGain, framing, True, table), framing, bursts)
    model = noise_model(mixture, 500, 1) if method.endswith("gmm") else None
    np.testing.assert_allclose(denoise(bursts, 500, method, noise=model, epsilon=epsilon), expected, atol=1e-5)


def test_the_risk_is_the_probability_of_error(rng):
    weights, means, deviations = np.array(SKEWED).T
    component = rng.choice(2, 200_000, p=weights)
    noise = rng.normal(means[component], deviations[component])
    assert risks(np.array([4.0]), SKEWED, 3)[0, 49] == pytest.approx(
        np.mean(np.abs(0.5 * (4 + noise) - 4) > 3), abs=0.002
    )


def test_bic_adds_components_only_for_noise_that_needs_them(rng, tmp_path):
    steady = rng.standard_normal(10_000, np.float32)
    bursts = steady * np.repeat(np.float32([1, 1, 6, 1, 1] * 2), 1000)
    sizes = [np.mean([len(one) for one in NoiseModel.fit(noise, 1000).mixtures]) for noise in (steady, bursts)]
    assert sizes[0] < 1.1
    assert sizes[1] >= 2
    model = NoiseModel.fit(bursts, 1000)
    model.save(tmp_path / "noise")
    assert NoiseModel.load(tmp_path / "noise").mixtures == model.mixtures
