"""The analysis and synthesis that every method shares: overlapping frames, worked through a block at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import fft

from edlasr.arrays import Array
from edlasr.audio.framing import windowed_frames
from edlasr.audio.silence import Gaps, has_noise_floor
from edlasr.compiled import ZERO, kernel
from edlasr.enhance.offset import without_offset

HOP_SECONDS = 0.01
OVERLAP = 4  # frames over each sample: 40 ms frames with 75% overlap
BLOCK_SAMPLES = 640_000  # roughly; a block is a whole number of CONTEXTs
# Frames on each side of a block: further than any rule looks. As a multiple of the noise tracker's group and of
# MPE-2's window, it makes every sum round as it would in one piece.
CONTEXT = 392


class Rule(Protocol):
    """A denoising method, for one channel of one recording."""

    def gains(self, coefficients: Array, resume: int) -> Array:
        """A gain for each of (frames, bands). The next call's first frame will be this call's frame `resume`."""


@dataclass(frozen=True)
class Framing:
    """Hamming-windowed frames, as an orthonormal DCT or, with `fourier`, as complex Fourier coefficients."""

    rate: int
    fourier: bool

    @property
    def hop(self) -> int:
        return max(round(HOP_SECONDS * self.rate), 1)

    @cached_property
    def window(self) -> Array:
        return np.hamming(OVERLAP * self.hop).astype(np.float32)

    def analyse(self, samples: Array) -> Array:
        """Every whole frame of mono samples, (frames, bands)."""
        samples = np.ascontiguousarray(samples, np.float32)
        frames = windowed_frames(samples, self.window, self.hop, len(self.window), ZERO)
        return (fft.rfft if self.fourier else fft.dct)(frames, norm="ortho", overwrite_x=True)

    def sounding(self, samples: Array) -> Array | None:
        """The frames of `analyse` that touch no gap of digital silence, or None if all frames are to be used.

        Between words of clean speech, such silence is the truth: there is no noise to remove.
        """
        gaps = Gaps.find(samples, self.rate)
        if not gaps or not has_noise_floor(gaps.close(samples), self.rate):
            return None
        silent = np.lib.stride_tricks.sliding_window_view(gaps.mask(len(samples)), len(self.window))[:: self.hop]
        frames = np.flatnonzero(~silent.any(axis=1))
        return frames if len(frames) else None

    def synthesise(self, coefficients: Array, whole: bool = False) -> Array:
        """Overlap and add. The first and last OVERLAP - 1 hops lie under too few frames, and only `whole` has them."""
        frames = (fft.irfft if self.fourier else fft.idct)(coefficients, norm="ortho", overwrite_x=True)
        squares = np.square(self.window).reshape(OVERLAP, -1).sum(axis=0)
        samples = _overlap_add(frames, self.window / np.tile(squares, OVERLAP), self.hop)
        edge = (OVERLAP - 1) * self.hop
        return samples if whole else samples[edge:-edge]


def apply_rules(
    pieces: Iterable[Array], framing: Framing, new_rule: Callable[[], Rule], offsets: Sequence[float] = ()
) -> Iterator[Array]:
    """Denoise a stream of (samples, channels), of any piece sizes, into a stream of the same total length.

    `offsets` has the DC offset to remove from each channel.
    """
    hop = framing.hop
    size = CONTEXT * max(BLOCK_SAMPLES // (CONTEXT * max(hop, 80)), 2)
    rules: list[Rule] = []
    edge = (OVERLAP - 1) * hop  # mirrored onto both ends, so that every sample lies under as many frames
    waiting: list[Array] = []
    before = 0  # frames of context that stand before the next block in `waiting`

    def block(samples: Array, count: int) -> Array:
        while len(rules) < samples.shape[1]:
            rules.append(new_rule())
        result = np.empty((count * hop, len(rules)), np.float32)
        for channel, rule in enumerate(rules):
            own = samples[: (before + count + CONTEXT) * hop + edge, channel]
            if offsets:
                own = without_offset(own, framing.rate, offsets[channel])
            coefficients = framing.analyse(own)
            wanted = slice(before, before + count + OVERLAP - 1)
            gains = _gains_across_gaps(rule, coefficients, framing.sounding(own), max(before + count - CONTEXT, 0))
            result[:, channel] = framing.synthesise(coefficients[wanted] * gains[wanted])
        return result

    for piece in pieces:
        waiting.append(piece)
        if sum(map(len, waiting)) < (before + size + CONTEXT) * hop + edge:
            continue
        samples = np.pad(np.concatenate(waiting), [(0 if before else edge, 0), (0, 0)], "reflect")
        while len(samples) >= (before + size + CONTEXT) * hop + edge:
            yield block(samples, size)
            samples = samples[(before + size - CONTEXT) * hop :]
            before = CONTEXT
        waiting = [samples]
    if sum(map(len, waiting)):
        samples = np.concatenate(waiting)
        left = len(samples) - (before * hop + edge if before else 0)
        samples = np.pad(samples, [(0 if before else edge, edge + -left % hop), (0, 0)], "reflect")
        yield block(samples, -(-left // hop))[:left]


def _gains_across_gaps(rule: Rule, coefficients: Array, sounding: Array | None, resume: int) -> Array:
    """The rule sees only the `sounding` frames. A frame that touches a gap takes the gains of the nearest of those."""
    if sounding is None:
        return rule.gains(coefficients, resume)
    gains = rule.gains(coefficients[sounding], int(sounding.searchsorted(resume)))
    nearest = np.interp(np.arange(len(coefficients)), sounding, np.arange(len(sounding)))
    return gains[np.rint(nearest).astype(int)]


def carry(recursion: Callable[..., Array], state: Array, resume: int, *frames: Array) -> Array:
    """Run `recursion(state, *frames)`, which updates its state, leaving that as it stands before frame `resume`."""
    head = recursion(state, *(array[:resume] for array in frames))
    tail = recursion(state.copy(), *(array[resume:] for array in frames))
    return np.concatenate([head, tail]) if resume else tail


def power_of(coefficients: Array) -> Array:
    """Never quite zero, so that digital silence can be divided by."""
    return np.square(np.abs(coefficients) if np.iscomplexobj(coefficients) else coefficients) + np.float32(1e-16)


@kernel
def _overlap_add(frames: Array, window: Array, hop: int) -> Array:
    samples = np.full((len(frames) + OVERLAP - 1, hop), ZERO)
    for t in range(len(frames)):
        for part in range(OVERLAP):
            target = samples[t + part]
            frame = frames[t, part * hop :]
            weights = window[part * hop :]
            for i in range(hop):
                target[i] += frame[i] * weights[i]
    return samples.ravel()
