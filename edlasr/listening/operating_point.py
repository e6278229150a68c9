"""Fitting the verifier's operating point to one model, by listening to some of its takes forwards and backwards.

Backwards, they are the user's voices and microphones saying no word. With `low` a low quantile of the log odds of the
takes, and `high` a high quantile of those of the reversed ones, the model's bias is

    usual midpoint - (WORD_SHARE × low + NON_WORD_SHARE × high)

So a model that doubts its own takes accepts more, and one that takes anything for a word accepts less.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from edlasr.arrays import Array
from edlasr.corpus.synth_options import is_synthetic
from edlasr.features.frontend import FRAMES_PER_SECOND
from edlasr.features.levels import DB
from edlasr.listening.hearing import PAUSE_SECONDS, TIGHT_SECONDS, Hearer
from edlasr.listening.verification import Measures, Verifier
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.model import Model
from edlasr.training.examples import Example
from edlasr.workers import Workers

MAX_FRAMES = 8000
FLOOR_DB = -45.0  # of a tight take's pauses, under its loudest frame; hearing's PAUSE_DB is under its peak sample
# Chosen on the verifier's dev trials, each with a verifier that was fitted without its corpus.
QUANTILE, WORD_SHARE, NON_WORD_SHARE = 0.1, 0.2, 0.25
MIN_NON_WORD_LOG_ODDS = -3.0  # under this, reversed takes say no more about talk and sounds
MAX_BIAS = 2.0
PRIOR_TAKES = 10  # the bias fades to 0 with fewer takes than this


class Rehearsal(NamedTuple):
    """The measures of the `words` that a model finds in its own takes, and of the `non_words` in the reversed ones."""

    words: Sequence[Measures]
    non_words: Sequence[Measures]

    def midpoint(self, verifier: Verifier) -> float:
        low = np.quantile([verifier.log_odds(one) for one in self.words], QUANTILE)
        high = np.quantile([verifier.log_odds(one) for one in self.non_words], 1 - QUANTILE)
        return float(WORD_SHARE * low + NON_WORD_SHARE * max(high, MIN_NON_WORD_LOG_ODDS))

    def bias(self, verifier: Verifier) -> float:
        if not (self.words and self.non_words):
            return 0.0
        trust = len(self.words) / (len(self.words) + PRIOR_TAKES)
        return trust * float(np.clip(verifier.usual_midpoint - self.midpoint(verifier), -MAX_BIAS, MAX_BIAS))


def with_operating_point(model: Model, examples: Sequence[Example], workers: Workers) -> Model:
    verifier = Verifier.for_preset(model.settings.preset)
    return replace(model, verifier_bias=round(rehearse(model, verifier, examples, workers).bias(verifier), 3))


def rehearse(model: Model, verifier: Verifier, examples: Sequence[Example], workers: Workers) -> Rehearsal:
    """Listen to about MAX_FRAMES of random examples. Synthetic takes say nothing of how real ones fare."""
    spoken = [one for one in examples if one.words and not is_synthetic(one.speaker)]
    order = np.random.default_rng(model.settings.seed).permutation(len(spoken))
    count = 1 + np.cumsum([len(spoken[index].spectrum) for index in order]).searchsorted(MAX_FRAMES)
    sample = [spoken[index] for index in order[:count]]
    return Rehearsal(*workers.map(partial(_measures, model, verifier, sample), [False, True]))


def _measures(model: Model, verifier: Verifier, examples: Sequence[Example], backwards: bool) -> list[Measures]:
    hearer = Hearer(Decoder.of(model), verifier)
    found = []
    rate = model.front_end.rate
    floor = model.front_end.spectrum(np.random.default_rng(0).standard_normal(rate, np.float32), rate)
    for example in examples:
        spectrum = _with_pauses(example.spectrum, floor + np.float32(FLOOR_DB / DB))
        heard = hearer.hear_spectrum(np.ascontiguousarray(spectrum[::-1]) if backwards else spectrum)
        found += [one.measures for one in heard if backwards or one.word in example.words]
    return found


def _with_pauses(spectrum: Array, floor: Array) -> Array:
    """What listening does to the samples of a tight take, done to its spectrum."""
    if len(spectrum) >= TIGHT_SECONDS * FRAMES_PER_SECOND:
        return spectrum
    pause = round(PAUSE_SECONDS * FRAMES_PER_SECOND)
    padded = np.pad(spectrum, [(pause, pause), (0, 0)], constant_values=-np.inf)
    return np.logaddexp(padded, floor[: len(padded)])
