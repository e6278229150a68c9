"""Placing the words of a transcript that may not be exact, in a part of a recording that one search can hold.

A free loop of words and the background first finds the best that any of them can do in each frame. The transcript's
graph then has a filler at every node, which scores a little under that, and a way to skip each word.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edlasr.acoustic.protocol import AcousticModel
from edlasr.arrays import Array
from edlasr.features.frontend import ENERGY
from edlasr.features.levels import DB, prominence, without_tails
from edlasr.gmm.models import columns
from edlasr.hmm.graph import WordGraph, Words, one_word_of, renumbered, vocabulary_of, word_loop
from edlasr.hmm.search import search, stretch
from edlasr.hmm.topology import SILENCE

# In log-likelihood. All were chosen on word lists of the Arabic and English dev speakers, and of FSDD.
BACKGROUND_BONUS = 9.0  # per frame: it gives back half of the handicap that listening needs
FREE_WORD_PENALTY = 60.0
FILLER_HANDICAP = 1.0  # per frame
FILLER_SHARE = 0.3  # of the free loop's lead over no word, which the filler also gives up: words go to clear speech
FILLER_PENALTY = 70.0  # for each burst
SKIP_PENALTY = 800.0
MAX_MISFIT = 3.0  # per frame: a word that trails the free loop by more is decoded again, alone
MIN_GAIN = 20.0  # a word that leads the silence by less was not said

# Some states of a word fit the noise better than the silence does, and would draw the word out across a pause.
# So in a run of frames that do not rise over the noise, the silence leads every state by a bonus.
QUIET_FRAMES, QUIET_DB, QUIET_BONUS = 15, 2.5, 10.0
NO_SPEECH = -1e4  # added to every state but the silence, in a frame that must be a pause

PIECE_FRAMES = 200  # the least audio that gets its own estimate of the noise and the voice

# Sound outside the words is named if it has this many frames near the level of the words and well over the noise.
LOUD_FRAMES, LOUD_RANGE_DB, LOUD_RISE_DB = 10, 20.0, 10.0


@dataclass(frozen=True, eq=False)
class Placement:
    """`spans` is (words, 2), each word's first and end frames, which are equal for a word that was skipped.

    `said` is false for each word that was probably not said. `left_out` is (bursts, 2): the speech that no word has.
    """

    spans: Array
    said: Array
    left_out: Array


class Heard(NamedTuple):
    """Recognised `words`, and their `spans` in order."""

    words: Array
    spans: Array

    def among(self, frames: Array) -> Heard:
        """The words that reach into these sorted frames, with their spans as places in that array."""
        first = self.spans[:, 1].searchsorted(frames[0], "right")
        end = self.spans[:, 0].searchsorted(frames[-1], "right")
        return Heard(self.words[first:end], frames.searchsorted(self.spans[first:end]))


class Placer:
    """For one `spectrum`, and a model whose last word is the background. No word may span one of the `pauses`."""

    def __init__(self, acoustic: AcousticModel, spectrum: Array, pauses: Array) -> None:
        self.spectrum = spectrum
        self.pauses = pauses
        self.acoustic = acoustic
        self.topology = acoustic.word_models.topology
        self.background = self.topology.word_count - 1
        self.rise = prominence(spectrum)
        box = np.ones(QUIET_FRAMES)
        ends_a_run = np.convolve(self.rise < QUIET_DB, box)[: len(spectrum)] == QUIET_FRAMES
        self.is_quiet = np.convolve(ends_a_run, box)[QUIET_FRAMES - 1 :] > 0

    def recognise(self) -> Heard:
        """What a rough search hears, whatever the transcript. Some of its words may be the background."""
        graph = word_loop(self.topology.word_count, FREE_WORD_PENALTY)
        found = search(graph, self.topology, self._with_pauses(self.acoustic.scorer(self.spectrum).rough_scores()))
        return Heard(np.array(found.strings[0], int), found.path(0).spans)

    def place(self, transcript: Words, heard: Heard) -> Placement:
        """The transcript's words compete with those that were `heard` here."""
        rivals = tuple(heard.words[heard.words != self.background].tolist())
        words = (*vocabulary_of([transcript, rivals]), self.background)
        topology = self.topology.subset(words)
        free_scores = np.concatenate([self.acoustic.scorer(piece).scores(words) for piece in self._pieces()])
        free_scores[:, -1] += BACKGROUND_BONUS
        free = search(word_loop(len(words), FREE_WORD_PENALTY), topology, self._with_pauses(free_scores))
        best = _along(free_scores, free.path(0).states)

        # This search numbers the words by their place in the transcript. The filler follows, in the background's state.
        (in_order,) = renumbered([(*transcript, self.background)], words)
        scores = columns(free_scores, topology.states_of_subset(in_order))
        no_word = np.minimum(np.maximum(scores[:, SILENCE], scores[:, -1]), best)
        scores[:, -1] = best - FILLER_HANDICAP - FILLER_SHARE * (best - no_word)
        found = search(_transcript_graph(len(transcript)), topology.subset(in_order), scores)
        path = found.path(0)
        places = np.array(found.strings[0], int)
        is_word = places < len(transcript)

        spans = np.zeros((len(transcript), 2), int)
        spans[places[is_word]] = path.spans[is_word]
        skipped = spans[:, 1] == 0
        spans[skipped] = np.maximum.accumulate(spans[:, 1])[skipped, None]

        own = _along(scores, path.states)
        fits = _sums(best - own, spans) < MAX_MISFIT * (spans[:, 1] - spans[:, 0])
        is_audible = _sums(own - scores[:, SILENCE], spans) > MIN_GAIN
        said = fits & is_audible
        trimmed = without_tails(self.rise, spans)
        for place in np.flatnonzero(is_audible & ~fits):
            said[place] = self._word_alone(*trimmed[place]) == transcript[place]
        left_out = self._left_out(free.path(0).states != SILENCE, spans)
        return Placement(trimmed, said, left_out)

    def _word_alone(self, start: int, end: int) -> int:
        """What the recogniser makes of these frames as a take of their own, at their own level."""
        take = self.spectrum[max(start - QUIET_FRAMES, 0) : end + QUIET_FRAMES]
        take = stretch(take - take[:, ENERGY].max(), self.topology.ample_frames())
        return self.acoustic.decode(take, one_word_of(self.background)).words[0]

    def as_heard(self, heard: Heard) -> Placement:
        """The placement of a transcript that is just what was heard."""
        return Placement(without_tails(self.rise, heard.spans), np.ones(len(heard.words), bool), heard.spans[:0])

    def _pieces(self) -> list[Array]:
        """The spectrum, cut in the middle of its pauses, so that one talker does not decide how the next is heard."""
        cuts = [0]
        for middle in _runs(self.is_quiet).sum(axis=1) // 2:
            if cuts[-1] + PIECE_FRAMES <= middle <= len(self.spectrum) - PIECE_FRAMES:
                cuts.append(middle)
        return np.split(self.spectrum, cuts[1:])

    def _with_pauses(self, scores: Array) -> Array:
        """It changes the scores in place."""
        scores[self.is_quiet, SILENCE] = scores.max(axis=1)[self.is_quiet] + QUIET_BONUS
        scores[self.pauses, SILENCE + 1 :] += NO_SPEECH
        return scores

    def _left_out(self, is_sound: Array, spans: Array) -> Array:
        """The runs of sound outside the words' spans that are loud enough to name."""
        outside = is_sound.copy()
        for start, end in spans:
            outside[start:end] = False
        runs = _runs(outside)
        is_loud = (DB * self.spectrum[:, ENERGY] > -LOUD_RANGE_DB) & (self.rise > LOUD_RISE_DB)
        return runs[_sums(is_loud, runs) >= LOUD_FRAMES]


@lru_cache(maxsize=256)
def _transcript_graph(count: int) -> WordGraph:
    """Word k leads from node k to node k + 1, and so does its skip. Word `count`, the filler, loops at every node."""
    words = [(place, place + 1, place, 0.0) for place in range(count)]
    skips = [(place, place + 1, -SKIP_PENALTY) for place in range(count)]
    fillers = [(node, node, count, -FILLER_PENALTY) for node in range(count + 1)]
    return WordGraph.build(count + 1, words + fillers, skips, {count: 0.0})


def _runs(flags: Array) -> Array:
    """The first and end places of each run of true values, (runs, 2)."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _along(scores: Array, states: Array) -> Array:
    return scores[np.arange(len(states)), states]


def _sums(values: Array, spans: Array) -> Array:
    totals = np.concatenate([[0], np.cumsum(values, dtype=float)])
    return totals[spans[:, 1]] - totals[spans[:, 0]]
