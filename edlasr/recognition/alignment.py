"""Word times for known transcripts, in recordings of any length."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from edlasr.arrays import Array
from edlasr.corpus.utterance import MAX_LONG_SECONDS, Utterance, Waveform
from edlasr.errors import UserError, blame
from edlasr.features.frontend import FRAMES_PER_SECOND
from edlasr.features.levels import without_tails
from edlasr.hmm.graph import WordGraph, Words, list_of
from edlasr.jobs import Workers, batched
from edlasr.recognition.decoding import Decoder, warn_of_extra_speech
from edlasr.recognition.environment import require_known_words

WINDOW = 2000  # frames: longer audio is aligned a window at a time, each with its own noise and channel
UNSETTLED = 400  # a word that ends this near a window's end waits for the next window
WORD_PENALTY = 20.0  # so that a window of noise does not use words up
MAX_SLOWING = 2.0
CHUNK_SIZE = 20


@dataclass(frozen=True, eq=False)
class Alignment:
    """`times` is (words, 2): each word's start and end, in seconds of an utterance that lasts `seconds`."""

    times: Array
    seconds: float
    leaves_speech_out: bool


def align(decoder: Decoder, sources: Sequence[Utterance | Waveform], workers: Workers) -> list[Alignment]:
    require_known_words(decoder.model, sources)
    chunks = workers.map(partial(_align_each, decoder), batched(sources, CHUNK_SIZE), "aligning")
    alignments = [one for chunk in chunks for one in chunk]
    ids = [one.id for one, found in zip(sources, alignments, strict=True) if found.leaves_speech_out]
    warn_of_extra_speech(ids, "the transcript holds")
    return alignments


def _align_each(decoder: Decoder, sources: Sequence[Utterance | Waveform]) -> list[Alignment]:
    alignments = []
    for source in sources:
        samples, rate = source.read(MAX_LONG_SECONDS)
        spectrum, gaps = decoder.model.front_end.spectrum_of_sound(samples, rate)
        with blame(f"utterance {source.id}"):
            spans, left_out = _spans(decoder, spectrum, decoder.model.numbered(source.words))
        times = np.array([gaps.restore(*span) for span in spans / FRAMES_PER_SECOND]).reshape(-1, 2)
        alignments.append(Alignment(times, len(samples) / rate, left_out))
    return alignments


def _spans(decoder: Decoder, spectrum: Array, words: Words) -> tuple[Array, bool]:
    """Each word's first and end frames. Time and memory for a window do not depend on the recording's length."""
    state_counts, found, offset = decoder.model.topology.state_counts, [], 0
    while len(spectrum) - offset > WINDOW + UNSETTLED and words:
        can_fit = int(np.cumsum(state_counts[list(words[:WINDOW])]).searchsorted(WINDOW)) + 1
        window = _levelled(spectrum[offset : offset + WINDOW])
        spans = replace(decoder, grammar=_any_opening_of(words[:can_fit])).decode(window).spans
        settled = spans[spans[:, 1] <= WINDOW - UNSETTLED]
        found.append(offset + without_tails(window, settled))
        words, waiting = words[len(settled) :], spans[len(settled) :]
        ended = int(settled[-1, 1]) if len(settled) else 0
        begins = min(int(waiting[0, 0]) if len(waiting) else WINDOW, WINDOW - UNSETTLED)
        offset += max(ended, begins - UNSETTLED // 10, 1)
    rest = _levelled(spectrum[offset : offset + WINDOW + UNSETTLED])
    if len(words) > 1 and state_counts[list(words)].sum() > MAX_SLOWING * len(rest):
        raise UserError(f"the audio ends before the transcript does: its last {len(words)} words cannot fit")
    result = replace(decoder, grammar=list_of((words,))).decode(rest)
    return np.concatenate([*found, offset + without_tails(rest, result.spans)]), decoder.leaves_speech_out(rest, result)


def _levelled(spectrum: Array) -> Array:
    return spectrum - spectrum[:, -1].max()


def _any_opening_of(words: Words) -> WordGraph:
    arcs = [(place, place + 1, word, -WORD_PENALTY) for place, word in enumerate(words)]
    return WordGraph.build(len(words) + 1, arcs, [], dict.fromkeys(range(len(words) + 1), 0.0))
