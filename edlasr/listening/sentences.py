"""From hypotheses to whole sentences of a grammar. Each utterance is decided once, when it has ended.

A reading takes each hypothesis of the utterance either as one of its candidate words, or as a filler. Only readings
that the grammar allows are kept, so nothing else can be given.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from edlasr.arrays import Array, sigmoid
from edlasr.corpus.utterance import MAX_CLIP_SECONDS
from edlasr.hmm.graph import WordGraph, Words
from edlasr.hmm.search import NO_PATH
from edlasr.listening.hearing import Hypothesis

END_SECONDS = 1.0  # a pause that ends a sentence which could go on
PATIENCE_SECONDS = 2.0  # the longest pause inside a sentence that must go on
BEAM, CANDIDATES = 12, 8
# Chosen on spoken coffee orders and on sentences of the Arabic and English commands, beside talk; all dev.
SUPPORT = 4.5  # what a hypothesis gains in log odds by fitting the grammar
INSIDE_GAIN = 1.5  # what a filler gains in log odds of being a word, inside a sentence
NEW_SENTENCE_COST, END_MARGIN = 1.0, 1.5
SEARCHED_COST = 0.3  # the most that it costs to follow the search, which saw more than one word
OVERRULING_COST = 5.0  # the least that it costs to take its word for a filler
MIN_POSTERIOR = 1e-9
MEAN_GAIN, WORST_GAIN = 2.6, 6.0  # of the mean and of the lowest log odds, for each unit of log length
STRICTNESS, SHORT_SENTENCE = 0.35, 5  # the power of a word's disagreement, which falls in a longer sentence


class Sentence(NamedTuple):
    """The `words` that the `hypotheses` are read as. `passed` are those that were taken for fillers."""

    hypotheses: Sequence[Hypothesis]
    words: Words
    passed: Sequence[Hypothesis] = ()
    is_whole: bool = True

    @classmethod
    def of_one(cls, hypothesis: Hypothesis) -> Sentence:
        return cls([hypothesis], (hypothesis.word,))

    def factors(self) -> tuple[float, float, float]:
        """The probabilities that it is made of the model's words, that it is these, and that no word was passed over.

        Talk seldom forms a long sentence of a grammar, so its words support each other.
        """
        count = len(self.words)
        log_odds = [one.log_odds + one.voice_gain for one in self.hypotheses]
        pooled = min(sum(log_odds) / count + MEAN_GAIN * math.log(count), min(log_odds) + WORST_GAIN * math.log(count))
        sureness = math.prod(one.posteriors[one.word] for one in self.hypotheses) ** (1 / count)
        strictness = max(1 / count, STRICTNESS) * min(SHORT_SENTENCE / count, 1) ** 2
        agreement = math.prod(self.agreements()) ** strictness
        return sigmoid(pooled), sureness * agreement, math.prod(map(self._is_no_word, self.passed))

    def _is_no_word(self, passed: Hypothesis) -> float:
        """Inside the sentence it is likelier to be a word than beside it."""
        is_inside = self.hypotheses[0].start < passed.start < self.hypotheses[-1].start
        return sigmoid(-passed.log_odds - (INSIDE_GAIN if is_inside else 0))

    def agreements(self) -> list[float]:
        """Each word's posterior, over that of the best word in its place."""
        pairs = zip(self.hypotheses, self.words, strict=True)
        return [one.posteriors[word] / one.posteriors[one.word] for one, word in pairs]

    @property
    def confidence(self) -> float:
        return math.prod(self.factors())


@dataclass(frozen=True, eq=False)
class _Reading:
    """The last of its `sentences` may be unfinished. `weights` are those of reaching each of the grammar's nodes."""

    score: float
    weights: Array
    sentences: tuple[tuple[tuple[Hypothesis, int], ...], ...] = ((),)
    passed: tuple[Hypothesis, ...] = ()


