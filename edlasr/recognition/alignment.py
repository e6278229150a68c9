"""Word times for transcripts that need not be exact, in recordings of any length."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from edlasr.acoustic.protocol import AcousticModel
from edlasr.arrays import Array
from edlasr.audio.silence import Gaps
from edlasr.corpus.timings import Alignment
from edlasr.corpus.utterance import MAX_LONG_SECONDS, Utterance, Waveform
from edlasr.errors import UserError, blame
from edlasr.features.frontend import ENERGY, FRAMES_PER_SECOND
from edlasr.features.levels import speech_level
from edlasr.hmm.graph import Words
from edlasr.hmm.search import stretch
from edlasr.recognition.anchors import cuts
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.labelling import require_known_words
from edlasr.recognition.placing import Heard, Placement, Placer
from edlasr.workers import Workers, batched

WINDOW = 2000  # frames: longer audio is first recognised a window at a time, each with its own noise and channel
MAX_SLOWING = 2.0
PAUSE_FRAMES = 20  # a gap of digital silence this long is a pause, and a shorter one may be a dropout in a word
KEPT_PAUSE = 400
JOINED_FRAMES = 150  # bursts of left-out speech that are closer than this are named as one
CHUNK_SIZE = 20

log = logging.getLogger(__name__)


def align(decoder: Decoder, sources: Sequence[Utterance | Waveform], workers: Workers) -> list[Alignment]:
    """Where a transcript and its audio differ, a warning says so."""
    require_known_words(decoder.model, sources)
    chunks = workers.map(partial(_align_each, decoder), batched(sources, CHUNK_SIZE), "aligning")
    alignments = [one for chunk in chunks for one in chunk]
    for source, alignment in zip(sources, alignments, strict=True):
        for difference in alignment.differences(source.words or ()):
            log.warning("Warning: %s: %s.", source.id, difference)
    return alignments


def _align_each(decoder: Decoder, sources: Sequence[Utterance | Waveform]) -> list[Alignment]:
    alignments = []
    for source in sources:
        samples, rate = source.read(MAX_LONG_SECONDS)
        spectrum, gaps = decoder.model.front_end.spectrum_of_sound(samples, rate)
        recording = _Recording(decoder.with_background, spectrum - speech_level(spectrum), _pauses(gaps, len(spectrum)))
        with blame(f"utterance {source.id}"):
            placed = recording.place(decoder.model.numbered(source.words))
        left_out = _joined(placed.left_out, placed.spans[placed.said])
        alignments.append(
            Alignment(_seconds(placed.spans, gaps), placed.said, _seconds(left_out, gaps), len(samples) / rate)
        )
    return alignments


@dataclass(frozen=True, eq=False)
class _Recording:
    """The `spectrum` has one level throughout. `pauses` is true for each frame that no word may span."""

    acoustic: AcousticModel
    spectrum: Array
    pauses: Array

    def place(self, transcript: Words) -> Placement:
        frames = len(self.spectrum)
        if len(transcript) > 1 and self._frames_needed(transcript) > MAX_SLOWING * frames:
            raise UserError(f"the audio ends before the transcript does: its {len(transcript)} words cannot fit")
        if frames <= WINDOW:
            return self._place_part(0, frames, transcript, None)
        heard = self._recognise()
        kept = _without_long_pauses(heard.spans, frames)
        shortened = _Recording(self.acoustic, self.spectrum[kept], self.pauses[kept])
        return _in_frames(shortened._place_parts(transcript, heard.among(kept)), kept)

    def _place_parts(self, transcript: Words, heard: Heard) -> Placement:
        is_word = heard.words < self.acoustic.word_models.topology.word_count - 1
        found = cuts(transcript, tuple(heard.words[is_word].tolist()), heard.spans[is_word], len(self.spectrum))
        parts = [
            self._place_part(first.frame, last.frame, transcript[first.words : last.words], heard)
            for first, last in pairwise(found)
        ]
        return Placement(
            spans=np.concatenate([part.spans for part in parts]),
            said=np.concatenate([part.said for part in parts]),
            left_out=np.concatenate([part.left_out for part in parts]),
        )

    def _recognise(self) -> Heard:
        """Each window ends at the quietest moment shortly before its due end, which is seldom in a word."""
        count = math.ceil(len(self.spectrum) / WINDOW)
        due = [window * len(self.spectrum) // count for window in range(1, count)]
        energy = np.convolve(self.spectrum[:, ENERGY], np.ones(PAUSE_FRAMES), "same")
        edges = [0, *(end - int(energy[end : end - WINDOW // 10 : -1].argmin()) for end in due), len(self.spectrum)]
        windows = {start: self._placer(np.arange(start, end)).recognise() for start, end in pairwise(edges)}
        return Heard(
            words=np.concatenate([heard.words for heard in windows.values()]),
            spans=np.concatenate([start + heard.spans for start, heard in windows.items()]),
        )

    def _place_part(self, start: int, end: int, words: Words, heard: Heard | None) -> Placement:
        """A part is recognised here unless the recording has been `heard`. Speech that is too quick is slowed down."""
        if start == end:
            return Placement(np.full((len(words), 2), start), np.zeros(len(words), bool), np.zeros((0, 2), int))
        slowest = max(int(MAX_SLOWING * (end - start)), self._frames_needed(words[:1]))
        frames = stretch(np.arange(start, end), min(self._frames_needed(words), slowest))
        placer = self._placer(frames)
        if heard is not None:
            return _in_frames(placer.place(words, heard.among(frames)), frames)
        heard = placer.recognise()
        is_exact = tuple(heard.words.tolist()) == words
        return _in_frames(placer.as_heard(heard) if is_exact else placer.place(words, heard), frames)

    def _placer(self, frames: Array) -> Placer:
        return Placer(self.acoustic, self.spectrum[frames], np.flatnonzero(self.pauses[frames]))

    def _frames_needed(self, words: Words) -> int:
        return self.acoustic.word_models.topology.min_frames(words)


def _without_long_pauses(spans: Array, frames: int) -> Array:
    """The frames within KEPT_PAUSE of a span, or of either end. Parts then need no cut inside a long pause."""
    is_kept = np.zeros(frames, bool)
    for start, end in [(0, 0), *spans.tolist(), (frames, frames)]:
        is_kept[max(start - KEPT_PAUSE, 0) : end + KEPT_PAUSE] = True
    return np.flatnonzero(is_kept)


def _in_frames(placed: Placement, frames: Array) -> Placement:
    """From places in the array `frames` to the frames that it names."""
    edges = np.append(frames, frames[-1] + 1)
    return Placement(edges[placed.spans], placed.said, edges[placed.left_out])


def _pauses(gaps: Gaps, frames: int) -> Array:
    """For each frame of the closed recording, whether a long gap was cut out there."""
    pauses = np.zeros(frames, bool)
    if gaps:
        lengths = gaps.spans[:, 1] - gaps.spans[:, 0]
        seams = (gaps.spans[:, 1] - np.cumsum(lengths)) * FRAMES_PER_SECOND // gaps.rate
        is_long = lengths * FRAMES_PER_SECOND >= PAUSE_FRAMES * gaps.rate
        pauses[seams[is_long & (seams > 0) & (seams < frames)]] = True
    return pauses


def _joined(bursts: Array, words: Array) -> Array:
    """Bursts that are close, with no word between them, as one stretch. Both arrays are (spans, 2), in order."""
    if len(bursts) < 2:
        return bursts
    words_before = words[:, 0].searchsorted(bursts[:, 0])
    apart = (bursts[1:, 0] - bursts[:-1, 1] > JOINED_FRAMES) | (np.diff(words_before) > 0)
    return np.column_stack([bursts[np.append(True, apart), 0], bursts[np.append(apart, True), 1]])


def _seconds(spans: Array, gaps: Gaps) -> Array:
    seconds = spans / FRAMES_PER_SECOND
    return np.array([gaps.restore(*span) for span in seconds]).reshape(-1, 2) if gaps else seconds
