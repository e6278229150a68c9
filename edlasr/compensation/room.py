"""Reverberation in the log-mel domain: simulating a room's tail, estimating its decay, and taking it out again."""

from collections.abc import Sequence

import numpy as np

from edlasr.arrays import Array, as_float32
from edlasr.compiled import ONE, ZERO, kernel
from edlasr.features.frontend import BANDS, FRAMES_PER_SECOND
from edlasr.features.levels import DB, blurred, quiet_level

DELAY = 4  # D, in frames: reflections that arrive sooner belong to the channel
LAGS = np.array([-4, -2, -1, 1, 2, 4, 7, 12])  # of the filter over time, in frames
NO_ROOM = -30.0  # a log level at which the tail is nothing

T60_GRID = np.geomspace(0.1, 3, 30)  # seconds
SPEECH_T60 = 0.4  # what the estimate is for words that are spoken close to the microphone
LOUD_DB, OVER_NOISE_DB = 8.0, 6.0  # a free decay starts this far under the loudest frame, and ends this near the noise
DECAY_FRAMES = 6

# Chosen on dev clips of four corpora and on synthetic speech: dry in six noises at 0 to 20 dB, and in six rooms with a
# T60 of 0.3 to 1 s. The share of abrupt falls was 1.4% or more without a room.
CLEAR_DB, ABRUPT_DB = 16.0, 20.0  # a band that is this far over its noise is watched for a fall of this much
NOISE_MARGIN = 1.5  # times the quiet level, which is under the noise's mean power
ROOM_ABRUPT_SHARE, SPARE_FALLS = 0.008, 5
MIN_CLEAR_FRAMES = 100  # for one utterance to show a room by itself; a lone word has too few stops

TYPICAL_T60, TYPICAL_FLOOR = 0.7, -1.3  # chosen on the dev speakers of AN4, in three rooms


def decay_rate(t60: Array) -> Array:
    """λ: by how much the log power falls in a frame, if it falls by 60 dB in `t60` seconds. It is its own inverse."""
    return 60 / DB / FRAMES_PER_SECOND / t60


def no_room() -> dict[str, Array]:
    return room_of(0.3) | {"room_level": np.full(BANDS, NO_ROOM, np.float32)}


def room_of(t60: float) -> dict[str, Array]:
    """The parameters of a diffuse room. In Polack's model of one, the level after D frames is a = exp(-λ D).

    The level and the decay are kept as logs, and the floor as log odds, so that they stay in range.
    """
    rate = decay_rate(np.full(BANDS, t60))
    return {
        "room_level": as_float32(-rate * DELAY),
        "room_decay": as_float32(np.log(rate)),
        "room_floor": np.zeros(BANDS, np.float32),
        "room_filter": np.zeros(len(LAGS), np.float32),
    }


def estimate_t60(spectra: Sequence[Array]) -> float:
    """The maximum-likelihood reverberation time, from the free decay after each utterance's last loud frame.

    With Gaussian errors in the log energy y, this is the λ that fits best in the least-squares sense:

        y(t + k) = log(exp(n) + (exp(y(t)) - exp(n)) exp(-λ k))

    Words fade by themselves too, so that time is taken off in quadrature.
    """
    errors = np.zeros(len(T60_GRID))
    kept = np.exp(-decay_rate(T60_GRID) * DECAY_FRAMES)[:, None]
    for spectrum in spectra:
        power = np.exp(spectrum[:, :BANDS]).sum(axis=1)
        noise = np.exp(quiet_level(spectrum)).sum()
        tail = power[np.flatnonzero(power > power.max() * np.exp(-LOUD_DB / DB))[-1] :]
        starts = np.flatnonzero(np.minimum.accumulate(tail)[:-DECAY_FRAMES] > noise * np.exp(OVER_NOISE_DB / DB))
        predicted = np.log(noise + (tail[starts] - noise) * kept)
        errors += np.square(predicted - np.log(tail[starts + DECAY_FRAMES])).sum(axis=1)
    return float(np.sqrt(max(T60_GRID[errors.argmin()] ** 2 - SPEECH_T60**2, T60_GRID[0] ** 2)))


def is_reverberant(spectra: Sequence[Array], min_clear_frames: int = 0) -> bool:
    """Whether the utterances show a room. `estimate_t60` cannot tell: noise leaves it only the slow start of a fade.

    In dry speech a band often falls abruptly, as at a stop, and a room's tail prevents that. Noise is subtracted, so
    it does not pass for a tail. A few falls are added to those found, so that too little clear speech shows no room.
    """
    watched = abrupt = clear_frames = 0
    for spectrum in spectra:
        over_noise = blurred(np.exp(spectrum[:, :BANDS])) / np.exp(quiet_level(spectrum))
        before = over_noise[:-DECAY_FRAMES]
        after = over_noise[DECAY_FRAMES:] - NOISE_MARGIN
        is_clear = before > np.exp(CLEAR_DB / DB)
        watched += int(is_clear.sum())
        clear_frames += int(is_clear.any(axis=1).sum())
        has_fallen = after < before * np.exp(-ABRUPT_DB / DB)
        abrupt += int(has_fallen[is_clear].sum())
    return clear_frames >= min_clear_frames and abrupt + SPARE_FALLS < ROOM_ABRUPT_SHARE * watched


