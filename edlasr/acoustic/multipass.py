"""Multi-pass decoding of one utterance with model-domain VTS: ever finer models of ever fewer strings.

1. The distortion is estimated on a model of any speech, which needs no guess at the words.
2. The fast-match models search the whole graph. Among many lone words, coarser ones first pick those to search.
3. The full models search the part of it that the best strings use.
4. Close finalists for a lone word are each scored under the distortion that suits them best, so that none is favoured.
   Strings differ too little for that, and share one further step of estimation before the third pass instead.
"""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edlasr.acoustic.protocol import AddedScores, DecodingResult
from edlasr.arrays import Array, as_float32
from edlasr.compensation.distortion import DistortionEstimator
from edlasr.compensation.environment import Parameters, with_offsets
from edlasr.compensation.model_set import ModelSet
from edlasr.compensation.model_vts import Distortion
from edlasr.compensation.options import VtsOptions
from edlasr.compensation.passes import Pass, compensate_and_search, noisy_scores
from edlasr.gmm.coarse import MERGED, first_states, sampled_frames
from edlasr.gmm.models import WordModels
from edlasr.gmm.scoring import expand
from edlasr.hmm.graph import WordGraph, Words, list_of, one_word_of, renumbered, vocabulary_of, word_loop
from edlasr.hmm.search import Search, leaders, merged_scores, search

FITTING_STEPS = 2
# Among this many words, the coarse models keep this factor times the root of their number. With fewer they save no
# time. Chosen on the Arabic dev speakers, and on 208 and 2,000 synthetic words.
MANY_WORDS, KEPT_FACTOR = 64, 2.6
SPEECH_PENALTY = 30.0  # for each burst of speech, where an utterance may hold several


@dataclass(frozen=True, eq=False)
class Finalist:
    """One string's models, graph and any `added` scores; the distortion that suits it, and its log prior."""

    models: WordModels
    graph: WordGraph
    distortion: Distortion
    log_prior: float
    added: Array | None

    def search(self, frames: Array, theta: Parameters | None) -> Pass:
        distortion = self.distortion if theta is None else with_offsets(self.distortion, theta)
        return compensate_and_search(self.models, frames, distortion, self.graph, added=self.added)


