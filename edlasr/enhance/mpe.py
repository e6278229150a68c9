"""The MPE estimators: as published, and with a better guess at the clean signal in the risk."""

from functools import lru_cache

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import ONE, ZERO, fast_log, kernel
from edlasr.enhance.frames import Framing, power_of
from edlasr.enhance.noise_model import NoiseModel
from edlasr.enhance.risk import GAINS, GAUSSIAN, Mixture, RiskTables, gaussian_tables, risks
from edlasr.enhance.tracking import GROUP, SohnTracker, blur_bands, track_noise

TUNE = dict(tolerance=0.1, floor=0.09, memory=0.955, blur1=0.11, own=0.25, over=1.15, scale=0.75, least=0.01, power=0.17, keep=1.0, hr=0.5, c1=0.03, gf=0.3)
LEVELS = 96  # of the pilot's log SNR, in the table of gains
LOWEST, HIGHEST = -8.0, 8.0


class PaperMpe:
    """The risk is taken at S = X. Without a noise model the noise is Gaussian, and its variance is tracked."""

    def __init__(self, pooled: bool, noise: NoiseModel | None) -> None:
        self.pooled, self.noise, self.tracker = pooled, noise, SohnTracker(fourier=False)

    def gains(self, coefficients: Array, resume: int) -> Array:
        if self.noise is not None:
            return _risk_tables(self.noise.mixtures).best_gains(coefficients / self.noise.scale, self.pooled)
        deviations = np.sqrt(self.tracker(power_of(coefficients), resume))
        return gaussian_tables().best_gains(coefficients / deviations, self.pooled)


_risk_tables = lru_cache(maxsize=1)(RiskTables.of)


class PilotMpe:
    """The risk is taken at a pilot estimate of S, made from the frames before and, if `pooled`, after.

    The noise level is always tracked. A noise model gives only the shape of each band's distribution.
    """

    def __init__(self, framing: Framing, pooled: bool, noise: NoiseModel | None, floor: float | None = None) -> None:
        mixtures = (GAUSSIAN,) if noise is None else noise.mixtures[::2] + noise.mixtures[-1:]
        self.framing, self.pooled = framing, pooled
        self.table = np.maximum(gain_table(mixtures, TUNE["tolerance"], TUNE["scale"]), np.float32(TUNE["floor"]))
        self.floor = floor

    def gains(self, coefficients: Array, resume: int) -> Array:
        T = {k: np.float32(v) for k, v in TUNE.items()}
        power = power_of(coefficients)
        noise = track_noise(power) * T["over"]
        posterior = _over_noise(power, noise)
        forward = _decision_directed(posterior, T["memory"], T["least"], False)
        backward = _decision_directed(posterior, T["memory"], T["least"], True) if self.pooled else forward
        pilot = blur_bands(_second_step(forward, backward, posterior, T["own"], T["power"]), T["blur1"])
        first = _look_up(pilot, self.table)
        # Rectifying a voiced sound spreads power to all its harmonics, which shows where the lost ones were.
        rough = self.framing.synthesise(coefficients * first, whole=True)
        harmonics = _over_noise(power_of(self.framing.analyse(np.abs(rough))), noise)
        gains = _look_up(T["keep"] * pilot + T["hr"] * harmonics * (1 - first), self.table)
        speech = np.einsum("tk,tk->t", gains * gains, power) / noise.sum(axis=1).repeat(GROUP)[: len(power)]
        speech = np.convolve(np.pad(speech, 2, "edge"), np.float32([1, 2, 3, 2, 1]) / 9, "valid")
        gains *= (T["gf"] + (1 - T["gf"]) * speech / (speech + T["c1"]))[:, None]
        return np.maximum(gains, self.floor) if self.floor else gains


@lru_cache(maxsize=4)
def gain_table(mixtures: tuple[Mixture, ...], tolerance, scale) -> Array:
    """The gain of least risk at each level of the pilot, whose sign is unknown: (mixtures, LEVELS)."""
    sizes = scale * np.exp(np.linspace(LOWEST, HIGHEST, LEVELS) / 2)
    curves = {}
    for mixture in set(mixtures):
        risk = risks(sizes, mixture, tolerance) + risks(-sizes, mixture, tolerance)
        curves[mixture] = np.where(sizes < tolerance, 0, GAINS[risk.argmin(axis=1)])
    return np.array([curves[mixture] for mixture in mixtures], np.float32)


@kernel
def _over_noise(power: Array, noise: Array) -> Array:
    result = np.empty_like(power)
    for t in range(len(power)):
        frame, level, target = power[t], noise[t // GROUP], result[t]
        for k in range(len(frame)):
            target[k] = min(frame[k] / level[k], np.float32(1e8))
    return result


@kernel
def _decision_directed(posterior: Array, memory: np.float32, least: np.float32, backwards: bool) -> Array:
    """Each frame's prior SNR, mostly from the clean power estimated for the frame before it."""
    result = np.empty_like(posterior)
    speech = np.full(posterior.shape[1], ZERO)
    for step in range(len(posterior)):
        t = len(posterior) - 1 - step if backwards else step
        frame, target = posterior[t], result[t]
        for k in range(len(frame)):
            prior = max(memory * speech[k] + (ONE - memory) * (frame[k] - ONE), least)
            wiener = prior / (ONE + prior)
            target[k], speech[k] = prior, wiener * wiener * frame[k]
    return result


@kernel
def _second_step(forward: Array, backward: Array, posterior: Array, own: np.float32, power: np.float32) -> Array:
    """One direction lags at onsets and the other at endings, so join them; then let the frame itself speak."""
    result = np.empty_like(posterior)
    first, second, heard, target = forward.ravel(), backward.ravel(), posterior.ravel(), result.ravel()
    for i in range(len(target)):
        prior = (ONE - power) * np.sqrt(first[i] * second[i]) + power * np.float32(0.5) * (first[i] + second[i])
        wiener = prior / (ONE + prior)
        target[i] = own * wiener * wiener * heard[i] + (ONE - own) * prior
    return result


@kernel
def _look_up(pilot: Array, table: Array) -> Array:
    gains = np.empty_like(pilot)
    places, values = gains.ravel(), pilot.ravel()
    for i in range(len(places)):
        place = (fast_log(values[i]) - np.float32(LOWEST)) * np.float32((LEVELS - 1) / (HIGHEST - LOWEST))
        places[i] = min(max(place, ZERO), np.float32(LEVELS - 1.001))
    stride = np.uint32(LEVELS if len(table) > 1 else 0)
    entries = table.ravel()
    for t in range(len(gains)):
        row = gains[t]
        for k in range(len(row)):
            below = np.uint32(row[k])
            entry = np.uint32(k) * stride + below
            row[k] = entries[entry] + (row[k] - np.float32(below)) * (entries[entry + np.uint32(1)] - entries[entry])
    return gains
