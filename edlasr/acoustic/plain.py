"""Plain GMM-HMMs, with optional feature-domain VTS: the models stay as they are, and each utterance is compensated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from edlasr.acoustic.background import STAY, background_of
from edlasr.acoustic.protocol import AcousticModel, DecodingResult, FrameScores
from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.compensation.feature_vts import CleanSpeech, FeatureCompensation, NoisySpectrum, neutral_environment
from edlasr.compensation.options import VtsOptions
from edlasr.features.cepstra import FEATURES, Cepstra
from edlasr.gmm.mixture import Mixture
from edlasr.gmm.models import WordModels
from edlasr.gmm.scoring import Likelihoods, coefficients, expand
from edlasr.hmm.graph import WordGraph
from edlasr.hmm.search import search

SPEECH_GAUSSIANS, SPEECH_WIDENING = 64, 1.5  # a sample of the words' Gaussians, widened, stands for any speech


@dataclass(frozen=True, eq=False)
class PlainGmm:
    """An `AcousticModel`. `clean_speech` is what an environment's maximum-likelihood start is estimated against."""

    word_models: WordModels
    cepstra: Cepstra
    clean_speech: CleanSpeech | None = None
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
        return DecodingResult.of(search(graph, self.word_models.topology, self._scores(spectrum), max(nbest, 1)))

    def with_background(self, recorded: Mixture | None) -> AcousticModel:
        speech = Mixture.of_words(self.word_models, SPEECH_GAUSSIANS)
        background = background_of(replace(speech, variances=speech.variances * SPEECH_WIDENING), recorded)
        return PlainGmm(background.appended_to(self.word_models, STAY), self.cepstra, self.clean_speech, self.theta)

    def decode_with_scores(self, spectrum: Array, graph: WordGraph, nbest: int) -> tuple[DecodingResult, FrameScores]:
        scores = self._scores(spectrum)
        found = search(graph, self.word_models.topology, scores, nbest)
        states = found.path(0).states
        return DecodingResult.of(found), FrameScores.of(states, scores[np.arange(len(states)), states], scores)

    def _scores(self, spectrum: Array) -> Array:
        if self.theta is not None:
            spectrum = FeatureCompensation(NoisySpectrum(spectrum), self.theta).clean
        return Likelihoods.of(self.word_models, expand(self.cepstra.features(spectrum)), self.coefficients).state_scores

    def decode_speaker(self, spectra: Sequence[Array], graph: WordGraph) -> list[DecodingResult]:
        return [self.decode(spectrum, graph) for spectrum in spectra]

    def compensated(self, compensation: str, theta: Parameters | None) -> AcousticModel:
        return self.in_environment(None if compensation == "none" else theta or neutral_environment())

    def in_environment(self, theta: Parameters | None) -> Self:
        return replace(self, theta=theta)

    def before_discrimination(self) -> AcousticModel:
        return self

    def neutral_environment(self) -> Parameters:
        return neutral_environment()

    def to_arrays(self) -> dict[str, Array]:
        return self.word_models.to_arrays("hmms") | (self.clean_speech.to_arrays() if self.clean_speech else {})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], word_count: int, cepstra: Cepstra, options: VtsOptions) -> Self:
        return cls(
            WordModels.from_arrays(arrays, "hmms", word_count, FEATURES), cepstra, CleanSpeech.from_arrays(arrays)
        )
