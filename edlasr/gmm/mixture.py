"""One Gaussian mixture, and appending it to word models as a word of one state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from edlasr.archive import require_shapes
from edlasr.arrays import Array, as_float32
from edlasr.gmm.models import WordModels
from edlasr.hmm.topology import Topology


@dataclass(frozen=True, eq=False)
class Mixture:
    """`means` and `variances` are (features, gaussians)."""

    means: Array
    variances: Array
    log_weights: Array

    @classmethod
    def of_words(cls, models: WordModels, max_size: int) -> Mixture:
        """Evenly spaced Gaussians of the words, equally weighted."""
        first = models.silence_size
        end = len(models.log_weights)
        chosen = np.unique(np.linspace(first, end - 1, max_size).astype(int))
        return cls(models.means[:, chosen], models.variances[:, chosen], np.full(len(chosen), -np.log(len(chosen))))

    @classmethod
    def pooled(cls, parts: Sequence[Mixture], log_weight: float = 0.0) -> Mixture:
        """The parts' densities added up, and scaled by exp(`log_weight`)."""
        means, variances, log_weights = (np.hstack([getattr(part, one.name) for part in parts]) for one in fields(cls))
        return cls(means, variances, log_weights + log_weight)

    def appended_to(self, models: WordModels, stay: float) -> WordModels:
        size = len(self.log_weights)
        twice = Mixture.pooled([self, self])  # once as a silence, which `extended` drops
        topology = Topology(np.array([1, 2]), as_float32([stay, stay]))
        word = WordModels(
            twice.means, twice.variances, as_float32(twice.log_weights), np.array([0, size, 2 * size]), topology
        )
        return models.extended(word)

    def to_arrays(self, prefix: str) -> dict[str, Array]:
        return {f"{prefix}.{one.name}": getattr(self, one.name) for one in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], prefix: str, features: int) -> Mixture:
        means, variances, log_weights = (arrays[f"{prefix}.{one.name}"] for one in fields(cls))
        require_shapes([means, variances, log_weights], [(features, len(log_weights))] * 2 + [(len(log_weights),)])
        if variances.min() <= 0:
            raise ValueError("a variance is not positive")
        return cls(means, variances, log_weights)
