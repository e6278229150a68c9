"""The pretrained model: a hybrid whose network is a frozen encoder with a linear head."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from edlasr.acoustic.encoder import STRIDE, Encoder
from edlasr.acoustic.head import Head
from edlasr.acoustic.hybrid import Hybrid
from edlasr.acoustic.network import BACKGROUND_OUTPUT, MIN_LOG_POSTERIOR, first_outputs
from edlasr.archive import require_shapes
from edlasr.arrays import Array, as_float32
from edlasr.compensation.environment import Parameters
from edlasr.compensation.model_set import ModelSet
from edlasr.compensation.options import VtsOptions
from edlasr.features.cepstra import Cepstra
from edlasr.features.frontend import COLUMNS

BACKGROUND_MARGIN = 1.0  # other speech fits like the best output of any word, less this


@dataclass(frozen=True, eq=False)
class EncoderNetwork:
    """A `FrameClassifier`. With no `encoder`, spectra must have been through `encoded` already.

    In an environment θ, the encoder's output e becomes e (1 + scale) + shift, and the scores are exp(log_weight) times
    as sharp.
    """

    encoder: Encoder | None
    head: Head
    weight: float
    theta: Parameters | None = None

    def encoded(self, spectrum: Array) -> Array:
        """The spectrum with the encoder's output in place of its input. Each step is laid over its frames."""
        steps = self.steps(spectrum)
        frames = spectrum[:, :COLUMNS].take(np.arange(STRIDE * len(steps)), axis=0, mode="clip")
        return np.hstack([frames, steps.reshape(len(frames), -1)])

    def steps(self, spectrum: Array) -> Array:
        """The encoder's output."""
        if self.encoder is None:
            return spectrum[:, COLUMNS:].reshape(len(spectrum) // STRIDE, -1)
        return self.encoder.encode(spectrum[:, COLUMNS:])

    def logits(self, steps: Array) -> Array:
        weights, biases = self.head.discriminant
        if self.theta is None:
            return steps @ weights + biases
        moved = steps * (1 + self.theta["head_scale"]) + self.theta["head_shift"]
        return np.exp(self.theta["log_head_weight"]) * (moved @ weights + biases)

    def log_posteriors(self, spectrum: Array) -> Array:
        """(frames, outputs), each over that of the frame's best output. The search is blind to that constant."""
        logits = self.logits(self.steps(spectrum))
        logits[:, BACKGROUND_OUTPUT] = logits[:, BACKGROUND_OUTPUT + 1 :].max(axis=1) - BACKGROUND_MARGIN
        relative = np.maximum(logits - logits.max(axis=1, keepdims=True), np.float32(MIN_LOG_POSTERIOR))
        return relative.repeat(STRIDE, axis=0)[: len(spectrum)]

    def to_arrays(self) -> dict[str, Array]:
        assert self.encoder is not None
        return self.encoder.to_arrays() | self.head.to_arrays() | {"network.weight": as_float32([self.weight])}


@dataclass(frozen=True, eq=False)
class Pretrained(Hybrid):
    """An `AcousticModel`. An environment moves the head as well as the GMMs."""

    network: EncoderNetwork = field(kw_only=True)

    confidence_scale: ClassVar[float] = 0.4

    def in_environment(self, theta: Parameters | None) -> Self:
        if theta is None:
            return self
        return replace(super().in_environment(theta), network=replace(self.network, theta=theta))

    def neutral_environment(self) -> Parameters:
        dimensions = len(self.network.head.covariance)
        sizes = {"head_shift": dimensions, "head_scale": dimensions, "log_head_weight": 1}
        return super().neutral_environment() | {name: np.zeros(size, np.float32) for name, size in sizes.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], word_count: int, cepstra: Cepstra, options: VtsOptions) -> Self:
        models, encoder = ModelSet.from_arrays(arrays, word_count), Encoder.from_arrays(arrays)
        head = Head.from_arrays(arrays, first_outputs(models.words.topology)[-1], encoder.dimensions)
        require_shapes([arrays["network.weight"]], [(1,)])
        return cls(models, cepstra, options, network=EncoderNetwork(encoder, head, float(arrays["network.weight"][0])))
