import numpy as np
import pytest
from scipy.stats import norm

from edlasr.enhance.noise_model import NoiseModel
from edlasr.enhance.risk import GAUSSIAN, RiskTables, risks

SKEWED = ((0.7, -0.15, 0.6), (0.3, 0.35, 1.5))


def brute_force(values, mixture):
    """Equations 4 and 7, for the gains 0, 0.01, ... 1."""
    x, a = values[:, None], np.arange(1, 101) / 100
    risk = sum(
        w * (norm.sf((3 - (a - 1) * x - a * mean) / (a * sd)) + norm.sf((3 + (a - 1) * x + a * mean) / (a * sd)))
        for w, mean, sd in mixture
    )
    return np.hstack([np.abs(x) >= 3, risk])


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize(("mixtures", "slack"), [([GAUSSIAN], 1e-3), ([SKEWED, GAUSSIAN], 2e-2)])
def test_table_gains_against_brute_force(pooled, mixtures, slack, rng):
    values = np.float32(rng.normal(size=(3000, 2)) * np.repeat(np.exp(rng.normal(0.7, 1.2, (300, 2))), 10, axis=0))
    gains = RiskTables.of(mixtures).best_gains(values, pooled)
    for band in range(2):
        risk = brute_force(values[:, band].astype(float), mixtures[band % len(mixtures)])
        if pooled:  # equation 5
            risk = np.array([risk[max(t - 3, 0) : t + 4].sum(axis=0) for t in range(len(risk))])
        chosen = np.rint(gains[:, band] * 100).astype(int)
        excess = risk[range(len(risk)), chosen] / np.maximum(risk.min(axis=1), 1e-30) - 1
        assert np.quantile(excess, 0.99) < slack
        assert np.mean(np.abs(chosen - risk.argmin(axis=1)) <= 1) > 0.97
        np.testing.assert_array_equal(chosen == 0, risk.argmin(axis=1) == 0)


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
