"""What every kind of acoustic model offers. Decoding, alignment and listening use nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol, Self

import numpy as np

from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.compensation.options import VtsOptions
from edlasr.features.cepstra import Cepstra
from edlasr.gmm.mixture import Mixture
from edlasr.gmm.models import WordModels, columns
from edlasr.hmm.graph import WordGraph, Words
from edlasr.hmm.search import Search

# Of the background, per frame, so that the search gives it only what no word comes near. Verification judges the rest.
HANDICAP = 18.0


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
    def of(cls, found: Search) -> DecodingResult:
        best = int(found.scores.argmax())
        gain = float(found.scores[best]) - found.silence_score
        return cls(found.strings, found.scores, found.strings[best], found.path(best).spans, gain)

    def competitors(self, truth: Words, count: int) -> list[Words]:
        """The best strings other than the true one."""
        ranked = (self.strings[index] for index in (-self.scores).argsort(kind="stable")[: count + 1])
        return [string for string in ranked if string != truth][:count]


@dataclass(frozen=True, eq=False)
class AddedScores:
    """A network's `log_posteriors`, (frames, outputs); which of its `outputs` each state has; and its `weight`."""

    log_posteriors: Array
    outputs: Array
    weight: float
    background_output: int  # the one that best tells other speech and sounds

    def of_states(self, states: Array | slice) -> Array:
        """(frames, states)"""
        return columns(self._weighted, self.outputs[states])

    @cached_property
    def _weighted(self) -> Array:
        return np.float32(self.weight) * self.log_posteriors


class StateScorer(Protocol):
    """The scores of one spectrum, as new arrays of (frames, states)."""

    @property
    def added(self) -> AddedScores | None:
        """What a network has added to them."""

    @property
    def log_prior(self) -> float:
        """The log prior of whatever is estimated for each utterance. It is 0 at most."""

    def fitted_to(self, string: Words) -> StateScorer:
        """With whatever is estimated for each utterance refined on this string."""

    def rough_scores(self) -> Array:
        """The scores of all states, from the quickest models."""

    def scores(self, words: Words) -> Array:
        """The scores of the silence and then of each of these words, from the best models."""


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

    def compensated_spectrum(self, spectrum: Array) -> Array:
        """The spectrum after whatever this model's environment does to it. The rest is done to the Gaussians."""

    def features(self, spectrum: Array) -> Array:
        """What the Gaussians score, (frames, 39)."""

    def decode(self, spectrum: Array, graph: WordGraph, nbest: int = 0) -> DecodingResult:
        """`nbest` asks for that many strings for each word of the best one, however far behind they are."""

    def with_background(self, recorded: Mixture | None) -> AcousticModel:
        """This model with one more word, the last, which stands for other speech and sounds."""

    def scorer(self, spectrum: Array) -> StateScorer:
        """For searches of the caller's own, in audio that may hold any number of words."""

    def decode_speaker(self, spectra: Sequence[Array], graph: WordGraph) -> list[DecodingResult]:
        """The utterances of one speaker, adapting to them without labels if this kind can."""

    def compensated(self, compensation: str, theta: Parameters | None) -> AcousticModel:
        """This model as it decodes under one of its `compensations`, in the environment θ if there is one."""

    def before_discrimination(self) -> AcousticModel:
        """With its maximum-likelihood means, which have not learnt to force each training take to its label."""

    def neutral_environment(self) -> Parameters:
        """θ with no adaptation data."""

    def to_arrays(self) -> dict[str, Array]: ...

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], word_count: int, cepstra: Cepstra, options: VtsOptions
    ) -> Self: ...
