"""The EDL paper's second-order estimate of clean log-mel energies from noisy ones, and its gradient."""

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
    "own_noise": 1.0,  # whether `noise` is an offset from each utterance's quiet level, or from `noise_level`
    "noise_level": 0.0,
    "averaging": 1.0,  # whether the power in e is averaged over neighbouring frames and bands
}
_SCALARS = "log_rho", "floor_smoothing", "own_noise", "averaging"
NEAR_FRAMES = 3  # on each side


def neutral_parameters() -> Parameters:
    """The parameters that go with no adaptation data: each utterance's own noise estimate, and no channel."""
    return {name: np.full(1 if name in _SCALARS else BANDS, value, np.float32) for name, value in DEFAULTS.items()}


def noise_reference(spectrum: Array, theta: Parameters) -> Array:
    """What θ's `noise` is an offset from."""
    return quiet_level(spectrum) if theta["own_noise"][0] > 0.5 else theta["noise_level"]


class SecondOrderEstimate:
    """The paper's second-order estimate keeps a share w of the power, and a floor stands in for the rest:

        log w = log(1 - e) - ½ ρ σn² e / (1 - e)²        e = exp(μn - y)
        exp(x̂) = k + (1 - w) floor        k = w exp(y - h)
        floor = f exp(y - h - s flicker) + a mean(k over nearby frames) + b mean(k over the bands)

    w and all its derivatives reach 0 as e reaches 1, so the floor takes over smoothly, pole and all.
    Averaging y in e keeps the noise's own flicker from being taken for speech.
    """

    def __init__(self, spectrum: Array, theta: Parameters) -> None:
        self.noisy_power = np.exp(spectrum[:, :BANDS])
        over_noise = self.noisy_power * np.exp(-noise_reference(spectrum, theta))
        averaged = blurred(over_noise) if theta["averaging"][0] > 0.5 else over_noise
        self.flicker = np.log(over_noise / averaged)
        self.ratio = np.minimum(np.exp(theta["noise"]) / averaged, 0.999)
        self.rest = 1 - self.ratio
        strength = 0.5 * np.exp(theta["log_rho"] + theta["log_noise_variance"])
        self.second_order = strength * self.ratio / (self.rest * self.rest)
        self.share = self.rest * np.exp(-np.minimum(self.second_order, 40))
        self.equalised = self.noisy_power * np.exp(-theta["channel"])
        self.kept = self.share * self.equalised
        self.level = 1 / (1 + np.exp(-theta["floor"]))
        self.own_floor = self.level * self.equalised * np.exp(-theta["floor_smoothing"] * self.flicker)
        self.near_frames, self.all_bands = _mean_of_near_frames(self.kept), self.kept.mean(axis=1, keepdims=True)
        self.a = np.maximum(theta["floor_from_frames"], 0)
        self.b = np.maximum(theta["floor_from_bands"], 0)
        self.floor = self.own_floor + self.a * self.near_frames + self.b * self.all_bands
        self.power = self.kept + (1 - self.share) * self.floor
        self.bands = np.log(self.power)

    def gradient(self, by_bands: Array) -> Parameters:
        """Carry a gradient with respect to `bands` back to the parameters.

        Where a or b is cut off at 0, it gets the gradient from just above, so that it can return.
        """
        by_power = by_bands / self.power
        every_frame = np.ones(len(by_bands), np.float32)
        by_floor = by_power * (1 - self.share)
        by_kept = by_power + _mean_of_near_frames(by_floor * self.a) + (by_floor @ self.b / BANDS)[:, None]
        by_log_share = (by_kept * self.equalised - by_power * self.floor) * self.share
        by_strength = -every_frame @ (by_log_share * self.second_order)
        by_log_own = by_floor * self.own_floor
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
    result = np.full(frames.shape, ZERO)
    weight = np.float32(1 / (2 * NEAR_FRAMES + 1))
    for t in range(len(frames)):
        for other in range(max(t - NEAR_FRAMES, 0), min(t + NEAR_FRAMES + 1, len(frames))):
            for b in range(BANDS):
                result[t, b] += weight * frames[other, b]
    return result
