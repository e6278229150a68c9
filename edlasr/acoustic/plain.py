"""Plain GMM-HMMs, with optional feature-domain VTS: the models stay as they are, and each utterance is compensated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from edlasr.acoustic.background import STAY, background_of
from edlasr.acoustic.protocol import AcousticModel, DecodingResult, StateScorer
from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.compensation.feature_environment import FeatureCompensation, neutral_environment
from edlasr.compensation.options import VtsOptions
from edlasr.features.cepstra import FEATURES, Cepstra
from edlasr.features.frontend import BANDS
from edlasr.gmm.coarse import MERGED, sampled_frames
from edlasr.gmm.mixture import Mixture
from edlasr.gmm.models import WordModels, columns
from edlasr.gmm.scoring import Likelihoods, coefficients, expand
from edlasr.hmm.graph import WordGraph, Words
from edlasr.hmm.search import leaders, merged_scores, search

SPEECH_GAUSSIANS, SPEECH_WIDENING = 64, 1.5  # a sample of the words' Gaussians, widened, stands for any speech
MANY_WORDS = 24  # among this many lone words, a rough first pass saves time
BEAM = 200.0  # of that pass; on dev data, the best word trailed in it by 163 at most


@dataclass(frozen=True, eq=False)
class PlainGmm:
    """An `AcousticModel`. An environment's start is estimated against `clean_speech`, a GMM of log-mel frames."""

    word_models: WordModels
    cepstra: Cepstra
    clean_speech: Mixture | None = None
    theta: Parameters | None = None
    coefficients: Array = field(default_factory=lambda: np.zeros(0), repr=False)  # worked out once, and passed on

    compensations: ClassVar[tuple[str, ...]] = ("none", "feature")
    environment_domain: ClassVar[str] = "feature"
    confidence_scale: ClassVar[float] = 0.85
    adapts_to_speakers: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not len(self.coefficients):
            object.__setattr__(self, "coefficients", coefficients(self.word_models))

    def decode(self, spectrum: Array, graph: WordGraph, nbest: int = 0) -> DecodingResult:
        frames = self._frames(spectrum)
        if graph.is_one_word and len(graph.arcs) >= MANY_WORDS:
            return self._in_two_passes(frames, graph, nbest)
        if graph.lists_few_of(self.word_models.topology.word_count):
            return self._among(graph.strings or (), frames, graph)
        return DecodingResult.of(search(graph, self.word_models.topology, self._scores(frames), max(nbest, 1)))

    def _in_two_passes(self, frames: Array, graph: WordGraph, nbest: int) -> DecodingResult:
        """All words are scored on one frame in three, which stands for the others. The leaders get every frame."""
        rough = search(graph, self.word_models.topology, _Scorer(self, frames).rough_scores())
        last_wanted = leaders(rough.scores, max(nbest, 1), np.inf)[-1]
        places = np.flatnonzero(rough.scores >= rough.scores[last_wanted] - BEAM)
        fine = self._among([rough.strings[place] for place in places.tolist()], frames, graph)
        return replace(fine, strings=rough.strings, scores=merged_scores(rough.scores, places, fine.scores))

    def _among(self, strings: Sequence[Words], frames: Array, graph: WordGraph) -> DecodingResult:
        """Only the words of these strings of the graph are scored."""
        words, listing = graph.select(strings)
        own = self.word_models.subset(words)
        table = columns(self.coefficients, self.word_models.gaussians_of(words))
        found = search(listing, own.topology, Likelihoods.of(own, frames, table).state_scores)
        return DecodingResult.of(replace(found, strings=strings))

    def with_background(self, recorded: Mixture | None) -> AcousticModel:
        speech = Mixture.of_words(self.word_models, SPEECH_GAUSSIANS)
        background = background_of(replace(speech, variances=speech.variances * SPEECH_WIDENING), recorded)
        return PlainGmm(background.appended_to(self.word_models, STAY), self.cepstra, self.clean_speech, self.theta)

    def scorer(self, spectrum: Array) -> StateScorer:
        return _Scorer(self, self._frames(spectrum))

    def compensation(self, spectrum: Array, theta: Parameters) -> FeatureCompensation:
        return FeatureCompensation(spectrum, theta, self.clean_speech, self.cepstra)

    def compensated_spectrum(self, spectrum: Array) -> Array:
        return spectrum if self.theta is None else self.compensation(spectrum, self.theta).spectrum

    def features(self, spectrum: Array) -> Array:
        if self.theta is None:
            return self.cepstra.features(spectrum)
        return self.compensation(spectrum, self.theta).features

    def _frames(self, spectrum: Array) -> Array:
        return expand(self.features(spectrum))

    def _scores(self, frames: Array) -> Array:
        return Likelihoods.of(self.word_models, frames, self.coefficients).state_scores

    def decode_speaker(self, spectra: Sequence[Array], graph: WordGraph) -> list[DecodingResult]:
        return [self.decode(spectrum, graph) for spectrum in spectra]

    def compensated(self, compensation: str, theta: Parameters | None) -> AcousticModel:
        return self.in_environment(None if compensation == "none" else theta or self.neutral_environment())

    def in_environment(self, theta: Parameters | None) -> Self:
        return replace(self, theta=theta)

    def before_discrimination(self) -> AcousticModel:
        return self

    def neutral_environment(self) -> Parameters:
        return neutral_environment(self.word_models)

    def to_arrays(self) -> dict[str, Array]:
        """Files hold `clean_speech` transposed."""
        own = self.clean_speech.to_arrays("clean_speech") if self.clean_speech else {}
        return self.word_models.to_arrays("hmms") | _transposed(own)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], word_count: int, cepstra: Cepstra, options: VtsOptions) -> Self:
        clean_speech = Mixture.from_arrays(_transposed(arrays), "clean_speech", BANDS)
        return cls(WordModels.from_arrays(arrays, "hmms", word_count, FEATURES), cepstra, clean_speech)


@dataclass(frozen=True, eq=False)
class _Scorer:
    """A `StateScorer`. There is one size of model, so a rough score is that of one frame in three."""

    acoustic: PlainGmm
    frames: Array
    added: None = None
    log_prior: float = 0.0

    def fitted_to(self, string: Words) -> Self:
        return self

    def rough_scores(self) -> Array:
        sampled = self.frames[sampled_frames(len(self.frames))]
        scores = Likelihoods.of(self.acoustic.word_models, sampled, self.acoustic.coefficients).state_scores
        return scores.repeat(MERGED, axis=0)[: len(self.frames)]

    def scores(self, words: Words) -> Array:
        return Likelihoods.of(self.acoustic.word_models.subset(words), self.frames).state_scores


def _transposed(arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {name: array.T for name, array in arrays.items()}
