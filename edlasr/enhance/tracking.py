"""The default noise tracker. It looks both ways, so it needs no leading silence and follows changes without lag."""

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import ONE, ZERO, fast_log, kernel

GROUP = 8  # frames averaged into one step of the tracker
REACH = 14  # groups on each side in which pauses are sought
FADE = 6.0  # groups
MINIMUM_BIAS = np.float32(1.4)
ROUNDS = 2
SURE_FRAMES = 80  # in a shorter recording a steady sound may well be a vowel, so less of it is taken for noise
CELL_CUT, GROUP_CUT = np.float32(3.25), np.float32(2.1)  # ratios to the noise at which speech is as likely as not
GROUP_STEEPNESS = np.float32(3.8)
_NEARNESS = np.exp(-np.arange(REACH + 1) / FADE).astype(np.float32)


def track_noise(power: Array) -> Array:
    """The noise power of each GROUP of frames, (groups, bands).

    A running minimum finds the floor. Each round then averages what is not well above the last estimate.
    """
    groups = _group_means(power)
    third = np.float32(1 / 3)
    little = np.float32(1e-3)
    smooth = blur_bands(blur_bands(groups, third), third)
    noise = MINIMUM_BIAS * _running_minimum(smooth, REACH)
    for _ in range(ROUNDS):
        weights = _absence(smooth / noise)
        noise = (_sum_nearby(weights * groups) + little * noise) / (_sum_nearby(weights) + little)
    return noise * np.float32(min(len(power) / SURE_FRAMES, 1) ** 3)


@kernel
def _sum_nearby(values: Array) -> Array:
    """Over the groups within REACH of each, weighted by exp(-distance / FADE)."""
    result = np.full(values.shape, ZERO)
    for t in range(len(values)):
        for other in range(max(t - REACH, 0), min(t + REACH + 1, len(values))):
            source = values[other]
            target = result[t]
            weight = _NEARNESS[abs(other - t)]
            for k in range(len(source)):
                target[k] += weight * source[k]
    return result


@kernel
def _group_means(power: Array) -> Array:
    means = np.full(((len(power) + GROUP - 1) // GROUP, power.shape[1]), ZERO)
    for t in range(len(power)):
        group = t // GROUP
        target = means[group]
        frame = power[t]
        share = np.float32(1 / min(GROUP, len(power) - group * GROUP))
        for k in range(len(frame)):
            target[k] += share * frame[k]
    return means


@kernel
def blur_bands(values: Array, side: np.float32) -> Array:
    """Give each of a band's two neighbours the weight `side`."""
    result = values.copy()
    for t in range(len(values)):
        source = values[t]
        target = result[t, 1:]
        for k in range(len(source) - 2):
            target[k] += side * (source[k] + source[k + 2] - source[k + 1] - source[k + 1])
    return result


@kernel
def _running_minimum(values: Array, reach: int) -> Array:
    result = values.copy()
    for t in range(len(values)):
        for other in range(max(t - reach, 0), min(t + reach + 1, len(values))):
            source = values[other]
            target = result[t]
            for k in range(len(source)):
                target[k] = min(target[k], source[k])
    return result


@kernel
def _absence(ratios: Array) -> Array:
    """How sure it is that each cell holds no speech, from its own excess over the noise and its whole group's."""
    weights = np.empty_like(ratios)
    for t in range(len(ratios)):
        row = ratios[t]
        target = weights[t]
        total = ZERO
        for k in range(len(row)):
            total += fast_log(ONE + row[k])
        excess = total / np.float32(len(row)) - fast_log(ONE + GROUP_CUT)
        pause = ONE / (ONE + np.exp(min(GROUP_STEEPNESS * excess, np.float32(5))))
        for k in range(len(row)):
            square = min(row[k] / CELL_CUT, np.float32(1000)) ** 2
            target[k] = pause / (ONE + square * square)
    return weights
