"""The clean models that multi-pass VTS decoding works with."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from edlasr.archive import require_shapes
from edlasr.arrays import Array, as_float32
from edlasr.compensation.distortion import Prior
from edlasr.features.cepstra import CEPSTRA, FEATURES
from edlasr.gmm.coarse import coarse
from edlasr.gmm.models import WordModels

PRIOR_SHAPES = {"channel": (CEPSTRA,), "channel_precision": (CEPSTRA,), "noise_variance": (FEATURES,)}


@dataclass(frozen=True, eq=False)
class ModelSet:
    """Three sizes of model: any `speech` as one state, a `fast_match` of one Gaussian a state, and the full `words`.

    `drift` is how far discriminative training moved the words' means.
    """

    speech: WordModels
    fast_match: WordModels
    words: WordModels
    prior: Prior
    drift: Array

    @cached_property
    def coarse(self) -> WordModels:
        return coarse(self.fast_match)

    def to_arrays(self) -> dict[str, Array]:
        arrays = self.words.to_arrays("hmms") | self.speech.to_arrays("speech") | self.fast_match.to_arrays("sketch")
        return arrays | {f"prior.{name}": getattr(self.prior, name) for name in PRIOR_SHAPES} | {"drift": self.drift}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], word_count: int) -> ModelSet:
        words, fast_match = (WordModels.from_arrays(arrays, name, word_count, FEATURES) for name in ("hmms", "sketch"))
        prior = {name: arrays[f"prior.{name}"] for name in PRIOR_SHAPES}
        require_shapes([*prior.values(), arrays["drift"]], [*PRIOR_SHAPES.values(), words.means.shape])
        if words.topology.first_state.tolist() != fast_match.topology.first_state.tolist():
            raise ValueError("the fast-match models have other states than the words")
        return cls(
            speech=WordModels.from_arrays(arrays, "speech", 1, FEATURES),
            fast_match=fast_match,
            words=words,
            prior=Prior(**{name: as_float32(array) for name, array in prior.items()}),
            drift=as_float32(arrays["drift"]),
        )
