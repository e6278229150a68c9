"""One search of a stretch: where its words lie, which words they may be, and whether they are words at all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edlasr.acoustic.protocol import StateScorer
from edlasr.arrays import Array, sigmoid
from edlasr.audio.silence import Gaps, has_noise_floor
from edlasr.corpus.utterance import MIN_CLIP_SECONDS
from edlasr.features.bangs import find_bangs
from edlasr.features.frontend import FRAMES_PER_SECOND
from edlasr.features.levels import limited, prominence, without_tails
from edlasr.hmm.graph import Words, one_word_of, word_loop
from edlasr.hmm.search import NO_PATH, Search, leaders, merged_scores, search, stretch
from edlasr.hmm.topology import SILENCE
from edlasr.listening.endpoints import Stretch
from edlasr.listening.graph import FLUENT, LONE_WORDS, listening_graph
from edlasr.listening.verification import Evidence, Measures, Verifier
from edlasr.recognition.confidence import posteriors_of
from edlasr.recognition.decoding import Decoder

RIVALS = 5  # of each word, which the full models score
SEARCH_NBEST, SEARCH_BEAM = 3, 70.0
FINALIST_BEAM, HOPELESS_LOG_ODDS = 100.0, -6.0
MARGIN_FRAMES = 25  # of the silence around a word, which its rivals may take
TIGHT_SECONDS, PAUSE_SECONDS, PAUSE_DB = 0.5, 0.1, -55.0


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """`log_odds` are that a word of the model was said here, and `posteriors` are of which one, best first.

    `searched` is the word that the search put here, in the light of its neighbours and the grammar. `voice_gain`
    adds to the odds, for its being the user's voice. That says nothing of whether it is a word or a hesitation.
    """

    start: float
    end: float
    posteriors: dict[int, float]
    measures: Measures
    log_odds: float
    searched: int | None = None
    voice_gain: float = 0.0

    @property
    def word(self) -> int:
        return next(iter(self.posteriors))

    @property
    def confidence(self) -> float:
        return sigmoid(self.log_odds + self.voice_gain) * self.posteriors[self.word]


class Hearer:
    """Each hypothesis has at least `rivals` candidates, where the model has them. They need not be in the grammar."""

    def __init__(self, decoder: Decoder, verifier: Verifier, wake: int | None = None, rivals: int = RIVALS) -> None:
        self.model = decoder.model
        self.acoustic = decoder.with_background
        self.verifier = verifier
        self.topology = self.acoustic.word_models.topology
        self.background = len(self.model.words)
        self.rivals = max(rivals, RIVALS)
        language = word_loop(self.background, self.model.word_cost) if decoder.graph.is_one_word else decoder.graph
        self.graph = listening_graph(language, self.background, wake, FLUENT if self.model.bigram else LONE_WORDS)
        self.has_bigram = self.model.bigram is not None and decoder.grammar is None

    def hear(self, heard: Stretch) -> list[Hypothesis]:
        front_end = self.model.front_end
        bangs = find_bangs(heard.samples, front_end.rate)
        samples = bangs.close(heard.samples)
        seconds = len(samples) / front_end.rate
        if seconds < MIN_CLIP_SECONDS or not np.ptp(samples):
            return []
        pause = PAUSE_SECONDS if _is_tight(samples, front_end.rate) else 0.0
        own, gaps = front_end.spectrum_of_sound(
            _with_pauses(samples, front_end.rate) if pause else samples, front_end.rate
        )

        hypotheses = []
        for hypothesis in self.hear_spectrum(own, heard.lead, heard.recent_talk):
            times = gaps.restore(hypothesis.start, hypothesis.end)
            start, end = bangs.restore(*(min(max(float(time) - pause, 0), seconds) for time in times))
            if start < end:
                hypotheses.append(replace(hypothesis, start=heard.start + start, end=heard.start + end))
        return hypotheses

    def hear_spectrum(self, heard: Array, lead: float = np.inf, recent_talk: float = 0.0) -> Iterator[Hypothesis]:
        """With times from its first frame. `lead` and `recent_talk` are as a `Stretch` has them.

        The graph cuts the frames into places. In each, also where it put the background, all words then compete.
        """
        spectrum = stretch(limited(heard), self.topology.ample_frames())
        seconds_per_frame = len(heard) / len(spectrum) / FRAMES_PER_SECOND
        rise = prominence(spectrum)
        scorer = self.acoustic.scorer(spectrum)
        rough = scorer.rough_scores()
        first = search(self.graph, self.topology, rough, SEARCH_NBEST, SEARCH_BEAM)
        rivals = [self._leading_words(rough[frames]) for frames in _places(first)]
        words, graph = self.graph.narrowed([(self.background,), *first.strings, *rivals])
        fitted = scorer.fitted_to(self._with_a_word(first, rivals, int(rise.argmax())))
        scores = fitted.scores(words)
        topology = self.topology.subset(words)
        found = search(graph, topology, scores)
        states = self.topology.states_of_subset(words)
        string = tuple(words[place] for place in found.strings[0])

        every_word = one_word_of(len(words))
        places = _places(found)
        contests = [search(every_word, topology, scores[frames]) for frames in places]
        free_path = np.full(len(spectrum), SILENCE)  # each place as its best word or the background, grammar aside
        for frames, contest in zip(places, contests, strict=True):
            if contest.scores.max() > NO_PATH:
                free_path[frames] = states[contest.path(contest.scores.argmax()).states]
        all_scores = fitted.rough_scores()
        all_scores[:, -1] = rough[:, -1]  # the background keeps the fit that no word had a say in
        evidence = Evidence(
            self.model, spectrum, rise, lead, recent_talk, all_scores, scorer.added, free_path, fitted.log_prior
        )

        for place, (frames, contest) in enumerate(zip(places, contests, strict=True)):
            fitting = 1 + np.flatnonzero(contest.scores[1:] > NO_PATH)  # the first word is the background
            if not len(fitting):
                continue
            totals = contest.scores[fitting] + [self._prior(string, place, words[one]) for one in fitting]
            gain = contest.scores[fitting].max() - contest.silence_score

            path = contest.path(fitting[totals.argmax()])
            span = path.spans[0] + frames.start
            own_states = path.states[slice(*path.spans[0])]
            own_frames = np.arange(*span)
            measures = evidence.measure(own_frames, states[own_states], scores[own_frames, own_states], totals)
            log_odds = self.verifier.log_odds(measures) + self.model.verifier_bias
            candidates = [words[one] for one in fitting]
            if len(places) == 1 and log_odds > HOPELESS_LOG_ODDS:
                totals = self._with_finalists(scorer, candidates, totals)
            start, end = (without_tails(rise, span[None])[0] * seconds_per_frame).tolist()
            searched = string[place] if len(string) > 1 else None
            yield Hypothesis(start, end, self._posteriors(candidates, totals, gain), measures, log_odds, searched)

    def _posteriors(self, words: Sequence[int], scores: Array, gain: float) -> dict[int, float]:
        shares = posteriors_of(self.acoustic, scores, gain)
        return {words[place]: float(shares[place]) for place in np.argsort(-shares, kind="stable")}

    def _with_finalists(self, scorer: StateScorer, words: Sequence[int], scores: Array) -> Array:
        """As in decoding, close rivals for a lone word are each scored under their own fit."""
        options = self.model.settings.vts
        places = leaders(scores, options.finalists, FINALIST_BEAM)
        if len(places) == 1:
            return scores
        finalists = [(words[place],) for place in places]
        own = [
            search(one_word_of(1), self.topology.subset(word), scorer.fitted_to(word).scores(word)).scores[0]
            for word in finalists
        ]
        return merged_scores(scores, places, np.array(own))

    def _leading_words(self, scores: Array) -> Words:
        contest = search(one_word_of(self.background + 1), self.topology, scores)
        return tuple(leaders(contest.scores[:-1], self.rivals, np.inf).tolist())

    def _with_a_word(self, found: Search, rivals: Sequence[Words], peak: int) -> Words:
        """The best string, with a word in place of any background at the peak: a voice is fitted on words."""
        string = list(found.strings[0]) or [self.background]
        frames = _places(found)
        for place, own in enumerate(frames):
            fits = self.topology.min_frames(rivals[place][:1]) <= own.stop - own.start
            if string[place] == self.background and own.start <= peak < own.stop and fits:
                string[place] = rivals[place][0]
        return tuple(string) if self.topology.min_frames(string) <= found.frames else found.strings[0]

    def _prior(self, string: Words, place: int, word: int) -> float:
        """A bigram weighs in on which word it was. A grammar does not, so that a word outside it can win."""
        if not self.has_bigram:
            return 0.0
        others = (*string[max(place - 1, 0) : place], word, *string[place + 1 : place + 2])
        return self.model.graph.weight_of(tuple(one for one in others if one != self.background))


def _places(found: Search) -> list[slice]:
    """The frames of each word of the best string, with some of the silence beside it. With no word, all are one."""
    spans = found.path(0).spans
    if not len(spans):
        return [slice(0, found.frames)]
    starts = np.maximum(spans[:, 0] - MARGIN_FRAMES, np.append(0, spans[:-1, 1]))
    ends = np.minimum(spans[:, 1] + MARGIN_FRAMES, np.append(spans[1:, 0], found.frames))
    return list(map(slice, starts.tolist(), ends.tolist(), strict=True))


def _is_tight(samples: Array, rate: int) -> bool:
    """Speech that is cut tight, or lies between digital silences, would itself be taken for the noise."""
    gaps = Gaps.find(samples, rate)
    return len(samples) < TIGHT_SECONDS * rate or (bool(gaps) and not has_noise_floor(gaps.close(samples), rate))


def _with_pauses(samples: Array, rate: int) -> Array:
    """With a pause on each side, and faint noise throughout, which also fills any digital silence."""
    padded = np.pad(samples - samples.mean(), round(PAUSE_SECONDS * rate))
    noise = np.random.default_rng(0).standard_normal(len(padded), np.float32)
    return padded + noise * np.float32(np.ptp(samples) / 2 * 10 ** (PAUSE_DB / 20))
