"""Open listening: the words in stretches of audio, if any, each with its times and a confidence."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.silence import Gaps, has_noise_floor
from edlasr.corpus.utterance import MIN_CLIP_SECONDS
from edlasr.features.frontend import ENERGY, FRAMES_PER_SECOND
from edlasr.features.levels import DB, prominence, without_tails
from edlasr.hmm.graph import WordGraph
from edlasr.hmm.search import stretch
from edlasr.recognition.confidence import word_posteriors
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.sentences import Sentences
from edlasr.recognition.settings import RecognizeSettings
from edlasr.recognition.verification import Measures, Verifier, measure

SEARCH_NBEST = 5
BANG_FRAMES, BANG_RANGE_DB = 20, 15.0  # a bang is over within this many frames, down to this far under its peak
TIGHT_SECONDS, PAUSE_SECONDS, PAUSE_DB = 0.5, 0.1, -55.0
MIN_PART_SECONDS = 0.25
TALK_LOG_ODDS, TALK_MEMORY_SECONDS = -3.5, 1.5  # what is rejected this firmly makes the next stretch suspect
SHORT_SENTENCE, MAX_EXTRA_WORDS = 5, 6  # chosen on spoken coffee orders and on talk, both dev
SENTENCE_SUPPORT = 4.0  # the most that a word's log odds gain from the other words of a short sentence


@dataclass(frozen=True)
class Word:
    """A word that was heard.

    Attributes
    ----------
    word
        As it was spelt in training.
    start, end
        In seconds.
    confidence
        The probability that this word was said.
    nbest
        (word, probability) for this word and then its closest competitors. What is left of 1 is for no word at all.
    """

    word: str
    start: float
    end: float
    confidence: float
    nbest: tuple[tuple[str, float], ...]


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """`posteriors` are those of the words that could stand in its place, given that one does.

    `log_odds` are that one does.
    """

    word: int
    start: float
    end: float
    posteriors: dict[int, float]
    measures: Measures
    log_odds: float


class Listener:
    """Takes the stretches of one recording in order."""

    def __init__(self, decoder: Decoder, rate: int, settings: RecognizeSettings) -> None:
        self.model, self.acoustic, self.rate, self.settings = decoder.model, decoder.with_background, rate, settings
        self.sentences: Sentences[Hypothesis] = Sentences(decoder.listening_graphs)
        self.verifier = Verifier.for_preset(self.model.settings.preset)
        self._rejected: list[Hypothesis] = []  # the latest

    def words(self, samples: Array, offset: float) -> Iterator[Word]:
        """`offset` is the time of the first sample. A sentence is given whole or not at all."""
        found = self.hypotheses(samples, offset)
        for hypothesis, following in zip_longest(found, [one.word for one in found[1:]]):
            if sentence := self.sentences.add(hypothesis.word, hypothesis, hypothesis.end, following):
                words = list(map(self._word, sentence, _in_sentence([one.log_odds for one in sentence]), strict=True))
                if all(word.confidence >= self.settings.threshold for word in words):
                    yield from words
                else:
                    self.sentences.reject()

    def hypotheses(self, samples: Array, offset: float) -> list[Hypothesis]:
        found = self._best_hypotheses(samples, offset)
        self._rejected = [*self._rejected, *(one for one in found if one.log_odds < TALK_LOG_ODDS)][-20:]
        return found

    def _best_hypotheses(self, samples: Array, offset: float) -> list[Hypothesis]:
        """The level of a stretch is set by its loudest frame. If that is a bang, each side is also searched alone.

        Speech that is cut tight, or lies between digital silences, would itself be taken for the noise. It is also
        searched over a faint noise.
        """
        if len(samples) < MIN_CLIP_SECONDS * self.rate or not np.ptp(samples):
            return []
        graph = self.sentences.graph(offset)
        whole, bang = self._search(samples, offset, graph)
        gaps = Gaps.find(samples, self.rate)
        if (gaps and not has_noise_floor(gaps.close(samples), self.rate)) or len(samples) < TIGHT_SECONDS * self.rate:
            padded = self._search(_with_pauses(samples, self.rate), offset - PAUSE_SECONDS, graph)[0]
            end = offset + len(samples) / self.rate
            inside = [replace(one, start=max(one.start, offset), end=min(one.end, end)) for one in padded]
            whole = max(whole, [one for one in inside if one.start < one.end], key=_evidence)
        if bang is None or any(one.log_odds > 0 and one.start <= offset + bang[0] < one.end for one in whole):
            return whole
        parts = [(samples[: round(bang[0] * self.rate)], 0.0), (samples[round(bang[1] * self.rate) :], bang[1])]
        long_enough = [(part, start) for part, start in parts if len(part) >= MIN_PART_SECONDS * self.rate]
        apart = [one for part, start in long_enough for one in self._search(part, offset + start, graph)[0]]
        return max(whole, apart, key=_evidence)

    def _search(
        self, samples: Array, offset: float, graph: WordGraph
    ) -> tuple[list[Hypothesis], tuple[float, float] | None]:
        """The hypotheses, and the times in the samples of any bang that is their loudest sound."""
        own, gaps = self.model.front_end.spectrum_of_sound(samples, self.rate)
        spectrum = stretch(own, int(self.model.topology.state_counts.max()))
        seconds_per_frame = len(own) / len(spectrum) / FRAMES_PER_SECOND
        result, scores = self.acoustic.decode_with_scores(spectrum, graph, max(SEARCH_NBEST, self.settings.nbest + 1))
        posteriors = word_posteriors(self.acoustic, result)
        best = [place[word] for place, word in zip(posteriors, result.words, strict=True)]
        talk = sum(
            (one.end - one.start) * math.exp(min(one.end - offset, 0) / TALK_MEMORY_SECONDS) for one in self._rejected
        )
        found, spans = [], without_tails(prominence(spectrum), result.spans)
        for place, measures in measure(self.model, spectrum, result, scores, best, talk).items():
            start, end = gaps.restore(*spans[place] * seconds_per_frame)
            log_odds = float(self.verifier.log_odds(measures))
            found.append(
                Hypothesis(result.words[place], offset + start, offset + end, posteriors[place], measures, log_odds)
            )
        bang = _bang(own)
        return found, bang and gaps.restore(bang[0] / FRAMES_PER_SECOND, bang[1] / FRAMES_PER_SECOND)

    def _word(self, hypothesis: Hypothesis, log_odds: float) -> Word:
        """P(this word) = P(a word of the vocabulary) P(this word | a word of the vocabulary)"""
        own, posteriors = hypothesis.word, hypothesis.posteriors
        ranked = sorted(
            posteriors.keys() - {len(self.model.words)}, key=lambda word: (word != own, -posteriors[word], word)
        )
        any_word = 1 / (1 + math.exp(-log_odds))
        nbest = tuple((self.model.spelt(word), any_word * posteriors[word]) for word in ranked[: self.settings.nbest])
        return Word(nbest[0][0], round(hypothesis.start, 2), round(hypothesis.end, 2), nbest[0][1], nbest)


def _in_sentence(log_odds: Sequence[float]) -> list[float]:
    """Each word's log odds, given the others. Talk seldom forms a long sentence of a grammar, so length counts too."""
    length = min(max(len(log_odds) - SHORT_SENTENCE, 0), MAX_EXTRA_WORDS)
    mean = sum(log_odds) / len(log_odds)
    return [min(own + SENTENCE_SUPPORT + 2 * length, mean + length) for own in log_odds]


def _evidence(hypotheses: Sequence[Hypothesis]) -> float:
    """The expected number of words."""
    return sum(1 / (1 + math.exp(-one.log_odds)) for one in hypotheses)


def _with_pauses(samples: Array, rate: int) -> Array:
    """With a pause on each side, and faint noise throughout, which also fills any digital silence."""
    padded = np.pad(samples - samples.mean(), round(PAUSE_SECONDS * rate))
    noise = np.random.default_rng(0).standard_normal(len(padded), np.float32)
    return padded + noise * np.float32(np.ptp(samples) / 2 * 10 ** (PAUSE_DB / 20))


def _bang(spectrum: Array) -> tuple[int, int] | None:
    """The frames around the loudest one, if they are brief and all else is well under them."""
    decibels = DB * spectrum[:, ENERGY]
    peak = int(decibels.argmax())
    faint = np.flatnonzero(decibels < -BANG_RANGE_DB)
    start, end = faint[faint < peak].max(initial=0), faint[faint > peak].min(initial=len(decibels))
    if end - start > BANG_FRAMES:
        return None
    while end + 3 < len(decibels) and decibels[end + 1 : end + 4].min() < decibels[end] - 1:  # follow its decay
        end += 1
    return int(start), int(end) + 1
