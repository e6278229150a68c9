"""Open listening: the words in a stretch of audio, if any, each with its times and a confidence."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from edlasr.adaptation.cleaning import quiet_level
from edlasr.adaptation.model_vts import ModelVts
from edlasr.arrays import Array
from edlasr.corpus.utterance import SHORTEST_CLIP_SECONDS
from edlasr.features.frontend import BANDS, FRAMES_PER_SECOND
from edlasr.hmm.training import speech_span
from edlasr.hmm.verdict import Verdict, posteriors
from edlasr.hmm.word_loop import word_spans
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.settings import RecognizeSettings

SHARPNESS = {"best": 1.12, "paper": 0.85}  # makes the posteriors match accuracy on held-out speakers
LEAST_GAIN = 230.0  # how much better than silence, in log-likelihood, a word must explain the audio
LEAST_PROMINENCE_DB = 10.0
WORD_PENALTY = 150.0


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


def find_words(decoder: Decoder, samples: Array, rate: int, offset: float, settings: RecognizeSettings) -> list[Word]:
    """`offset` is the time of the first sample."""
    model = decoder.model
    if len(samples) < SHORTEST_CLIP_SECONDS * rate:
        return []
    spectrum = model.front_end.spectrum(samples, rate)
    cuts = _cuts(decoder, spectrum)
    words = []
    for first, end in pairwise(cuts):
        piece = spectrum[first:end]
        verdict = decoder.verdict(piece - piece[:, -1].max())
        chances = probabilities(decoder, verdict)
        if not _is_speech(decoder, piece, verdict) or chances[verdict.best] < settings.threshold:
            continue
        nbest = tuple((model.spelt(w), float(chances[w])) for w in (-chances).argsort(kind="stable")[: settings.nbest])
        begins, ends = (min(first + frame, end) / FRAMES_PER_SECOND for frame in (verdict.start, verdict.end))
        words.append(Word(nbest[0][0], round(offset + begins, 2), round(offset + ends, 2), nbest[0][1], nbest))
    return words


def _is_speech(decoder: Decoder, spectrum: Array, verdict: Verdict) -> bool:
    """Only a model that adapts to the noise has a silence worth comparing with. Others must see the level rise."""
    if isinstance(decoder.domain, ModelVts):
        return verdict.gain >= LEAST_GAIN
    return prominence(spectrum) >= LEAST_PROMINENCE_DB


def prominence(spectrum: Array) -> float:
    """How far the most prominent tenth of a second stands over the clip's quiet frames, band by band, in dB."""
    ratios = np.exp(spectrum[:, :BANDS] - quiet_level(spectrum)).mean(axis=1)
    return float(10 * np.log10(np.convolve(ratios, np.full(10, 0.1)).max()))


def _cuts(decoder: Decoder, spectrum: Array) -> list[int]:
    """Frames that part one word from the next. Speech no longer than one word could be is left whole."""
    start, end = speech_span(spectrum)
    loud = np.flatnonzero(spectrum[:, -1] > -3)
    if max(end, loud[-1]) - min(start, loud[0]) <= decoder.model.longest_word:
        return [0, len(spectrum)]
    spans = word_spans(decoder.domain.overview(spectrum, decoder.theta), WORD_PENALTY)
    return [0, *((one[1] + other[0]) // 2 for one, other in pairwise(spans)), len(spectrum)]
