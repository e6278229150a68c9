"""The hybrid model: a network's scores are added to those of the VTS-compensated Gaussians, in every pass."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, Self

from edlasr.acoustic.network import BACKGROUND_OUTPUT, Network, outputs_of_states
from edlasr.acoustic.protocol import AcousticModel, AddedScores
from edlasr.acoustic.vts import VtsGmm
from edlasr.arrays import Array
from edlasr.compensation.model_set import ModelSet
from edlasr.compensation.options import VtsOptions
from edlasr.features.cepstra import Cepstra
from edlasr.gmm.mixture import Mixture


class FrameClassifier(Protocol):
    """A state's score is `weight` × the log posterior of its output."""

    @property
    def weight(self) -> float: ...

    def log_posteriors(self, spectrum: Array) -> Array:
        """(frames, outputs)"""

    def to_arrays(self) -> dict[str, Array]: ...


@dataclass(frozen=True, eq=False)
class Hybrid(VtsGmm):
    """An `AcousticModel`. The network hears each utterance as it is: environments and speakers move only the GMMs."""

    network: FrameClassifier = field(kw_only=True)
    has_background: bool = False

    @cached_property
    def _outputs(self) -> Array:
        outputs = outputs_of_states(self.word_models.topology)
        if self.has_background:
            outputs[-1] = BACKGROUND_OUTPUT
        return outputs

    def added_scores(self, spectrum: Array) -> AddedScores:
        return AddedScores(self.network.log_posteriors(spectrum), self._outputs, self.network.weight, BACKGROUND_OUTPUT)

    def with_background(self, recorded: Mixture | None) -> Self:
        return replace(self, models=self._models_with_background(recorded), has_background=True)

    def before_discrimination(self) -> AcousticModel:
        """The network has learnt every training take by heart, so it has no say."""
        return VtsGmm(self.models, self.cepstra, self.options, self.theta).before_discrimination()

    def to_arrays(self) -> dict[str, Array]:
        return self.models.to_arrays() | self.network.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], word_count: int, cepstra: Cepstra, options: VtsOptions) -> Self:
        models = ModelSet.from_arrays(arrays, word_count)
        return cls(models, cepstra, options, network=Network.from_arrays(arrays, models.words.topology))
