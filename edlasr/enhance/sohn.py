"""The paper's noise variance: a recursion that runs in the frames which Sohn's VAD calls noise."""

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.silence import quiet_frames
from edlasr.compiled import HALF, ONE, ZERO, fast_log, kernel
from edlasr.enhance.frames import CONTEXT, carry

MEMORY = np.float32(0.98)  # η, and the weight of the past in the decision-directed SNR
SPEECH_RATIO = np.float32(0.15)  # the mean log likelihood ratio above which a frame is speech
QUIET_SHARE = 0.15


class SohnTracker:
    """σ² follows X² in the frames that Sohn's likelihood-ratio test calls noise.

    It starts from the quietest of the opening frames, so a recording may begin with speech.
    """

    def __init__(self, fourier: bool) -> None:
        self.freedom = ONE if fourier else HALF  # a complex coefficient counts as two real ones
        self.state: Array | None = None

    def __call__(self, power: Array, resume: int) -> Array:
        if self.state is None:
            opening = power[:CONTEXT]
            quiet = opening[quiet_frames(np.log(opening).mean(axis=1), QUIET_SHARE)]
            self.state = np.stack([quiet.mean(axis=0), np.zeros_like(quiet[0])])
        return carry(lambda state, frames: _sohn(state, frames, self.freedom), self.state, resume, power)


@kernel
def _sohn(state: Array, power: Array, freedom: np.float32) -> Array:
    variance, speech = state[0], state[1]
    result, ratios = np.empty_like(power), np.empty_like(speech)
    for t in range(len(power)):
        frame = power[t]
        for k in range(len(frame)):
            posterior = min(frame[k] / variance[k], np.float32(1e4))
            prior = MEMORY * speech[k] + (ONE - MEMORY) * max(posterior - ONE, ZERO) + np.float32(3e-3)
            wiener = prior / (ONE + prior)
            ratios[k] = posterior * wiener - fast_log(ONE + prior)
            speech[k] = wiener * wiener * posterior
        weight = ONE - MEMORY if freedom * ratios.sum() < SPEECH_RATIO * len(frame) else ZERO
        for k in range(len(frame)):
            variance[k] += weight * (frame[k] - variance[k])
            result[t, k] = variance[k]
    return result
