"""How probable each word of a result is."""

from collections import defaultdict

import numpy as np
from kaldialign import align

from edlasr.acoustic.protocol import AcousticModel, DecodingResult
from edlasr.arrays import Array, posteriors

MIN_GAIN = 240.0
NO_WORD = -1


def string_posteriors(acoustic: AcousticModel, result: DecodingResult) -> Array:
    """Of each of the result's strings, given that one of them was said.

    Margins grow with a word's gain over silence, far faster than accuracy does, so they are measured against its root.
    """
    gain = max(result.gain / max(len(result.words), 1), MIN_GAIN)
    return posteriors(result.scores.astype(float), acoustic.confidence_scale / np.sqrt(gain))


def word_posteriors(acoustic: AcousticModel, result: DecodingResult) -> list[dict[int, float]]:
    """For each word of the best string, the probability of each word in its place, from the strings that have it."""
    places: list[dict[int, float]] = [defaultdict(float) for _ in result.words]
    for string, probability in zip(result.strings, string_posteriors(acoustic, result).tolist(), strict=True):
        if len(string) != len(result.words):
            pairs = align(result.words, string, NO_WORD) if string and places else []
            string = tuple(other for own, other in pairs if own != NO_WORD)
        for place, word in zip(places, string, strict=False):
            if word != NO_WORD:
                place[word] += probability
    return places
