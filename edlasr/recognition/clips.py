"""Utterances as the recogniser takes them: log-mel spectra with their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from edlasr.archive import load_archive, save_archive
from edlasr.arrays import Array
from edlasr.corpus.utterance import Utterance, Waveform
from edlasr.features.frontend import FrontEnd
from edlasr.files import PathLike
from edlasr.jobs import Workers, batched

FORMAT = 2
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


def save_clips(path: PathLike, clips: Sequence[Clip]) -> None:
    labels = [(clip.id, clip.words, clip.speaker) for clip in clips]
    spectra = [clip.spectrum for clip in clips]
    arrays = {"frames": np.concatenate(spectra), "ends": np.cumsum([len(one) for one in spectra])}
    save_archive(path, "features", FORMAT, {"labels": labels}, arrays)


def load_clips(path: PathLike) -> list[Clip]:
    def build(meta: dict[str, Any], arrays: dict[str, Array]) -> list[Clip]:
        spectra = np.split(arrays["frames"], arrays["ends"][:-1])
        return [
            Clip(key, spectrum, tuple(words), speaker)
            for (key, words, speaker), spectrum in zip(meta["labels"], spectra, strict=True)
        ]

    return load_archive(path, "features", FORMAT, build)
