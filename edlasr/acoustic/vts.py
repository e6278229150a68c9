"""GMM-HMMs of clean speech that are fitted to each utterance by model-domain VTS."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from edlasr.acoustic.background import STAY, background_of
from edlasr.acoustic.multipass import MultiPass
from edlasr.acoustic.plain import PlainGmm
from edlasr.acoustic.protocol import AcousticModel, AddedScores, DecodingResult, StateScorer
from edlasr.arrays import Array, posteriors
from edlasr.compensation.environment import Parameters, models_in, neutral_environment
from edlasr.compensation.model_set import ModelSet
from edlasr.compensation.options import VtsOptions
from edlasr.compensation.room import Dereverberation, without_any_room
from edlasr.compensation.speaker import SpeakerStatistics, StateShifts, transform_means
from edlasr.features.cepstra import Cepstra
from edlasr.gmm.mixture import Mixture
from edlasr.gmm.models import WordModels
from edlasr.hmm.graph import WordGraph, word_loop
from edlasr.workers import subsample

SPEAKER_ACOUSTIC_SCALE = 0.1
FULL_PASS_HANDICAP = 8.0  # more, for the background: full models of few takes score strangers lower than fast ones
TRANSFORM_ROUNDS = 2
TRANSFORM_UTTERANCES = 50  # in each round: a transform has few parameters


@dataclass(frozen=True, eq=False)
class VtsGmm:
    """An `AcousticModel`. In an environment θ, `models` have its prior and its map of the Gaussians."""

    models: ModelSet
    cepstra: Cepstra
    options: VtsOptions
    theta: Parameters | None = None

    compensations: ClassVar[tuple[str, ...]] = ("model", "none")
    environment_domain: ClassVar[str] = "model"
    confidence_scale: ClassVar[float] = 1.12
    adapts_to_speakers: ClassVar[bool] = True

    @property
    def word_models(self) -> WordModels:
        return self.models.words

    def compensated_spectrum(self, spectrum: Array) -> Array:
        return without_any_room(spectrum) if self.theta is None else Dereverberation(spectrum, self.theta).clean

    def features(self, spectrum: Array) -> Array:
        return self.cepstra.features(self.compensated_spectrum(spectrum))

    def added_scores(self, spectrum: Array) -> AddedScores | None:
        """What a kind that builds on this one adds to the states' scores."""
        return None

    def passes(self, spectrum: Array, graph: WordGraph, nbest: int = 0) -> MultiPass:
        features = self.features(spectrum)
        added = self.added_scores(spectrum)
        return MultiPass(self.models, features, graph, self.options, self.theta, nbest=nbest, added=added)

    def decode(self, spectrum: Array, graph: WordGraph, nbest: int = 0) -> DecodingResult:
        return self.passes(spectrum, graph, nbest).result()

    def with_background(self, recorded: Mixture | None) -> AcousticModel:
        return replace(self, models=self._models_with_background(recorded))

    def _models_with_background(self, recorded: Mixture | None) -> ModelSet:
        models = self.models
        speech = self.models.speech
        first = speech.silence_size
        background = background_of(
            Mixture(speech.means[:, first:], speech.variances[:, first:], speech.log_weights[first:]), recorded
        )
        fast_match = background.appended_to(models.fast_match, STAY)
        words = Mixture.pooled([background], -FULL_PASS_HANDICAP).appended_to(models.words, STAY)
        return replace(models, fast_match=fast_match, words=words)

    def scorer(self, spectrum: Array) -> StateScorer:
        return self.passes(spectrum, word_loop(self.word_models.topology.word_count, 0.0))

    def decode_speaker(self, spectra: Sequence[Array], graph: WordGraph) -> list[DecodingResult]:
        """Transform all the means, then shift each state, and decode again."""
        if len(spectra) == 1:
            return [self.decode(spectra[0], graph)]
        models = self.models
        heard = [(self.features(one), self.added_scores(one)) for one in spectra]
        for turn in range(TRANSFORM_ROUNDS):
            sample = subsample(heard, TRANSFORM_UTTERANCES, turn)
            passes_of_sample = (MultiPass(models, one, graph, self.options, added=added) for one, added in sample)
            models = transform_means(models, list(map(speaker_statistics, passes_of_sample)))
        distortions, statistics = [], []
        for one, added in heard:
            passes = MultiPass(models, one, graph, self.options, added=added)
            distortions.append(passes.distortion)
            statistics.append(speaker_statistics(passes))
        return [
            MultiPass(own, one, graph, self.options, self.theta, distortion, added=added).result()
            for own, (one, added), distortion in zip(
                StateShifts(models, statistics).leave_one_out(), heard, distortions, strict=True
            )
        ]

    def compensated(self, compensation: str, theta: Parameters | None) -> AcousticModel:
        return PlainGmm(self.models.words, self.cepstra) if compensation == "none" else self.in_environment(theta)

    def in_environment(self, theta: Parameters | None) -> Self:
        return self if theta is None else replace(self, models=models_in(self.models, theta), theta=theta)

    def before_discrimination(self) -> AcousticModel:
        words = replace(self.word_models, means=self.word_models.means - self.models.drift)
        return replace(
            self, models=replace(self.models, words=words), options=replace(self.options, shortlist_beam=1e9)
        )

    def neutral_environment(self) -> Parameters:
        return neutral_environment(self.models)

    def to_arrays(self) -> dict[str, Array]:
        return self.models.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], word_count: int, cepstra: Cepstra, options: VtsOptions) -> Self:
        return cls(ModelSet.from_arrays(arrays, word_count), cepstra, options)


def speaker_statistics(passes: MultiPass) -> SpeakerStatistics:
    """Over the strings of the full pass, weighted by their posteriors."""
    words, full = passes.full
    weights = posteriors(full.found.scores, SPEAKER_ACOUSTIC_SCALE)
    return SpeakerStatistics.of(passes.models, words, full, weights, passes.estimator)
