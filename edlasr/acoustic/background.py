"""The background model: one state for all that is neither a word nor the steady noise."""

import numpy as np

from edlasr.acoustic.protocol import HANDICAP
from edlasr.features.cepstra import CEPSTRA, FEATURES
from edlasr.gmm.mixture import Mixture

STAY = 0.9
WIDTHS = (2.0, 6.0, 20.0)  # of the Gaussians for bangs, tones and the like, as multiples of the variance of speech
SOUND_LOG_WEIGHT = 10.0  # they are so broad that they need less handicap
REVERSAL = np.repeat([1, -1, 1], CEPSTRA).reshape(FEATURES, 1)  # playing a sound backwards negates its deltas


def background_of(speech: Mixture, recorded: Mixture | None) -> Mixture:
    """Other speech is the model's own, forwards and backwards. Other sounds are broad Gaussians around it.

    `recorded` was fitted to real recordings of either.
    """
    weights = np.exp(speech.log_weights) / np.exp(speech.log_weights).sum()
    centre = speech.means @ weights
    variance = (speech.variances + speech.means**2) @ weights - centre**2
    sounds = Mixture(
        np.outer(centre, np.ones(len(WIDTHS))), np.outer(variance, WIDTHS), np.full(len(WIDTHS), SOUND_LOG_WEIGHT)
    )
    backwards = Mixture(speech.means * REVERSAL, speech.variances, speech.log_weights)
    return Mixture.pooled([speech, backwards, sounds, *([recorded] if recorded else [])], -HANDICAP)
