"""Feature-domain VTS: the EDL paper's estimate of clean log-mel energies from noisy ones, and its gradient."""

import numpy as np

from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.compiled import ZERO, kernel
from edlasr.features.frontend import BANDS
from edlasr.features.levels import blurred, quiet_level

# θ with no adaptation data. Σn and ρ are kept as logs and the floor as log odds, so that they stay in range.
DEFAULTS = {
    "noise": 0.0,
    "log_noise_variance": -0.7,
    "log_rho": 2.5,
    "channel": 0.0,
    "floor": -2.0,
    "floor_smoothing": 0.0,
    "floor_from_frames": 0.0,
    "floor_from_bands": 0.0,
}
_SCALARS = "log_rho", "floor_smoothing"
NEAR_FRAMES = 3  # on each side


def neutral_environment() -> Parameters:
    """The parameters that go with no adaptation data: each utterance's own noise estimate, and no channel."""
    return {name: np.full(1 if name in _SCALARS else BANDS, value, np.float32) for name, value in DEFAULTS.items()}


class NoisySpectrum:
    """What is known of an utterance whatever the parameters.

    `noise_share` is its quiet level over its power. The power is averaged over neighbouring frames and bands,
    so that the noise's own flicker is not taken for speech.
    """

    def __init__(self, spectrum: Array) -> None:
        self.power = np.exp(spectrum[:, :BANDS])
        self.energy_offset = spectrum[:, BANDS] - np.log(self.power.sum(axis=1))
        ratio = self.power * np.exp(-quiet_level(spectrum))
        self.noise_share = 1 / blurred(ratio)
        self.flicker = np.log(ratio * self.noise_share)  # the log of the power over that average


class FeatureCompensation:
    """The paper's second-order estimate keeps a share w of the power, and a floor stands in for the rest:

        log w = log(1 - e) - ½ ρ σn² e / (1 - e)²        e = exp(μn - y)
        exp(x̂) = k + (1 - w) floor        k = w exp(y - h)
        floor = f exp(y - h - s flicker) + a mean(k over nearby frames) + b mean(k over the bands)

    w and all its derivatives reach 0 as e reaches 1, so the floor takes over smoothly, pole and all.
    The energy follows the sum of the cleaned bands, and the loudest frame is again at 0.
    """

    def __init__(self, noisy: NoisySpectrum, theta: Parameters) -> None:
        self.flicker = noisy.flicker
        self.ratio = np.minimum(noisy.noise_share * np.exp(theta["noise"]), 0.999)
        self.rest = 1 - self.ratio
        strength = 0.5 * np.exp(theta["log_rho"] + theta["log_noise_variance"])
        self.second_order = strength * self.ratio / (self.rest * self.rest)
        self.share = self.rest * np.exp(-np.minimum(self.second_order, 40))
        self.equalised = noisy.power * np.exp(-theta["channel"])
        self.kept = self.share * self.equalised
        self.level = 1 / (1 + np.exp(-theta["floor"]))
        self.own_floor = self.level * self.equalised * np.exp(-theta["floor_smoothing"] * noisy.flicker)
        self.near_frames, self.all_bands = _mean_of_near_frames(self.kept), self.kept.mean(axis=1, keepdims=True)
        self.a, self.b = np.maximum(theta["floor_from_frames"], 0), np.maximum(theta["floor_from_bands"], 0)
        self.floor = self.own_floor + self.a * self.near_frames + self.b * self.all_bands
        self.power = self.kept + (1 - self.share) * self.floor
        self.total = self.power.sum(axis=1)
        energy = noisy.energy_offset + np.log(self.total)
        self.loudest = energy.argmax()
        self.clean = np.concatenate([np.log(self.power), energy[:, None] - energy[self.loudest]], axis=1)

    def gradient(self, by_clean: Array) -> Parameters:
        """Carry a gradient with respect to `clean` back to the parameters.

        Where a or b is cut off at 0, it gets the gradient from just above, so that it can return.
        """
        by_energy, every_frame = by_clean[:, BANDS].copy(), np.ones(len(by_clean), np.float32)
        by_energy[self.loudest] -= by_energy.sum()
        by_power = by_clean[:, :BANDS] / self.power + (by_energy / self.total)[:, None]
        by_floor = by_power * (1 - self.share)
        by_kept = by_power + _mean_of_near_frames(by_floor * self.a) + (by_floor @ self.b / BANDS)[:, None]
        by_log_share = (by_kept * self.equalised - by_power * self.floor) * self.share
        by_strength, by_log_own = -every_frame @ (by_log_share * self.second_order), by_floor * self.own_floor
        return {
            "noise": -every_frame @ (by_log_share * (self.ratio + self.second_order * (1 + self.ratio)) / self.rest),
            "log_noise_variance": by_strength,
            "log_rho": by_strength.sum(keepdims=True),
            "channel": -every_frame @ (by_kept * self.kept + by_log_own),
            "floor": every_frame @ by_log_own * (1 - self.level),
            "floor_smoothing": -np.vdot(by_log_own, self.flicker).reshape(1),
            "floor_from_frames": every_frame @ (by_floor * self.near_frames),
            "floor_from_bands": self.all_bands[:, 0] @ by_floor,
        }


@kernel
def _mean_of_near_frames(frames: Array) -> Array:
    """Past the ends there are zeros, so the map is its own transpose."""
    result, weight = np.full(frames.shape, ZERO), np.float32(1 / (2 * NEAR_FRAMES + 1))
    for t in range(len(frames)):
        for other in range(max(t - NEAR_FRAMES, 0), min(t + NEAR_FRAMES + 1, len(frames))):
            for b in range(BANDS):
                result[t, b] += weight * frames[other, b]
    return result
