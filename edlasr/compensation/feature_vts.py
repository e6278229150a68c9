"""Feature-domain VTS: the EDL paper's estimate of clean log-mel energies from noisy ones, and its gradient."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from edlasr.archive import require_shapes
from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.compiled import ZERO, kernel
from edlasr.features.frontend import BANDS
from edlasr.features.levels import quiet_level

# Where MCE usually ends up. Σn, ρ and the floor are kept as logs and log odds, so they stay in range.
USUAL = {"noise": 0.0, "log_noise_variance": -0.7, "log_rho": 2.5, "channel": 0.0, "floor": -2.0}
_OVER_TIME = np.array([1, 2, 2, 2, 1], np.float32) / 8


@dataclass(frozen=True, eq=False)
class CleanSpeech:
    """A small GMM of clean log-mel frames: `means` and `variances` are (gaussians, BANDS)."""

    means: Array
    variances: Array
    log_weights: Array

    def to_arrays(self) -> dict[str, Array]:
        return {f"clean_speech.{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "CleanSpeech":
        means, variances, log_weights = (arrays[f"clean_speech.{field.name}"] for field in fields(cls))
        require_shapes([means, variances, log_weights], [(len(means), BANDS)] * 2 + [(len(means),)])
        return cls(means, variances, log_weights)


def neutral_environment() -> Parameters:
    """The parameters that go with no adaptation data: each utterance's own noise estimate, and no channel."""
    return {name: np.full(1 if name == "log_rho" else BANDS, value, np.float32) for name, value in USUAL.items()}


class NoisySpectrum:
    """What is known of an utterance whatever the parameters.

    `noise_share` is its quiet level over its power. The power is averaged over neighbouring frames and bands,
    so that the noise's own flicker is not taken for speech.
    """

    def __init__(self, spectrum: Array) -> None:
        self.power = np.exp(spectrum[:, :BANDS])
        self.energy_offset = spectrum[:, BANDS] - np.log(self.power.sum(axis=1))
        self.noise_share = 1 / _blur(self.power * np.exp(-quiet_level(spectrum)))


class FeatureCompensation:
    """x̂ = y - h + log(f + (1 - f) w), with log w = log(1 - e) - ½ ρ σn² e / (1 - e)² and e = exp(μn - y).

    w and all its derivatives reach 0 as e reaches 1, so the floor f takes over smoothly, pole and all.
    The energy follows the sum of the cleaned bands, and the loudest frame is again at 0.
    """

    def __init__(self, noisy: NoisySpectrum, theta: Parameters) -> None:
        self.ratio = np.minimum(noisy.noise_share * np.exp(theta["noise"]), 0.999)
        self.rest = 1 - self.ratio
        strength = 0.5 * np.exp(theta["log_rho"] + theta["log_noise_variance"])
        self.second_order = strength * self.ratio / (self.rest * self.rest)
        self.kept = self.rest * np.exp(-np.minimum(self.second_order, 40))
        self.floor = 1 / (1 + np.exp(-theta["floor"]))
        self.gain = self.floor + (1 - self.floor) * self.kept
        self.power = noisy.power * self.gain * np.exp(-theta["channel"])
        self.total = self.power.sum(axis=1)
        energy = noisy.energy_offset + np.log(self.total)
        self.loudest = energy.argmax()
        self.clean = np.concatenate([np.log(self.power), energy[:, None] - energy[self.loudest]], axis=1)

    def gradient(self, by_clean: Array) -> Parameters:
        """Carry a gradient with respect to `clean` back to the parameters."""
        by_energy = by_clean[:, BANDS].copy()
        by_energy[self.loudest] -= by_energy.sum()
        by_bands = by_clean[:, :BANDS] + (by_energy / self.total)[:, None] * self.power
        by_gain, every_frame = by_bands / self.gain, np.ones(len(by_bands), np.float32)
        by_log_kept = by_gain * (1 - self.floor) * self.kept
        by_strength = -every_frame @ (by_log_kept * self.second_order)
        return {
            "noise": -every_frame @ (by_log_kept * (self.ratio + self.second_order * (1 + self.ratio)) / self.rest),
            "log_noise_variance": by_strength,
            "log_rho": by_strength.sum(keepdims=True),
            "channel": -every_frame @ by_bands,
            "floor": every_frame @ (by_gain * (1 - self.kept)) * self.floor * (1 - self.floor),
        }


@kernel
def _blur(power: Array) -> Array:
    """A weighted mean over five frames, and then a plain one over three bands."""
    over_time, result = np.full(power.shape, ZERO), np.empty_like(power)
    for t in range(len(power)):
        for k in range(len(_OVER_TIME)):
            source = power[min(max(t + k - len(_OVER_TIME) // 2, 0), len(power) - 1)]
            for b in range(BANDS):
                over_time[t, b] += _OVER_TIME[k] * source[b]
        for b in range(BANDS):
            result[t, b] = (over_time[t, max(b - 1, 0)] + over_time[t, b] + over_time[t, min(b + 1, BANDS - 1)]) / 3
    return result
