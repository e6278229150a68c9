"""Open listening: the words in stretches of audio, if any, each with its times and a confidence."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from edlasr.arrays import Array
from edlasr.compensation.feature_vts import quiet_level
from edlasr.corpus.utterance import MIN_CLIP_SECONDS
from edlasr.features.frontend import BANDS, FRAMES_PER_SECOND
from edlasr.hmm.graph import word_loop
from edlasr.recognition.confidence import word_posteriors
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.sentences import Sentences
from edlasr.recognition.settings import RecognizeSettings

MIN_PROMINENCE_DB = 8.0
MIN_GAIN = 100.0
FAINT_DB = 15.0  # breaths, clicks and echoes are much fainter than the words around them


@dataclass(frozen=True)
class Word:
    """Times are in seconds. `nbest` is (word, probability), best first; `confidence` is its first probability."""

    word: str
    start: float
    end: float
    confidence: float
    nbest: tuple[tuple[str, float], ...]


class Listener:
    """Takes the stretches of one recording in order."""

    def __init__(self, decoder: Decoder, rate: int, settings: RecognizeSettings) -> None:
        self.decoder, self.rate, self.settings = decoder, rate, settings
        graph = (
            word_loop(len(decoder.model.words), decoder.model.word_cost) if decoder.graph.is_one_word else decoder.graph
        )
        self.sentences: Sentences[Word] = Sentences(graph)

    def words(self, samples: Array, offset: float) -> Iterator[Word]:
        """`offset` is the time of the first sample."""
        if len(samples) < MIN_CLIP_SECONDS * self.rate:
            return
        model, settings = self.decoder.model, self.settings
        spectrum, gaps = model.front_end.spectrum_of_sound(samples, self.rate)
        result = replace(self.decoder, grammar=self.sentences.graph(offset)).decode(spectrum, settings.nbest + 1)
        rises = np.exp(spectrum[:, :BANDS] - quiet_level(spectrum)).mean(axis=1)
        candidates = word_posteriors(self.decoder.acoustic, result)
        for word, span, own in zip(result.words, result.spans, candidates, strict=True):
            frames = slice(span[0], span[1] + 1)
            prominent = 10 * np.log10(np.convolve(rises[frames], np.full(10, 0.1)).max()) >= MIN_PROMINENCE_DB
            faint = spectrum[frames, -1].max() * 10 / np.log(10) < -FAINT_DB
            if not prominent or faint or result.gain < MIN_GAIN * len(result.words):
                continue
            start, end = (offset + time for time in gaps.restore(*span / FRAMES_PER_SECOND))
            ranked = sorted(own, key=lambda other: (other != word, -own[other]))[: settings.nbest]
            nbest = tuple((model.spelt(other), own[other]) for other in ranked)
            found = Word(model.spelt(word), round(start, 2), round(end, 2), own[word], nbest)
            yield from (one for one in self.sentences.add(word, found, end) if one.confidence >= settings.threshold)
