"""Cutting a stream of samples into stretches that may hold speech."""

from collections.abc import Iterator

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.silence import Gaps
from edlasr.features.frontend import BANDS, FrontEnd

# All in frames of 10 ms.
TICK = 10  # how often the stream is looked at; results do not depend on the sizes in which it arrives
HISTORY = 300  # how far back the noise is measured
PAUSE = 30  # the quiet that ends a stretch, and the margin kept on each side of it
LONGEST = 600  # a stretch with no pause is cut at its quietest point
SMOOTHING = 5
MIN_SOUND = 100  # more than a word
STEADY = 60  # longer than any sound of speech stays the same

NOISE_QUANTILE = 0.2
ONSET_DB = 7.0  # over the noise, for anything to be there at all
ACTIVE_DB = 5.0
STEADY_DB = 2.5
ACTIVE_SHARE = 0.4  # of the peak's height over the noise
ACTIVE_RANGE_DB = 25.0


class Endpointer:
    """Errs towards passing noise on, since the recogniser can tell a word from noise far better."""

    def __init__(self, front_end: FrontEnd) -> None:
        self.front_end = front_end
        self.samples = np.zeros(0, np.float32)
        self.power = np.zeros((0, BANDS), np.float32)
        self.origin = 0  # the frame of the stream at which `samples` and `power` begin
        self.steady_from = 0  # the frame of the stream since which the noise has kept its level
        self.open = 0  # the first frame of `power` that is in no stretch yet

    def feed(self, samples: Array) -> Iterator[tuple[int, Array]]:
        """Each finished stretch, as its first frame and its samples."""
        self.samples = np.concatenate([self.samples, samples])
        hop, span = self.front_end.hop, (TICK - 1) * self.front_end.hop + self.front_end.frame
        while len(piece := self.samples[len(self.power) * hop :][:span]) == span:
            self.power = np.concatenate(
                [self.power, self.front_end.band_power(piece - piece.mean())[:, :BANDS] + 1e-20]
            )
            if self._has_new_noise(noise := self._noise()):
                self.steady_from = self.origin + len(self.power) - STEADY
                noise = self._noise()
            yield from self._stretches(noise, ending=False)
            spent = max(min(len(self.power) - HISTORY, self.open - PAUSE), 0)
            self.samples, self.power = self.samples[spent * hop :], self.power[spent:]
            self.origin, self.open = self.origin + spent, self.open - spent

    def finish(self) -> Iterator[tuple[int, Array]]:
        return self._stretches(self._noise(), ending=True) if len(self.power) else iter(())

    def _stretches(self, noise: Array, ending: bool) -> Iterator[tuple[int, Array]]:
        while self.open < len(self.power) and (found := self._next(noise, ending)):
            start, end, self.open = found
            hop = self.front_end.hop
            yield self.origin + start, self.samples[start * hop : end * hop + self.front_end.frame - hop]

    def _has_new_noise(self, noise: Array) -> bool:
        """A sound that stays the same for longer than speech does is the new noise: a fan came on, or a mute ended."""
        if len(self.power) < STEADY:
            return False
        levels = 10 * np.log10(self.power[-STEADY:].reshape(-1, TICK, BANDS).mean(axis=1))
        risen = (levels.mean(axis=0) - 10 * np.log10(noise)).mean() > ACTIVE_DB
        return bool(risen and np.ptp(levels.mean(axis=1)) < STEADY_DB and levels.std(axis=0).mean() < STEADY_DB)

    def _noise(self) -> Array:
        """A low quantile of each band. Digital silence is left out, if more sound is left than a word would give."""
        frames, hop = np.arange(max(self.steady_from - self.origin, 0), len(self.power), 2), self.front_end.hop
        heard = self.samples[: (len(self.power) - 1) * hop + self.front_end.frame]
        if gaps := Gaps.find(heard, self.front_end.rate):
            silent = gaps.mask(len(heard))
            sounding = ~(silent[frames * hop] | silent[frames * hop + self.front_end.frame - 1])
            frames = frames[sounding] if 2 * sounding.sum() > MIN_SOUND else frames
        return np.sort(self.power[frames], axis=0)[int(NOISE_QUANTILE * len(frames))]

    def _next(self, noise: Array, ending: bool) -> tuple[int, int, int] | None:
        """The next stretch's first and end frames, and the frame from which to look for another."""
        total = len(self.power)
        ratios = self.power[self.open :] @ (1 / (BANDS * SMOOTHING) / noise)
        level = 10 * np.log10(np.convolve(ratios, np.ones(SMOOTHING))[SMOOTHING // 2 :][: len(ratios)])
        peak = level.max()
        if peak < ONSET_DB:
            if self.origin:  # until then, what looks like noise may yet prove to be a word that opens the stream
                self.open = max(self.open, total - PAUSE)
            return None
        active = self.open + np.flatnonzero(level >= max(ACTIVE_DB, ACTIVE_SHARE * peak, peak - ACTIVE_RANGE_DB))
        start = max(active[0] - PAUSE, self.open - PAUSE // 2, 0)
        paused = active[np.diff(active, append=total + PAUSE * ending) > PAUSE]
        if len(paused) or ending:
            last = int(paused[0] if len(paused) else active[-1])
            return start, min(last + PAUSE, total), last + PAUSE // 2 + 1
        if total - start < LONGEST:
            return None
        cut = total - LONGEST // 2 + int(level[-LONGEST // 2 : -PAUSE].argmin())
        return start, cut, cut + PAUSE // 2