class Sentences:
    """Takes hypotheses in order. `word_cost` and `lm_weight` are those that the grammar was compiled with."""

    def __init__(self, grammar: WordGraph, word_cost: float, lm_weight: float) -> None:
        self.grammar = grammar
        self.word_cost = word_cost
        self.lm_scale = 1 / max(lm_weight, 1)
        self._opening = grammar.weights_after(())
        self._has_arcs = np.isin(np.arange(len(grammar.final)), grammar.arcs[:, 0])
        self._utterance: list[Hypothesis] = []
        self._readings = [_Reading(0.0, self._opening)]

    @property
    def is_idle(self) -> bool:
        return not self._utterance

    @property
    def has_begun(self) -> bool:
        """Whether the likeliest reading of the utterance holds any word."""
        return bool(self._readings[0].sentences[0])

    def add(self, hypothesis: Hypothesis) -> None:
        if hypothesis.start - self._end() > END_SECONDS:  # what went before may have been a false start
            self._readings.append(_Reading(self._readings[0].score, self._opening))
        self._utterance.append(hypothesis)
        extended = [new for reading in self._readings for new in self._extended(reading, hypothesis)]
        self._readings = sorted(extended, key=lambda one: -one.score)[:BEAM]

    def withdraw(self, since: float) -> bool:
        """Read the utterance again without the hypotheses from this time on. Returns whether there were any."""
        utterance = self._utterance
        self.clear()
        for one in utterance:
            if one.start < since:
                self.add(one)
        return len(self._utterance) < len(utterance)

    def clear(self) -> None:
        self._utterance, self._readings = [], [_Reading(0.0, self._opening)]

    def ended(self, now: float) -> list[Sentence]:
        """The sentences of the utterance, if it is over. Nothing has been said since, up to this time."""
        if self.is_idle:
            return []
        best = self._readings[0]
        pause = now - self._end()
        whole = next(filter(self._is_whole, self._readings), None)
        if whole is best and not (self._has_arcs & (best.weights > NO_PATH)).any():
            return self._close(best)
        if whole and pause > END_SECONDS and whole.score > best.score - END_MARGIN:
            return self._close(whole)
        patience = PATIENCE_SECONDS if self.has_begun else END_SECONDS
        if pause > patience or now - self._utterance[0].start > MAX_CLIP_SECONDS:
            return self._close(whole)
        return []

    def _end(self) -> float:
        """When the last hypothesis ended that may be the user's."""
        taken = [one.end for sentence in self._readings[0].sentences for one, _ in sentence]
        return max([*taken, *(one.end for one in self._utterance if one.log_odds > -SUPPORT / 2)], default=-math.inf)

    def _close(self, reading: _Reading | None) -> list[Sentence]:
        utterance = self._utterance
        self.clear()
        if reading is None:
            return [Sentence(utterance, tuple(one.word for one in utterance), is_whole=False)]
        sentences = []
        for own in reading.sentences:
            # A word that another sentence could take only as something else has no place in the utterance either.
            others = (pair for other in reading.sentences if other is not own for pair in other)
            misread = [one for one, word in others if word != one.word]
            hypotheses, words = zip(*own, strict=True)
            sentences.append(Sentence(hypotheses, words, (*reading.passed, *misread)))
        return sentences

    def _is_whole(self, reading: _Reading) -> bool:
        return bool(reading.sentences[-1]) and (reading.weights + self.grammar.final).max() > NO_PATH

    def _extended(self, reading: _Reading, hypothesis: Hypothesis) -> Iterator[_Reading]:
        is_word = sigmoid(hypothesis.log_odds + SUPPORT)
        filler_cost = -math.log(max(1 - is_word, MIN_POSTERIOR))
        candidates = list(hypothesis.posteriors.items())[:CANDIDATES]
        costs = {word: -math.log(max(is_word * posterior, MIN_POSTERIOR)) for word, posterior in candidates}
        if (searched := hypothesis.searched) in hypothesis.posteriors:
            costs[searched] = min(*costs.values(), SEARCHED_COST)
            filler_cost = max(filler_cost, OVERRULING_COST)
        yield replace(reading, score=reading.score - filler_cost, passed=(*reading.passed, hypothesis))
        origins = [reading]
        if self._is_whole(reading):
            origins.append(
                _Reading(reading.score - NEW_SENTENCE_COST, self._opening, (*reading.sentences, ()), reading.passed)
            )
        for origin in origins:
            *finished, last = origin.sentences
            for word, cost in costs.items():
                weights = self.grammar.advanced(origin.weights, (word,))
                if (best := float(weights.max())) > NO_PATH:
                    prior = self.lm_scale * (best + self.word_cost)
                    score = origin.score + prior - cost
                    yield _Reading(
                        score, weights - np.float32(best), (*finished, (*last, (hypothesis, word))), origin.passed
                    )
