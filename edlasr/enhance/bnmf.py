"""The paper's third rival: Bayesian NMF, with Poisson counts, gamma priors and variational inference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.special import digamma

from edlasr.arrays import Array
from edlasr.audio.silence import quiet_frames
from edlasr.enhance.frames import Framing
from edlasr.enhance.noise_model import noise_frames

SPEECH_BASES = 60
NOISE_BASES = 20
MAX_FRAMES = 5000
COUNTS = 10.0  # magnitudes are read as counts, scaled to this mean
LEARNING_ITERATIONS = 60
ITERATIONS = 10
SPEECH_SHAPE, NOISE_SHAPE = 0.1, 300.0  # of the activations' priors: speech may jump, noise keeps to its past
MEMORY = 0.95
QUIET_SHARE = 0.3
NOISE_MARGIN = 1.4


def learn_dictionary(frames: Array, size: int) -> Array:
    """Spectral shapes that sum to one, (size, bands), for Fourier coefficients (frames, bands)."""
    counts = _as_counts(frames[:: -(-len(frames) // MAX_FRAMES)])
    rng = np.random.default_rng(0)
    bases = rng.gamma(5, size=(size, counts.shape[1])).astype(np.float32)
    activations = rng.gamma(5, size=(len(counts), size)).astype(np.float32)
    for _ in range(LEARNING_ITERATIONS):
        bases /= bases.sum(axis=1, keepdims=True)
        activations = _typical(1 + _explained(counts, activations, bases))
        bases = _typical(1 + _explained(counts.T, bases.T, activations.T)).T
    return bases / bases.sum(axis=1, keepdims=True)


def speech_dictionary(recordings: Sequence[Array], framing: Framing) -> Array:
    levelled = [samples / (samples.std() + 1e-9) for samples in recordings]
    return learn_dictionary(np.concatenate([noise_frames(one, framing, False) for one in levelled]), SPEECH_BASES)


@dataclass(frozen=True, eq=False)
class Bnmf:
    """The gain is the speech bases' expected share of each magnitude."""

    speech: Array
    noise: Array

    def gains(self, coefficients: Array, resume: int) -> Array:
        counts = _as_counts(coefficients)
        bases = np.vstack([self.speech, self.noise])
        quiet = counts[quiet_frames(counts.sum(axis=1), QUIET_SHARE)]
        noise = _activations(quiet, self.noise).mean(axis=0) * NOISE_MARGIN
        activations = np.hstack([_activations(counts, self.speech), np.tile(noise, (len(counts), 1))])
        shapes = np.repeat(np.array([SPEECH_SHAPE, NOISE_SHAPE], np.float32), [len(self.speech), len(self.noise)])
        for _ in range(ITERATIONS):
            # Each frame's prior mean is a fading average of the activations up to it.
            expected = lfilter([1 - MEMORY], [1, -MEMORY], activations, 0, MEMORY * activations.mean(axis=0)[None])[0]
            rates = 1 + shapes / expected.astype(np.float32)
            activations = _typical(shapes + _explained(counts, activations, bases)) / rates + 1e-6
        return (activations[:, : len(self.speech)] @ self.speech) / (activations @ bases)


def _activations(counts: Array, bases: Array) -> Array:
    """Under a flat prior."""
    activations = np.ones((len(counts), len(bases)), np.float32)
    for _ in range(ITERATIONS // 2):
        activations = _typical(1 + _explained(counts, activations, bases))
    return activations


def _as_counts(coefficients: Array) -> Array:
    magnitudes = np.abs(coefficients)
    return magnitudes * np.float32(COUNTS / (magnitudes.mean() + 1e-12))


def _explained(counts: Array, left: Array, right: Array) -> Array:
    """How many of the counts each entry of `left` accounts for, in the product `left @ right`."""
    return left * ((counts / (left @ right)) @ right.T)


def _typical(shape: Array) -> Array:
    """exp E[log x] for a gamma distribution of rate 1."""
    return np.exp(digamma(shape))
