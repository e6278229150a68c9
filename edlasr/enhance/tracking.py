"""The noise's power in each band over time: the paper's recursion behind Sohn's VAD, and a two-sided tracker."""

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import HALF, ONE, ZERO, fast_exp, fast_log, kernel
from edlasr.enhance.frames import CONTEXT, carry

MEMORY = np.float32(0.98)  # η, and the weight of the past in the decision-directed SNR
SPEECH_RATIO = np.float32(0.15)  # the mean log likelihood ratio above which a frame is speech
QUIET_SHARE = 0.15

GROUP = 8  # frames averaged into one step of the tracker
FLOOR_REACH = 14  # groups each side in which a pause is sought
MEAN_REACH = 14
TUNE = dict(bias=2.5, cut=3.0, steep=3.0, frame=1.0, decay=5.0, rounds=2, fcut=2.0)


class SohnTracker:
    """σ² follows X² in the frames that Sohn's likelihood-ratio test calls noise.

    It starts from the quietest of the opening frames, so a recording may begin with speech.
    """

    def __init__(self, fourier: bool) -> None:
        self.freedom = ONE if fourier else HALF  # a complex coefficient counts as two real ones
        self.state: Array | None = None

    def __call__(self, power: Array, resume: int) -> Array:
        if self.state is None:
            opening = power[:CONTEXT]
            quiet = opening[np.log(opening).mean(axis=1).argsort()[: max(int(QUIET_SHARE * len(opening)), 1)]]
            self.state = np.stack([quiet.mean(axis=0), np.zeros_like(quiet[0])])
        return carry(lambda state, frames: _sohn(state, frames, self.freedom), self.state, resume, power)


@kernel
def _sohn(state: Array, power: Array, freedom: np.float32) -> Array:
    variance, speech = state[0], state[1]
    result = np.empty_like(power)
    for t in range(len(power)):
        frame, ratio = power[t], ZERO
        for k in range(len(frame)):
            posterior = min(frame[k] / variance[k], np.float32(1e4))
            prior = MEMORY * speech[k] + (ONE - MEMORY) * max(posterior - ONE, ZERO) + np.float32(3e-3)
            wiener = prior / (ONE + prior)
            ratio += posterior * wiener - fast_log(ONE + prior)
            speech[k] = wiener * wiener * posterior
        weight = ONE - MEMORY if freedom * ratio < SPEECH_RATIO * len(frame) else ZERO
        for k in range(len(frame)):
            variance[k] += weight * (frame[k] - variance[k])
            result[t, k] = variance[k]
    return result


def track_noise(power: Array) -> Array:
    """The noise power of each GROUP of frames, from the pauses on both sides of it: (groups, bands).

    A running minimum finds the floor. Each round then averages what is not well above the last estimate.
    """
    groups = _group_means(power)
    smooth = blur_bands(blur_bands(groups, np.float32(1 / 3)), np.float32(1 / 3))
    noise = np.float32(TUNE["bias"]) * _running_minimum(smooth, FLOOR_REACH)
    distance = np.abs(np.subtract.outer(np.arange(len(groups)), np.arange(len(groups))))
    nearness = (np.exp(-np.minimum(distance / TUNE["decay"], 50)) * (distance <= MEAN_REACH)).astype(np.float32)
    for _ in range(TUNE["rounds"]):
        weights = _absence(smooth / noise, *np.float32([TUNE["cut"], TUNE["steep"], TUNE["fcut"], TUNE["frame"]]))
        noise = (nearness @ (weights * groups) + np.float32(1e-3) * noise) / (nearness @ weights + np.float32(1e-3))
    return noise


@kernel
def _group_means(power: Array) -> Array:
    means = np.full(((len(power) + GROUP - 1) // GROUP, power.shape[1]), ZERO)
    for t in range(len(power)):
        group = t // GROUP
        target, frame, share = means[group], power[t], np.float32(1 / min(GROUP, len(power) - group * GROUP))
        for k in range(len(frame)):
            target[k] += share * frame[k]
    return means


@kernel
def blur_bands(values: Array, side: np.float32) -> Array:
    """Give each of a band's two neighbours the weight `side`."""
    result = values.copy()
    for t in range(len(values)):
        source, target = values[t], result[t, 1:]
        for k in range(len(source) - 2):
            target[k] += side * (source[k] + source[k + 2] - source[k + 1] - source[k + 1])
    return result


@kernel
def _running_minimum(values: Array, reach: int) -> Array:
    result = values.copy()
    for t in range(len(values)):
        for other in range(max(t - reach, 0), min(t + reach + 1, len(values))):
            source, target = values[other], result[t]
            for k in range(len(source)):
                target[k] = min(target[k], source[k])
    return result


@kernel
def _absence(
    ratios: Array, cut: np.float32, steep: np.float32, frame_cut: np.float32, frame_steep: np.float32
) -> Array:
    """How sure it is that each cell holds no speech, from its own excess over the noise and its whole group's."""
    weights = np.empty_like(ratios)
    for t in range(len(ratios)):
        row, target, mean = ratios[t], weights[t], ZERO
        for k in range(len(row)):
            mean += fast_log(ONE + row[k])
        pause = ONE / (
            ONE
            + np.exp(
                min(
                    np.float32(10) * frame_steep * (mean / np.float32(len(row)) - np.log(ONE + frame_cut)),
                    np.float32(5),
                )
            )
        )
        for k in range(len(row)):
            odds = fast_exp(min(steep * fast_log(cut / row[k]) - np.float32(20), ZERO)) * np.float32(
                4.85e8
            ) + np.float32(1e-12)
            target[k] = pause * odds / (ONE + odds)
    return weights
