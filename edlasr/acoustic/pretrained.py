"""The pretrained model: a hybrid whose network is a frozen encoder with a linear head."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from edlasr.acoustic.encoder import STRIDE, Encoder
from edlasr.acoustic.everyday import everyday_centroids
from edlasr.acoustic.head import Head
from edlasr.acoustic.hybrid import Hybrid
from edlasr.acoustic.network import BACKGROUND_OUTPUT, MIN_LOG_POSTERIOR, first_outputs
from edlasr.acoustic.protocol import AddedScores
from edlasr.archive import require_shapes
from edlasr.arrays import Array, as_float32
from edlasr.compensation.environment import Parameters
from edlasr.compensation.model_set import ModelSet
from edlasr.compensation.options import VtsOptions
from edlasr.features.cepstra import Cepstra
from edlasr.features.frontend import COLUMNS
from edlasr.features.levels import prominence
from edlasr.gmm.mixture import Mixture

NUISANCE_DIRECTIONS = 32
# The frozen encoder fails in noise sooner than VTS does. It has its full weight where speech rises this far over the
# noise, and a tenth of it for each TENFOLD_DB less. Chosen on the dev speakers of the Arabic and English commands.
CLEAR_DB, TENFOLD_DB, WEIGHT_IN_NOISE = 28.0, 14.0, 1.0


@dataclass(frozen=True, eq=False)
class EncoderNetwork:
    """A `FrameClassifier`. With no `encoder`, spectra must have been through `encoded` already.

    In an environment θ, the head's means move by the `offsets`, and it discounts the `nuisance` directions. The
    encoder's output e becomes e (1 + scale) + shift, and the scores are exp(log_weight) times as sharp.

    `everyday` is the discriminant of centroids of other speech and sounds. The best of them is one more output.
    """

    encoder: Encoder | None
    head: Head
    weight: float
    theta: Parameters | None = None
    everyday: tuple[Array, Array] | None = None

    def weight_for(self, spectrum: Array) -> float:
        share = 10 ** min((float(prominence(spectrum).max()) - CLEAR_DB) / TENFOLD_DB, 0)
        return max(share * self.weight, min(self.weight, WEIGHT_IN_NOISE))

    def encoded(self, spectrum: Array) -> Array:
        """The spectrum with the encoder's output in place of its input. Each step is laid over its frames."""
        steps = self.steps(spectrum)
        frames = spectrum[:, :COLUMNS].take(np.arange(STRIDE * len(steps)), axis=0, mode="clip")
        return np.hstack([frames, steps.reshape(len(frames), -1)])

    def steps(self, spectrum: Array) -> Array:
        """The encoder's output."""
        if self.encoder is None:
            return spectrum[:, COLUMNS:].reshape(len(spectrum) // STRIDE, -1)
        return self.encoder.encode([spectrum[:, COLUMNS:]])[0]

    @cached_property
    def _own_head(self) -> Head:
        if self.theta is None:
            return self.head
        return self.head.in_noise(self.theta["head_nuisance"], self.theta["head_offsets"])

    @property
    def discriminant(self) -> tuple[Array, Array]:
        return self._own_head.discriminant

    def with_everyday(self) -> Self:
        assert self.encoder is not None
        return replace(self, everyday=self._own_head.discriminant_of(everyday_centroids(self.encoder).astype(float)))

    def logits(self, steps: Array) -> Array:
        return self._scored(steps, *self.discriminant)

    def _scored(self, steps: Array, weights: Array, biases: Array) -> Array:
        if self.theta is None:
            return steps @ weights + biases
        moved = steps * (1 + self.theta["head_scale"]) + self.theta["head_shift"]
        return np.exp(self.theta["log_head_weight"]) * (moved @ weights + biases)

    def log_posteriors(self, spectrum: Array) -> Array:
        """(frames, outputs), each over that of the frame's best output. The search is blind to that constant."""
        steps = self.steps(spectrum)
        logits = self.logits(steps)
        best = logits.max(axis=1, keepdims=True)
        if self.everyday is not None:
            others = self._scored(steps, *self.everyday).max(axis=1, initial=-np.inf)
            logits = np.column_stack([logits, np.maximum(others, logits[:, BACKGROUND_OUTPUT])])
        relative = np.maximum(logits - best, np.float32(MIN_LOG_POSTERIOR))
        return relative.repeat(STRIDE, axis=0)[: len(spectrum)]

    def to_arrays(self) -> dict[str, Array]:
        assert self.encoder is not None
        return self.encoder.to_arrays() | self.head.to_arrays() | {"network.weight": as_float32([self.weight])}


@dataclass(frozen=True, eq=False)
class Pretrained(Hybrid):
    """An `AcousticModel`. An environment moves the head as well as the GMMs."""

    network: EncoderNetwork = field(kw_only=True)

    confidence_scale: ClassVar[float] = 0.4

    def added_scores(self, spectrum: Array) -> AddedScores:
        return replace(super().added_scores(spectrum), weight=self.network.weight_for(spectrum), background_output=-1)

    def with_background(self, recorded: Mixture | None) -> Self:
        return replace(super().with_background(recorded), network=self.network.with_everyday())

    def in_environment(self, theta: Parameters | None) -> Self:
        if theta is None:
            return self
        return replace(super().in_environment(theta), network=replace(self.network, theta=theta))

    def neutral_environment(self) -> Parameters:
        dimensions = len(self.network.head.covariance)
        shapes = {
            "head_nuisance": (dimensions, NUISANCE_DIRECTIONS),
            "head_offsets": self.network.head.means.shape,
            "head_shift": (dimensions,),
            "head_scale": (dimensions,),
            "log_head_weight": (1,),
        }
        return super().neutral_environment() | {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], word_count: int, cepstra: Cepstra, options: VtsOptions) -> Self:
        models = ModelSet.from_arrays(arrays, word_count)
        encoder = Encoder.from_arrays(arrays)
        head = Head.from_arrays(arrays, first_outputs(models.words.topology)[-1], encoder.dimensions)
        require_shapes([arrays["network.weight"]], [(1,)])
        return cls(models, cepstra, options, network=EncoderNetwork(encoder, head, float(arrays["network.weight"][0])))
