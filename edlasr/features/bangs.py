"""Clicks, knocks and bangs beside speech. The models expect speech to be the loudest sound, so these are cut out."""

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.silence import Gaps
from edlasr.features.frontend import FRAMES_PER_SECOND
from edlasr.features.levels import sustained_peak

# Lengths are in blocks of 10 ms, and levels in dB. Chosen on the Arabic and English dev speakers.
RISE_DB, RISE_BLOCKS = 12.0, 2
DECAY_DB, RIPPLE_DB = 1.8, 4.0  # for each block, and how far a level may stray from that
DEPTH_DB = 20.0
UNDER_SPEECH_DB = 3.0
LONGEST = 40
EMPHASIS = 0.7  # milder than that of the front end, under which bursts are as loud as vowels


def find_bangs(samples: Array, rate: int) -> Gaps:
    """A bang peaks at once and then only dies away, whereas a vowel is held. A plosive's burst is fainter."""
    block = rate // FRAMES_PER_SECOND
    blocks = (samples[1:] - EMPHASIS * samples[:-1])[: (len(samples) - 1) // block * block].reshape(-1, block)
    levels = 10 * np.log10(blocks.var(axis=1) + 1e-20)
    before = np.concatenate([np.full(RISE_BLOCKS, -np.inf), levels])[: len(levels)]
    spans: list[tuple[int, int, float]] = []
    rest = levels.copy()
    for peak in np.flatnonzero(levels > before + RISE_DB).tolist():
        if levels[peak] >= levels[max(peak - 1, 0) : peak + 2].max() and (length := _decay_length(levels[peak:])):
            spans.append((max(peak - 1, spans[-1][1] if spans else 0), peak + length, levels[peak]))
            rest[peak : peak + length] = levels.min()
    speech = sustained_peak(rest) if spans else 0
    loud = [(start, end) for start, end, level in spans if level > speech - UNDER_SPEECH_DB and start < end]
    return Gaps(np.array(loud, np.int64).reshape(-1, 2) * block, rate)


def _decay_length(levels: Array) -> int:
    """The blocks in which these levels fall steadily and far, or to their end; 0 if they do not."""
    own = levels[:LONGEST]
    lifted = own + DECAY_DB * np.arange(len(own))
    stops = np.flatnonzero(lifted > np.minimum.accumulate(lifted) + RIPPLE_DB)
    if not len(stops):
        return len(own)
    length = int(lifted[: stops[0]].argmin()) + 1
    return length if own[length - 1] < own[0] - DEPTH_DB else 0
