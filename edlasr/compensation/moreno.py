"""Maximum-likelihood VTS in the feature domain (Moreno 1996): the MMSE estimate of clean log-mel energies.

Each Gaussian k of clean speech is carried into the noise by a first-order expansion, band by band:

    μy = μx + h + log(1 + exp(μn - μx - h))        σy² = J² σx² + (1 - J)² σn² + J (1 - J)
    J = ∂μy/∂h = 1 - ∂μy/∂μn

The last term is the variance that the random phase between speech and noise adds. The constants were chosen on the dev
sets of the Arabic and English commands.
"""

from collections.abc import Sequence

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.silence import quiet_frames
from edlasr.features.frontend import BANDS, ENERGY
from edlasr.features.levels import QUIET_SHARE
from edlasr.gmm.mixture import Mixture

CHANNEL_ITERATIONS = 5
MIN_NOISE_VARIANCE = 0.05
POSTERIOR_SCALE = 0.3  # in the estimate: neighbouring bands are not independent, so the plain posteriors are too sharp


class _NoisyGmm:
    """The GMM of clean speech under one noise and channel. Its arrays are (BANDS, gaussians)."""

    def __init__(self, clean: Mixture, channel: Array, noise: Array, noise_variance: Array) -> None:
        speech = clean.means + channel[:, None]
        noise_ratio = np.exp(np.clip(noise[:, None] - speech, -30, 30))
        self.slope = 1 / (1 + noise_ratio)  # J
        self.means = speech + np.log1p(noise_ratio)
        rest = 1 - self.slope
        self.precisions = 1 / (self.slope**2 * clean.variances + rest**2 * noise_variance[:, None] + self.slope * rest)
        self.log_weights = clean.log_weights

    def posteriors(self, frames: Array, scale: float = 1.0) -> Array:
        """P(k | y), (frames, gaussians)."""
        weighted = self.means * self.precisions
        constants = self.log_weights + 0.5 * (np.log(self.precisions) - self.means * weighted).sum(axis=0)
        scores = frames @ weighted - 0.5 * (frames * frames) @ self.precisions + constants
        shares = np.exp(np.maximum(scale * (scores - scores.max(axis=1, keepdims=True)), -60))
        return shares / shares.sum(axis=1, keepdims=True)

    def em_terms(self, frames: Array, slope: Array) -> Array:
        """Σ γ s (y - μy) / σy² and Σ γ s² / σy², for a parameter with ∂μy = s. Their ratio is its EM step."""
        posteriors = self.posteriors(frames)
        counts = posteriors.sum(axis=0)
        residuals = frames.T @ posteriors - counts * self.means
        return (slope * self.precisions * np.stack([residuals, slope * counts])).sum(axis=2)


def _fitted(spectrum: Array, clean: Mixture, channel: Array) -> _NoisyGmm:
    """The utterance's noise starts from its quietest frames, and takes one step of EM."""
    frames = spectrum[:, :BANDS]
    quiet = frames[quiet_frames(spectrum[:, ENERGY], QUIET_SHARE)]
    noise = quiet.mean(axis=0)
    variance = quiet.var(axis=0) + MIN_NOISE_VARIANCE
    first = _NoisyGmm(clean, channel, noise, variance)
    gradient, curvature = first.em_terms(frames, 1 - first.slope)
    return _NoisyGmm(clean, channel, noise + np.clip(gradient / (curvature + 1), -1, 1), variance)


def moreno_estimate(spectrum: Array, clean: Mixture, channel: Array) -> Array:
    """x̂ = y - Σk P(k | y) (μy,k - μx,k), as (frames, BANDS)."""
    noisy = _fitted(spectrum, clean, channel)
    frames = spectrum[:, :BANDS]
    return frames - noisy.posteriors(frames, POSTERIOR_SCALE) @ (noisy.means - clean.means).T


def moreno_channel(spectra: Sequence[Array], clean: Mixture) -> Array:
    """The one channel under which these utterances, each in its own noise, are likeliest. It needs no transcripts."""
    channel = np.zeros(BANDS, np.float32)
    for _ in range(CHANNEL_ITERATIONS):
        terms = np.zeros((2, BANDS), np.float32)
        for spectrum in spectra:
            noisy = _fitted(spectrum, clean, channel)
            terms += noisy.em_terms(spectrum[:, :BANDS], noisy.slope)
        gradient, curvature = terms
        channel += np.clip(gradient / (curvature + 1), -2, 2)
    return channel
