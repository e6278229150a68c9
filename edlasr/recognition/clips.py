"""Utterances as the recogniser takes them: log-mel spectra with their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from edlasr.arrays import Array
from edlasr.corpus.utterance import Utterance, Waveform
from edlasr.features.frontend import FrontEnd
from edlasr.workers import Workers, batched

CHUNK_SIZE = 100


@dataclass(frozen=True, eq=False)
class Clip:
    id: str
    spectrum: Array
    words: tuple[str, ...] | None = None
    speaker: str | None = None


Source = Utterance | Waveform | Clip


def to_clips(front_end: FrontEnd, sources: Sequence[Source]) -> list[Clip]:
    return [
        one
        if isinstance(one, Clip)
        else Clip(one.id, front_end.spectrum_of_sound(*one.read())[0], one.words, one.speaker)
        for one in sources
    ]


def analyse(front_end: FrontEnd, sources: Sequence[Source], workers: Workers) -> list[Clip]:
    pieces = workers.map(partial(to_clips, front_end), batched(sources, CHUNK_SIZE), "features")
    return [clip for piece in pieces for clip in piece]
