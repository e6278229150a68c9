"""Open listening: the words in stretches of audio, if any, each with its times and a confidence."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from edlasr.adaptation.cleaning import quiet_level
from edlasr.adaptation.model_vts import ModelVts
from edlasr.arrays import Array
from edlasr.corpus.utterance import MIN_CLIP_SECONDS
from edlasr.features.frontend import BANDS, FRAMES_PER_SECOND
from edlasr.hmm.verdict import Verdict, posteriors
from edlasr.hmm.word_loop import word_spans
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.settings import RecognizeSettings

SHARPNESS = {"best": 1.12, "paper": 0.85}  # makes the posteriors match accuracy on held-out speakers
WORD_PENALTY = 200.0
LOUD = -3.0  # log energy, from the loudest frame

# What a sound needs to count as speech: a gain in log-likelihood over silence, or without model-domain VTS a rise.
LEAST_GAIN = 240.0
LEAST_PROMINENCE_DB = 10.0

# Breaths, clicks and echoes are much fainter than the words around them.
FAINT_DB = 10.0
NEAR_SECONDS = 0.5  # a faint sound this soon after a word belongs to it
MEMORY_SECONDS = 5.0  # and for this long, the fainter a sound is, the more gain it needs
DOUBLING_DB, MOST_DOUBLINGS = 8.0, 1.5


@dataclass(frozen=True)
class Word:
    """Times are in seconds. `nbest` is (word, probability), best first; `confidence` is its first probability."""

    word: str
    start: float
    end: float
    confidence: float
    nbest: tuple[tuple[str, float], ...]


def probabilities(decoder: Decoder, verdict: Verdict) -> Array:
    """Of each word, given that one of them was said.

    Margins grow with the clip's whole gain, far faster than accuracy does, so they are measured against its root.
    """
    sharpness = SHARPNESS[decoder.model.settings.preset] / np.sqrt(max(verdict.gain, LEAST_GAIN))
    return posteriors(verdict.scores.astype(float), sharpness)


class Listener:
    """Takes the stretches of one recording in order, and remembers how loud the last word was."""

    def __init__(self, decoder: Decoder, rate: int, settings: RecognizeSettings) -> None:
        self.decoder, self.rate, self.settings = decoder, rate, settings
        self.last_end, self.last_level = -np.inf, -np.inf

    def words(self, samples: Array, offset: float) -> Iterator[Word]:
        """`offset` is the time of the first sample."""
        if len(samples) < MIN_CLIP_SECONDS * self.rate:
            return
        spectrum, gaps = self.decoder.model.front_end.spectrum_of_sound(samples, self.rate)
        samples = gaps.close(samples)
        cuts = self._cuts(spectrum)
        levels = [
            _level(part, self.rate)
            for part in np.split(samples, np.array(cuts[1:-1], int) * self.rate // FRAMES_PER_SECOND)
        ]
        for (first, end), level in zip(pairwise(cuts), levels, strict=True):
            piece = spectrum[first:end] - spectrum[first:end, -1].max()
            verdict = self.decoder.verdict(piece)
            span = (min(first + t, end) / FRAMES_PER_SECOND for t in (verdict.start, verdict.end))
            begins, ends = (offset + t for t in gaps.restore(*span))
            gap = begins - self.last_end
            fainter = self.last_level - level if gap < MEMORY_SECONDS else 0.0
            belongs = max(levels) - level > FAINT_DB or (gap < NEAR_SECONDS and fainter > FAINT_DB)
            if belongs or not self._is_speech(piece, verdict, fainter):
                continue
            self.last_end, self.last_level = ends, level
            chances = probabilities(self.decoder, verdict)
            ranked = (-chances).argsort(kind="stable")[: self.settings.nbest]
            nbest = tuple((self.decoder.model.spelt(word), float(chances[word])) for word in ranked)
            if nbest[0][1] >= self.settings.threshold:
                yield Word(nbest[0][0], round(begins, 2), round(ends, 2), nbest[0][1], nbest)

    def _is_speech(self, spectrum: Array, verdict: Verdict, fainter: float) -> bool:
        """Only a model that adapts to the noise has a silence worth comparing with."""
        if isinstance(self.decoder.domain, ModelVts):
            return bool(verdict.gain >= LEAST_GAIN * 2 ** np.clip(fainter / DOUBLING_DB, 0, MOST_DOUBLINGS))
        rises = np.exp(spectrum[:, :BANDS] - quiet_level(spectrum)).mean(axis=1)
        return bool(10 * np.log10(np.convolve(rises, np.full(10, 0.1)).max()) >= LEAST_PROMINENCE_DB)

    def _cuts(self, spectrum: Array) -> list[int]:
        """Frames that part one word from the next. Speech no longer than one word could be is left whole."""
        loud = np.flatnonzero(spectrum[:, -1] > LOUD)
        if loud[-1] - loud[0] <= self.decoder.model.longest_word:
            return [0, len(spectrum)]
        spans = word_spans(self.decoder.domain.overview(spectrum, self.decoder.theta), WORD_PENALTY)
        return [0, *((one[1] + other[0]) // 2 for one, other in pairwise(spans)), len(spectrum)]


def _level(samples: Array, rate: int) -> float:
    """Of the loudest tenth of a second, in dB."""
    sums = np.cumsum(np.square(samples - samples.mean(), dtype=float))[:: rate // 50]
    return float(10 * np.log10(np.max(sums[5:] - sums[:-5], initial=1e-30)))
