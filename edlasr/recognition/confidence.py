"""How probable each of some competing strings is."""

import numpy as np

from edlasr.acoustic.protocol import AcousticModel, DecodingResult
from edlasr.arrays import Array, posteriors

MIN_GAIN = 240.0


def posteriors_of(acoustic: AcousticModel, scores: Array, gain: float) -> Array:
    """Given that one of the strings was said. `gain` is that of a word over silence.

    Margins grow with that gain, far faster than accuracy does, so they are measured against its root.
    """
    return posteriors(scores.astype(float), acoustic.confidence_scale / np.sqrt(max(gain, MIN_GAIN)))


def string_posteriors(acoustic: AcousticModel, result: DecodingResult) -> Array:
    return posteriors_of(acoustic, result.scores, result.gain / max(len(result.words), 1))
