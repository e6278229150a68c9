"""What every kind of acoustic model offers. No code above this folder asks which kind it holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.compensation.options import VtsOptions
from edlasr.features.cepstra import Cepstra
from edlasr.gmm.models import WordModels
from edlasr.hmm.graph import WordGraph, Words
from edlasr.hmm.search import Search


@dataclass(frozen=True, eq=False)
class DecodingResult:
    """The `strings` that were tried, as `Search` has them, and their `scores`.

    `words` is the best string, and `spans` is (words, 2): the first frame and the end frame of each of its words.
    `gain` is how much better it explains the utterance than silence does.
    """

    strings: Sequence[Words]
    scores: Array
    words: Words
    spans: Array
    gain: float

    @classmethod
    def of(cls, found: Search) -> "DecodingResult":
        best = int(found.scores.argmax())
        gain = float(found.scores[best]) - found.silence_score
        return cls(found.strings, found.scores, found.strings[best], found.path(best).spans, gain)

    def competitors(self, truth: Words, count: int) -> list[Words]:
        """The best strings other than the true one."""
        ranked = (self.strings[index] for index in (-self.scores).argsort(kind="stable")[: count + 1])
        return [string for string in ranked if string != truth][:count]


class AcousticModel(Protocol):
    """Spectra are log-mel frames from the front end, with enough frames for some string of the graph."""

    compensations: ClassVar[tuple[str, ...]]  # those that it can decode with, its default first
    environment_domain: ClassVar[str]  # the compensation that an environment is learnt in
    confidence_scale: ClassVar[float]  # makes posteriors match accuracy on held-out speakers
    adapts_to_speakers: ClassVar[bool]

    @property
    def cepstra(self) -> Cepstra: ...

    @property
    def word_models(self) -> WordModels: ...

    def decode(self, spectrum: Array, graph: WordGraph, nbest: int = 0) -> DecodingResult:
        """`nbest` asks for that many strings for each word of the best one, however far behind they are."""

    def decode_speaker(self, spectra: Sequence[Array], graph: WordGraph) -> list[DecodingResult]:
        """The utterances of one speaker, adapting to them without labels if this kind can."""

    def compensated(self, compensation: str, theta: Parameters | None) -> "AcousticModel":
        """This model as it decodes under one of its `compensations`, in the environment θ if there is one."""

    def neutral_environment(self) -> Parameters:
        """θ with no adaptation data."""

    def to_arrays(self) -> dict[str, Array]: ...

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], word_count: int, cepstra: Cepstra, options: VtsOptions
    ) -> Self: ...
