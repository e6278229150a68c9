"""Commands come in runs, from the nearest voice.

What is as loud as the word that was just heard is likelier to be a word too, and what is far fainter is less likely.
"""

import math
from dataclasses import replace

import numpy as np

from edlasr.audio.samples import active_power
from edlasr.listening.endpoints import Stretch
from edlasr.listening.hearing import Hypothesis

# Chosen on the Arabic and English dev speakers, in a living room.
SURE_LOG_ODDS, MEMORY_SECONDS = 0.5, 8.0
SAME_LEVEL_DB, GAIN = 5.0, 3.0
FAINTER_DB, LOSS = 8.0, 2.5


class NearestVoice:
    """Remembers the level of the last sure word, at this sample `rate`."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.level = 0.0
        self.heard_until = -math.inf

    def weighed(self, hypothesis: Hypothesis, stretch: Stretch) -> Hypothesis:
        first, last = (round((time - stretch.start) * self.rate) for time in (hypothesis.start, hypothesis.end))
        level = 10 * np.log10(active_power(stretch.samples[first : last + 1], self.rate) + 1e-20)
        gain = 0.0
        if 0 < stretch.start - self.heard_until < MEMORY_SECONDS:
            if abs(level - self.level) < SAME_LEVEL_DB:
                gain = GAIN
            elif level < self.level - FAINTER_DB:
                gain = -LOSS
        if hypothesis.log_odds + min(gain, 0) > SURE_LOG_ODDS:
            self.level = level
            self.heard_until = hypothesis.end
        return replace(hypothesis, voice_gain=gain)