def without_any_room(spectrum: Array) -> Array:
    """With no environment to say which room it is, an utterance that shows one loses the tail of a typical room."""
    if len(spectrum) <= MIN_CLEAR_FRAMES + DECAY_FRAMES or not is_reverberant([spectrum], MIN_CLEAR_FRAMES):
        return spectrum
    room = room_of(TYPICAL_T60) | {"room_floor": np.full(BANDS, TYPICAL_FLOOR, np.float32)}
    return Dereverberation(spectrum, room).clean


class Dereverberation:
    """Earlier frames leak into the present one as a further noise. With p the power over the steady noise, by band:

        late(t) = a (1 - r) Σ r^d p(t - D - d)        r = exp(-λ)
        z(t) = y(t) + log(f + (1 - f) exp(-late(t) / power(t)))
        x̂(t) = z(t) + Σ w(l) (z(t - l) - z(t))

    The last line is a filter over time, against the flicker and the smearing that the early reflections leave.
    """

    def __init__(self, spectrum: Array, theta: dict[str, Array]) -> None:
        power = np.exp(spectrum[:, :BANDS])
        self.weights = theta["room_filter"]
        self.rate = np.exp(theta["room_decay"])
        self.floor = 1 / (1 + np.exp(-theta["room_floor"]))
        self.source = np.zeros_like(power)
        self.source[DELAY - 1 :] = np.maximum(power - np.exp(quiet_level(spectrum)), 0)[
            : max(len(power) - DELAY + 1, 0)
        ]
        self.echo = echo(self.source, np.exp(-self.rate))
        self.scale = np.exp(theta["room_level"]) / blurred(power)
        self.kept = np.exp(-np.minimum(self.echo * self.scale, 40))
        self.gain = self.floor + (1 - self.floor) * self.kept
        self.subtracted = spectrum[:, :BANDS] + np.log(self.gain)
        self.clean = np.hstack([_filtered(self.subtracted, self.weights), spectrum[:, BANDS:]])

    def gradient(self, by_clean: Array) -> dict[str, Array]:
        """Carry a gradient with respect to the bands of `clean` back to the parameters."""
        by_subtracted, by_weights = _unfiltered(
            np.ascontiguousarray(by_clean[:, :BANDS]), self.subtracted, self.weights
        )
        by_gain = by_subtracted / self.gain
        decay = np.exp(-self.rate)
        by_echo = -by_gain * (1 - self.floor) * self.kept * self.scale
        # ∂echo/∂r obeys the recursion of the echo itself, with (echo - source) / (1 - r) as its source.
        by_decay = (by_echo * echo(self.echo - self.source, decay)).sum(axis=0) / (1 - decay)
        return {
            "room_level": (by_echo * self.echo).sum(axis=0),
            "room_decay": -by_decay * decay * self.rate,
            "room_floor": (by_gain * (1 - self.kept)).sum(axis=0) * self.floor * (1 - self.floor),
            "room_filter": by_weights,
        }


@kernel
def echo(power: Array, decay: Array) -> Array:
    """echo(t) = r echo(t - 1) + (1 - r) power(t - 1), with a decay r for each band. It keeps the total power."""
    result = np.full(power.shape, ZERO)
    for t in range(1, len(power)):
        for b in range(len(decay)):
            result[t, b] = decay[b] * result[t - 1, b] + (ONE - decay[b]) * power[t - 1, b]
    return result


@kernel
def _filtered(frames: Array, weights: Array) -> Array:
    """x(t) = z(t) + Σ w(l) (z(t - l) - z(t)), with the first and last frames repeated past the ends."""
    result = frames.copy()
    for t in range(len(frames)):
        for k in range(len(LAGS)):
            other = frames[min(max(t - LAGS[k], 0), len(frames) - 1)]
            for b in range(BANDS):
                result[t, b] += weights[k] * (other[b] - frames[t, b])
    return result


@kernel
def _unfiltered(gradient: Array, frames: Array, weights: Array) -> tuple[Array, Array]:
    """`_filtered` in reverse: from ∂L/∂x to ∂L/∂z and ∂L/∂w."""
    by_frames = gradient.copy()
    by_weights = np.full(len(LAGS), ZERO)
    for t in range(len(frames)):
        for k in range(len(LAGS)):
            other = min(max(t - LAGS[k], 0), len(frames) - 1)
            for b in range(BANDS):
                by_frames[other, b] += weights[k] * gradient[t, b]
                by_frames[t, b] -= weights[k] * gradient[t, b]
                by_weights[k] += gradient[t, b] * (frames[other, b] - frames[t, b])
    return by_frames, by_weights
