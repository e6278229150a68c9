"""A linear discriminant on a frozen encoder: it scores the same outputs as the hybrid's network.

    z_k = (μ_kᵀ Σ⁻¹ e - ½ μ_kᵀ Σ⁻¹ μ_k) / T

e is the encoder's output, μ_k the mean of output k, and Σ one covariance for all. The head keeps just their
sufficient statistics, so adding takes later gives what training on all of them would have.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from edlasr.acoustic.network import BACKGROUND_OUTPUT
from edlasr.archive import require_shapes
from edlasr.arrays import Array, as_float32
from edlasr.compiled import LOG_ZERO

# Chosen on the dev speakers of the Arabic and English commands.
SHRINKAGE = 0.1  # of Σ, towards a multiple of the identity
TEMPERATURE = 20.0  # T


@dataclass(frozen=True, eq=False)
class Moments:
    """For each output, the `counts` and `sums` of its steps; and the sum of e eᵀ over all steps, `squares`."""

    counts: Array
    sums: Array
    squares: Array

    @classmethod
    def of(cls, encoded: Array, outputs: Array, weights: Array, output_count: int) -> Moments:
        """`outputs` and `weights` have an entry for each step."""
        sums = np.zeros((output_count, encoded.shape[1]))
        present, places = np.unique(outputs, return_inverse=True)
        sums[present] = (np.eye(len(present), dtype=np.float32)[places].T * weights) @ encoded
        scaled = encoded * np.sqrt(weights)[:, None]
        return cls(np.bincount(outputs, weights, output_count), sums, (scaled.T @ scaled).astype(float))

    def __add__(self, other: Moments) -> Moments:
        """The other may have further outputs."""
        more = len(other.counts) - len(self.counts)
        counts = np.pad(self.counts, (0, more))
        sums = np.pad(self.sums, [(0, more), (0, 0)])
        return Moments(counts + other.counts, sums + other.sums, self.squares + other.squares)


@dataclass(frozen=True, eq=False)
class Head:
    """`means` is (outputs, dimensions), and `covariance` is within the outputs, before shrinking."""

    counts: Array
    means: Array
    covariance: Array
    _noisy: dict[bytes, Head] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, moments: Moments) -> Head:
        means = moments.sums / np.maximum(moments.counts, 1e-9)[:, None]
        covariance = (moments.squares - means.T @ moments.sums) / moments.counts.sum()
        return cls(as_float32(moments.counts), means.astype(np.float16), as_float32(covariance))

    @property
    def moments(self) -> Moments:
        counts = self.counts.astype(float)
        means = self.means.astype(float)
        sums = means * counts[:, None]
        return Moments(counts, sums, self.covariance * counts.sum() + means.T @ sums)

    def in_noise(self, nuisance: Array, offsets: Array) -> Head:
        """With its means moved by the `offsets`, and with Σ + N Nᵀ, so that it discounts the directions N.

        The last one is kept, as EDL asks for it often.
        """
        key = nuisance.tobytes() + offsets.tobytes()
        if key not in self._noisy:
            self._noisy.clear()
            self._noisy[key] = Head(self.counts, self.means + offsets, self.covariance + nuisance @ nuisance.T)
        return self._noisy[key]

    @cached_property
    def discriminant(self) -> tuple[Array, Array]:
        """W and b of z = e W + b. The background's mean is that of all words. An output with no steps never wins."""
        means = self.means.astype(float)
        seen = self.counts > 0
        words = slice(BACKGROUND_OUTPUT + 1, None)
        means[BACKGROUND_OUTPUT] = np.average(means[words], 0, self.counts[words])
        seen[BACKGROUND_OUTPUT] = True
        weights, biases = self.discriminant_of(means)
        return weights, as_float32(np.where(seen, biases, LOG_ZERO))

    def discriminant_of(self, means: Array) -> tuple[Array, Array]:
        """W and b for any means, (classes, dimensions), under this covariance."""
        size = len(self.covariance)
        floor = SHRINKAGE * np.trace(self.covariance) / size + 1e-9
        weights = np.linalg.solve((1 - SHRINKAGE) * self.covariance + floor * np.eye(size), means.T) / TEMPERATURE
        return as_float32(weights), as_float32(-0.5 * (means.T * weights).sum(axis=0))

    def to_arrays(self) -> dict[str, Array]:
        return {"head.counts": self.counts, "head.means": self.means, "head.covariance": self.covariance}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], outputs: int, dimensions: int) -> Head:
        parts = [arrays[f"head.{name}"] for name in ("counts", "means", "covariance")]
        require_shapes(parts, [(outputs,), (outputs, dimensions), (dimensions, dimensions)])
        counts, means, covariance = parts
        return cls(counts, means, covariance)
