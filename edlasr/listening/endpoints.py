"""Cutting a stream of samples into stretches in which something stands out: the foreground.

Levels are in dB over the steady noise. What else has been going on, such as a radio, is the backdrop. A pause is a time
in which nothing rises well over that.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.silence import Gaps
from edlasr.features.frontend import BANDS, FRAMES_PER_SECOND, FrontEnd
from edlasr.features.levels import sustained, sustained_peak

# All in frames of 10 ms.
TICK = 10  # how often the stream is looked at; results do not depend on the sizes in which it arrives
HISTORY = 300  # how far back the noise and the backdrop are measured
PAUSE = 30  # the quiet that ends a stretch, and the margin kept on each side of it
BACKDROP_PAUSE = 20  # in its place, where the margins are full of a backdrop
LONGEST = 800  # a stretch with no pause is cut at its quietest point
MEMORY = 600  # how far back talk is remembered; it fades by a factor of e in half of that
FALLEN_SILENT = 80  # longer than most pauses in talk
SMOOTHING = 5
MIN_SOUND = 100  # more than a word
STEADY = 60  # longer than any sound of speech stays the same

# Chosen on the dev speakers of the Arabic and English commands, over the dev talk and music.
NOISE_QUANTILE, BACKDROP_QUANTILE = 0.2, 0.7
ONSET_DB = 7.0  # for anything to be there at all
ACTIVE_DB = 5.0
STEADY_DB = 2.5
ACTIVE_SHARE = 0.4  # of the peak's level
ACTIVE_RANGE_DB = 25.0
OVER_BACKDROP_DB, MIN_RANGE_DB = 10.0, 8.0
RIVAL_DB = 12.0  # earlier talk counts against a stretch if it came this near to its peak


@dataclass(frozen=True, eq=False)
class Stretch:
    """`start` is the time of its first sample. The samples `before` it bridge a short pause.

    `lead` is how far its peak lies over the backdrop, in dB. `recent_talk` is the seconds of earlier sound that were
    about as loud and were no word.
    """

    samples: Array
    start: float
    lead: float = np.inf
    recent_talk: float = 0.0
    before: Array = field(default_factory=lambda: np.zeros(0, np.float32))

    def followed_by(self, other: Stretch, rate: int) -> Stretch | None:
        """The two as one, unless the pause between them is too long."""
        overlap = len(self.samples) + len(other.before) - round((other.start - self.start) * rate)
        if overlap < 0:
            return None
        samples = np.concatenate([self.samples, np.concatenate([other.before, other.samples])[overlap:]])
        return Stretch(samples, self.start, max(self.lead, other.lead), self.recent_talk)


class Tick(NamedTuple):
    """The `stretches` that have just ended. They and earlier ones hold all foreground before the time `settled`."""

    stretches: list[Stretch]
    settled: float


class Endpointer:
    """Errs towards passing noise on, since the recogniser can tell a word from noise far better."""

    def __init__(self, front_end: FrontEnd) -> None:
        self.front_end = front_end
        self.samples = np.zeros(0, np.float32)
        self.power = np.zeros((0, BANDS), np.float32)
        self.is_word = np.zeros(0, bool)  # for each frame of `power`
        self.origin = 0  # the frame of the stream at which these three begin
        self.steady_from = 0  # the frame of the stream since which the noise has kept its level
        self.open = 0  # the first frame of `power` that is in no stretch yet

    def feed(self, samples: Array) -> Iterator[Tick]:
        self.samples = np.concatenate([self.samples, samples])
        hop = self.front_end.hop
        span = (TICK - 1) * self.front_end.hop + self.front_end.frame
        while len(piece := self.samples[len(self.power) * hop :][:span]) == span:
            fresh = self.front_end.band_power(piece - piece.mean())[:, :BANDS] + 1e-20
            self.power = np.concatenate([self.power, fresh])
            self.is_word = np.concatenate([self.is_word, np.zeros(TICK, bool)])
            if self._has_new_noise(noise := self._noise()):
                self.steady_from = self.origin + len(self.power) - STEADY
                noise = self._noise()
            yield self._tick(noise, ending=False)
            spent = max(self.open - MEMORY, 0)
            self.samples = self.samples[spent * hop :]
            self.power = self.power[spent:]
            self.is_word = self.is_word[spent:]
            self.origin, self.open = self.origin + spent, self.open - spent

    def finish(self) -> Tick:
        stretches = self._tick(self._noise(), ending=True).stretches if len(self.power) else []
        return Tick(stretches, np.inf)

    def mark_word(self, start: float, end: float) -> None:
        """What lies between these times was the user, and so is no part of the backdrop."""
        first, last = (max(round(time * FRAMES_PER_SECOND) - self.origin, 0) for time in (start, end))
        self.is_word[first:last] = True

    def _has_new_noise(self, noise: Array) -> bool:
        """A sound that stays the same for longer than speech does is the new noise: a fan came on, or a mute ended."""
        if len(self.power) < STEADY:
            return False
        levels = 10 * np.log10(self.power[-STEADY:].reshape(-1, TICK, BANDS).mean(axis=1))
        risen = (levels.mean(axis=0) - 10 * np.log10(noise)).mean() > ACTIVE_DB
        return bool(risen and np.ptp(levels.mean(axis=1)) < STEADY_DB and levels.std(axis=0).mean() < STEADY_DB)

    def _noise(self) -> Array:
        """A low quantile of each band. Digital silence is left out, if more sound is left than a word would give."""
        hop = self.front_end.hop
        first = max(self.steady_from - self.origin, len(self.power) - HISTORY, 0)
        power = self.power[first:]
        frames = np.arange(0, len(power), 2)
        heard = self.samples[first * hop :]
        heard = heard[: (len(power) - 1) * hop + self.front_end.frame]
        if gaps := Gaps.find(heard, self.front_end.rate):
            silent = gaps.mask(len(heard))
            sounding = ~(silent[frames * hop] | silent[frames * hop + self.front_end.frame - 1])
            frames = frames[sounding] if 2 * sounding.sum() > MIN_SOUND else frames
        return np.sort(power[frames], axis=0)[int(NOISE_QUANTILE * len(frames))]

    def _tick(self, noise: Array, ending: bool) -> Tick:
        ratios = self.power @ (1 / (BANDS * SMOOTHING) / noise)
        levels = 10 * np.log10(np.convolve(ratios, np.ones(SMOOTHING))[SMOOTHING // 2 :][: len(ratios)])
        total = len(levels)
        stretches: list[Stretch] = []
        while self.open < total and levels[self.open :].max() >= ONSET_DB:
            backdrop = self._backdrop(levels)
            active = self.open + _foreground(levels[self.open :], backdrop)
            pause = PAUSE if backdrop < ACTIVE_DB else BACKDROP_PAUSE
            start = max(active[0] - pause, self.open - pause // 2, 0)
            last = _last_before_pause(active, total + pause + 1 if ending else total, pause)
            if last is not None:
                end = min(last + pause, total)
                self.open = last + pause // 2 + 1
            elif total - start >= LONGEST:
                end = total - LONGEST // 2 + int(levels[-LONGEST // 2 : -PAUSE].argmin())
                self.open = end + pause // 2
            else:
                return Tick(stretches, self._time_of(active[0]))
            hop = self.front_end.hop
            samples = self.samples[start * hop : (end - 1) * hop + self.front_end.frame]
            peak = sustained_peak(levels[start:end])
            talk = self._recent_talk(levels[:start], max(peak - RIVAL_DB, ACTIVE_DB))
            before = self.samples[max(start - PAUSE, 0) * hop : start * hop]
            stretches.append(Stretch(samples, self._time_of(start), peak - backdrop, talk, before))
        if self.origin + total > HISTORY:  # until then, what looks like noise may be a word that opens the stream
            self.open = max(self.open, total - PAUSE)
        return Tick(stretches, self._time_of(total))

    def _backdrop(self, levels: Array) -> float:
        """A high quantile of the recent levels, without the user's words. One that has fallen silent is forgotten."""
        before = slice(max(self.open - HISTORY, 0), self.open)
        heard = np.where(self.is_word[before], 0, levels[before])
        if len(heard) <= PAUSE:
            return 0.0
        return float(min(np.sort(heard)[int(BACKDROP_QUANTILE * len(heard))], heard[-FALLEN_SILENT:].max()))

    def _recent_talk(self, levels: Array, lowest: float) -> float:
        """The seconds in which these levels were held over the `lowest`, without the user's words. Older ones fade."""
        if not len(levels):
            return 0.0
        talk = np.flatnonzero(sustained(np.where(self.is_word[: len(levels)], 0, levels)) > lowest)
        return float(np.exp(2 * (talk - len(levels)) / MEMORY).sum()) / FRAMES_PER_SECOND

    def _time_of(self, frame: int) -> float:
        return float(self.origin + frame) / FRAMES_PER_SECOND


def _foreground(levels: Array, backdrop: float) -> Array:
    """The frames that come near the peak, and stand over the noise and the backdrop."""
    peak = sustained_peak(levels)
    over_noise = max(ACTIVE_DB, ACTIVE_SHARE * peak, peak - ACTIVE_RANGE_DB)
    return np.flatnonzero(levels >= max(over_noise, min(backdrop + OVER_BACKDROP_DB, peak - MIN_RANGE_DB)))


def _last_before_pause(active: Array, now: int, pause: int) -> int | None:
    quiet_after = np.diff(np.append(active, now))
    return next(iter(active[quiet_after > pause].tolist()), None)
