"""Closed-set decoding: the best string of a graph for each utterance."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from edlasr.acoustic.protocol import AcousticModel, DecodingResult
from edlasr.arrays import Array
from edlasr.audio.silence import quiet_frames
from edlasr.compensation.environment import Parameters
from edlasr.compensation.room import decay_rate
from edlasr.corpus.utterance import MAX_CLIP_SECONDS
from edlasr.errors import UserError, blame, require_choice
from edlasr.features.frontend import ENERGY, FRAMES_PER_SECOND
from edlasr.files import PathLike
from edlasr.hmm.grammar import Grammar
from edlasr.hmm.graph import WordGraph, Words, list_of, renumbered, vocabulary_of, word_loop
from edlasr.hmm.search import frames_needed, search, stretch
from edlasr.recognition.clips import CHUNK_SIZE, Source, to_clips
from edlasr.recognition.model import Model
from edlasr.training.settings import COMPENSATIONS
from edlasr.workers import Workers, batched

MAX_SPEAKER_UTTERANCES = 300  # a speaker with more is adapted to in parts, so memory stays flat
IDS_SHOWN = 5

# An utterance holds more speech than its graph allows if enough new sound lies outside its words or is spread over them
# too widely, and if a free loop of words then finds more of them. A room's tail is no new sound.
# Levels are log energies.
LOUD_RANGE, LOUD_OVER_NOISE, MIN_NEW_FRAMES, LONGEST_T60 = 3.5, 2.3, 6, 1.5
MAX_STRETCH, SPARE_FRAMES = 1.0, 10
LOOP_PENALTY = 250.0

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Decoder:
    """A model with its compensation settled in `acoustic`, and a `graph`: the model's own, or a `grammar`'s."""

    model: Model
    acoustic: AcousticModel
    graph: WordGraph
    grammar: Grammar | None = None

    @classmethod
    def of(cls, model: Model, compensation: str | None = None, theta: Parameters | None = None) -> Decoder:
        """By default the model chooses the compensation. θ is an environment in that domain."""
        require_choice("compensation", compensation, (None, *COMPENSATIONS))
        compensation = compensation or model.acoustic.compensations[0]
        model.require_compensation(compensation)
        return cls(model, model.acoustic.compensated(compensation, theta), model.graph)

    def with_grammar(self, text: str) -> Decoder:
        """`text` is JSGF."""
        from edlasr.hmm.jsgf import compile_grammar

        model = self.model
        grammar = compile_grammar(text, model.words, model.settings.lm_weight, model.word_cost)
        decoder = replace(self, graph=grammar.graph, grammar=grammar)
        seconds = decoder._frames_needed / FRAMES_PER_SECOND
        if seconds > MAX_CLIP_SECONDS:
            raise UserError(
                f"the grammar's shortest sentence takes at least {math.ceil(seconds):,} s to say, and an utterance may "
                f"last {MAX_CLIP_SECONDS} s; put `|` between alternatives, or use `align` for a long transcript"
            )
        return decoder

    def with_grammar_file(self, path: PathLike) -> Decoder:
        from edlasr.hmm.jsgf import read_grammar

        text = read_grammar(path)
        with blame(path):
            return self.with_grammar(text)

    @cached_property
    def with_background(self) -> AcousticModel:
        return self.acoustic.with_background(self.model.background)

    def decode(self, spectrum: Array, nbest: int = 0) -> DecodingResult:
        """An utterance with too few frames for the graph is slowed down."""
        result = self.acoustic.decode(stretch(spectrum, self._frames_needed), self.graph, nbest)
        return self._in_own_frames(result, spectrum)

    def decode_speaker(self, spectra: Sequence[Array]) -> list[DecodingResult]:
        results = self.acoustic.decode_speaker([stretch(one, self._frames_needed) for one in spectra], self.graph)
        return list(map(self._in_own_frames, results, spectra, strict=True))

    def force(self, spectrum: Array, words: Words) -> tuple[Array, Array]:
        """The forced alignment: each frame's place in `words` and its state within that word, or -1 in silence."""
        if len(spectrum) < self.model.topology.min_frames(words):
            raise UserError(f"its {len(spectrum)} frames are fewer than the states of the words")
        vocabulary = vocabulary_of([words])
        topology = self.model.topology.subset(vocabulary)
        graph = list_of(renumbered([words], vocabulary))
        path = search(graph, topology, self.acoustic.scorer(spectrum).scores(vocabulary)).path(0)
        places, states = np.full((2, len(spectrum)), -1)
        for place, (start, end) in enumerate(path.spans):
            places[start:end] = place
            states[start:end] = path.states[start:end] - path.states[start]
        return places, states

    def leaves_speech_out(self, spectrum: Array, result: DecodingResult) -> bool:
        """Whether the utterance holds far more speech than the result accounts for."""
        energy = spectrum[:, ENERGY]
        expected = self.model.topology.expected_frames
        quiet = energy[quiet_frames(energy, 0.2)]
        spans = result.spans.tolist()
        is_loud = energy > max(quiet.sum() / len(quiet) + LOUD_OVER_NOISE, -LOUD_RANGE)
        decay = decay_rate(np.array(LONGEST_T60)) * np.arange(len(energy))
        is_new = is_loud & (energy + decay >= np.maximum.accumulate(energy + decay))  # more than any echo could be
        inside = [np.flatnonzero(is_new[start:end]) for start, end in spans]
        outside = np.count_nonzero(is_new) - sum(map(len, inside))
        longest = sum(expected[word] for word in result.words) * MAX_STRETCH + SPARE_FRAMES
        if outside < MIN_NEW_FRAMES and sum(np.ptp(own) for own in inside if len(own)) <= longest:
            return False
        free = self.acoustic.decode(spectrum, word_loop(len(self.model.words), LOOP_PENALTY))
        return len(free.words) > len(result.words)

    @cached_property
    def _frames_needed(self) -> int:
        return frames_needed(self.graph, self.model.topology)

    def _in_own_frames(self, result: DecodingResult, spectrum: Array) -> DecodingResult:
        if len(spectrum) >= self._frames_needed:
            return result
        return replace(result, spans=result.spans * len(spectrum) // self._frames_needed)


def decode(
    decoder: Decoder, sources: Sequence[Source], adapt_to_speakers: bool, workers: Workers, check: bool = True
) -> Iterator[tuple[int, DecodingResult]]:
    """Each source's place in `sources`, and its result; not in order. `check` warns of speech that is left out."""
    chunks: list[list[Sequence[int]]] = [[]]
    for group in _groups(sources, adapt_to_speakers and decoder.acoustic.adapts_to_speakers):
        if sum(map(len, chunks[-1])) >= CHUNK_SIZE:
            chunks.append([])
        chunks[-1].append(group)
    tasks = [partial(_decode, decoder, check, [[sources[i] for i in group] for group in chunk]) for chunk in chunks]
    overfull = []
    for chunk, results in zip(chunks, workers.run(tasks, "decoding"), strict=True):
        for place, (result, left_out) in zip((i for group in chunk for i in group), results, strict=True):
            overfull += [sources[place].id] if left_out else []
            yield place, result
    _warn_of_extra_speech(overfull, "one word, and only one was kept" if decoder.graph.is_one_word else "the result")


def _warn_of_extra_speech(ids: Sequence[str], allowed: str) -> None:
    if ids:
        more = f" and {len(ids) - IDS_SHOWN} more" if len(ids) > IDS_SHOWN else ""
        log.warning(
            "Warning: %s%s: there is far more speech than %s.", ", ".join(sorted(ids)[:IDS_SHOWN]), more, allowed
        )


def transcribe(
    decoder: Decoder, sources: Sequence[Source], adapt_to_speakers: bool, workers: Workers, check: bool = True
) -> dict[str, str]:
    """The best string's tokens for each id."""
    results = decode(decoder, sources, adapt_to_speakers, workers, check)
    return {sources[place].id: decoder.model.transcript(result.words) for place, result in results}


def _groups(sources: Sequence[Source], by_speaker: bool) -> list[Sequence[int]]:
    if not by_speaker:
        return batched(range(len(sources)), 1)
    speakers: dict[str | int, list[int]] = defaultdict(list)
    for place, one in enumerate(sources):
        speakers[place if one.speaker is None else one.speaker].append(place)
    groups: list[Sequence[int]] = []
    for places in speakers.values():
        count = math.ceil(len(places) / MAX_SPEAKER_UTTERANCES)
        groups += [places[part::count] for part in range(count)]
    return groups


def _decode(decoder: Decoder, check: bool, groups: Sequence[Sequence[Source]]) -> list[tuple[DecodingResult, bool]]:
    by_group = [[clip.spectrum for clip in to_clips(decoder.model.front_end, group)] for group in groups]
    return [
        (result, check and decoder.leaves_speech_out(spectrum, result))
        for spectra in by_group
        for spectrum, result in zip(spectra, decoder.decode_speaker(spectra), strict=True)
    ]