class MultiPass:
    """A pass is made only when it is needed, so a clear case stops at the fast match.

    θ holds an environment's offsets to the last estimate of the distortion.
    A `distortion` that is known already takes the place of the first step. `nbest` is as for `decode`.
    """

    def __init__(
        self,
        models: ModelSet,
        features: Array,
        graph: WordGraph,
        options: VtsOptions,
        theta: Parameters | None = None,
        distortion: Distortion | None = None,
        nbest: int = 0,
        added: AddedScores | None = None,
    ) -> None:
        self.theta, self.nbest, self.added = theta, nbest, added
        self.models = models
        self.graph = graph
        self.options = options
        self.frames = expand(features)
        self.estimator = DistortionEstimator.of(features, models.prior, options, graph.is_one_word)
        self.distortion = distortion or self._estimate_on_any_speech()

    def _estimate_on_any_speech(self) -> Distortion:
        graph = one_word_of(1) if self.graph.is_one_word else word_loop(1, SPEECH_PENALTY)
        distortion = self.estimator.start
        for _ in range(self.options.speech_passes):
            distortion = compensate_and_search(self.models.speech, self.frames, distortion, graph).refined(
                self.estimator
            )
        return distortion

    @property
    def log_prior(self) -> float:
        return self.estimator.log_prior(self.distortion)

    def rough_scores(self) -> Array:
        """With `scores`, this makes a `StateScorer`."""
        scores = noisy_scores(self.models.fast_match, self.frames, self.distortion)
        return scores if self.added is None else scores + self.added.of_states(slice(None))

    def scores(self, words: Words) -> Array:
        scores = noisy_scores(self.models.words.subset(words), self.frames, self.distortion)
        return scores if self.added is None else scores + self._added_for(words)

    @cached_property
    def fast_match(self) -> Search:
        """Among many lone words, it has only those that the coarse models keep."""
        pruning = max(self.options.shortlist, self.nbest), np.inf if self.nbest else self.options.shortlist_beam
        topology = self.models.fast_match.topology
        strings = self.graph.strings or ()
        if self._has_many_words:
            strings = tuple(strings[place] for place in self._survivors.tolist())
        elif not self.graph.lists_few_of(topology.word_count):
            return search(self.graph, topology, self.rough_scores(), *pruning)
        words, graph = self.graph.select(strings)
        models = self.models.fast_match.subset(words)
        done = compensate_and_search(models, self.frames, self.distortion, graph, added=self._added_for(words))
        return replace(done.found, strings=strings)

    @property
    def _has_many_words(self) -> bool:
        return self.graph.is_one_word and len(self.graph.arcs) >= MANY_WORDS

    def sampled_scores(self, coarse: WordModels) -> Array:
        """The state scores of coarse models, on the frames that those are for."""
        return noisy_scores(coarse, self.frames[sampled_frames(len(self.frames))], self.distortion)

    @cached_property
    def _coarse_scores(self) -> Array:
        """The coarse score of each word of the graph, on the scale of all the frames."""
        models = self.models.coarse
        scores = self.sampled_scores(models)
        if self.added is not None:
            topology = self.models.fast_match.topology
            runs = np.append(first_states(topology), len(topology.stay))
            scores += self.added.of_states((runs[:-1] + runs[1:]) // 2)[sampled_frames(len(self.frames))]
        return MERGED * search(self.graph, models.topology, scores).scores

    @cached_property
    def _survivors(self) -> Array:
        """The places in the graph of the words that the coarse models keep."""
        scores = self._coarse_scores
        count = max(round(KEPT_FACTOR * len(scores) ** 0.5), 2 * self.nbest, self.options.shortlist)
        return leaders(scores, count, np.inf)

    def fitted_to(self, string: Words) -> MultiPass:
        fitted = copy(self)
        for _ in range(FITTING_STEPS):
            fitted.distortion = fitted._refined_on(string)
        fitted.distortion = self._in_environment(fitted.distortion)
        return fitted

    def _refined_on(self, string: Words) -> Distortion:
        """One step on the fast match's path for the string."""
        words = vocabulary_of([string])
        models = self.models.fast_match.subset(words)
        graph = list_of(renumbered([string], words))
        done = compensate_and_search(models, self.frames, self.distortion, graph, added=self._added_for(words))
        return done.refined(self.estimator)

    def _in_environment(self, distortion: Distortion) -> Distortion:
        return distortion if self.theta is None else with_offsets(distortion, self.theta)

    def _added_for(self, words: Words) -> Array | None:
        if self.added is None:
            return None
        return self.added.of_states(self.models.words.topology.states_of_subset(words))

    def full_pass(self, words: Words, graph: WordGraph, distortion: Distortion, nbest: int = 1) -> Pass:
        """A pass of the full models of these words, which the graph numbers by place."""
        models = self.models.words.subset(words)
        beam = self.options.shortlist_beam
        return compensate_and_search(models, self.frames, distortion, graph, nbest, beam, self._added_for(words))

    @cached_property
    def shortlist(self) -> list[Words]:
        found, options = self.fast_match, self.options
        count = options.shortlist * max(len(found.strings[int(found.scores.argmax())]), 1)
        return [found.strings[index] for index in leaders(found.scores, count, options.shortlist_beam)]

    @property
    def _is_lone_word(self) -> bool:
        return len(self.shortlist[0]) <= 1

    @cached_property
    def full(self) -> tuple[Words, Pass]:
        """The words of the shortlist, and a pass of their full models, whose strings number the words by place."""
        words, graph = self.graph.narrowed(self.shortlist)
        distortion = (
            self.distortion if self._is_lone_word else self._in_environment(self._refined_on(self.shortlist[0]))
        )
        return words, self.full_pass(words, graph, distortion, self.options.finalists)

    def finalist(self, words: Words, done: Pass, index: int) -> Finalist:
        """One string of a `full_pass` of these words."""
        distortion = done.refined(self.estimator, index)
        places, graph = done.found.graph.select([done.found.strings[index]])
        added = self._added_for(tuple(words[place] for place in places))
        return Finalist(
            done.compensated.clean.subset(places), graph, distortion, self.estimator.log_prior(distortion), added
        )

    @property
    def states(self) -> Array:
        """The state of each frame, on the best path."""
        words, full = self.full
        return self.models.words.topology.states_of_subset(words)[full.found.path(self.final_scores.argmax()).states]

    @cached_property
    def final_scores(self) -> Array:
        """The scores of the full pass's strings, after any finalists are scored again."""
        words, full = self.full
        places = leaders(full.found.scores, self.options.finalists, self.options.finalist_beam)
        if len(places) == 1 or not self._is_lone_word:
            return full.found.scores
        finalists = [self.finalist(words, full, place) for place in places]
        own = [one.search(self.frames, self.theta).found.scores[0] + one.log_prior for one in finalists]
        return merged_scores(full.found.scores, places, as_float32(own))

    def result(self) -> DecodingResult:
        result = DecodingResult.of(self.fast_match) if len(self.shortlist) == 1 else self.rescored()
        if not self._has_many_words:
            return result
        assert self.graph.strings is not None
        scores = merged_scores(self._coarse_scores, self._survivors, result.scores)
        return replace(result, strings=self.graph.strings, scores=scores)

    def rescored(self) -> DecodingResult:
        first = self.fast_match
        (words, full) = self.full
        scores = self.final_scores
        rescored = [tuple(words[word] for word in string) for string in full.found.strings]
        index = {string: place for place, string in enumerate(first.strings)}
        places = np.array([index.setdefault(string, len(index)) for string in rescored])
        rough = np.append(first.scores, np.full(len(index) - len(first.scores), first.scores.max()))
        best = scores.argmax()
        gain = float(rough[places[best]]) - first.silence_score
        return DecodingResult(
            list(index), merged_scores(rough, places, scores), rescored[best], full.found.path(best).spans, gain
        )
