"""The file that `edlasr spectra` writes. Commands that take DATA take it too, and then skip the front end."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from edlasr.archive import load_archive, require_shapes, save_archive
from edlasr.arrays import Array, as_float32
from edlasr.corpus.datadir import input_files, read_datadir
from edlasr.corpus.tables import read_spellings
from edlasr.errors import UserError
from edlasr.features.frontend import FrontEnd
from edlasr.files import PathLike
from edlasr.recognition.clips import Clip, Source

FORMAT = 1


@dataclass(frozen=True)
class Speech:
    """The utterances of a data directory or of a file of spectra, with the `files` that they come from."""

    sources: Sequence[Source]
    spellings: Mapping[str, str]
    files: Iterable[PathLike]

    @classmethod
    def joined(cls, parts: Sequence[Speech]) -> Speech:
        spellings = {token: word for part in parts for token, word in part.spellings.items()}
        return cls([one for part in parts for one in part.sources], spellings, chain(*(part.files for part in parts)))


def read_speech(path: PathLike, front_end: FrontEnd, labelled: bool, allow_pipes: bool) -> Speech:
    """Spectra must have come from this front end."""
    if Path(path).suffix != ".npz" or Path(path).is_dir():
        utterances = read_datadir(path, labelled, allow_pipes)
        return Speech(utterances, read_spellings(path) if labelled else {}, input_files(path, utterances))

    def build(meta: dict[str, Any], arrays: dict[str, Array]) -> Speech:
        if meta["front_end"] != front_end.options:
            raise UserError("these spectra are not from the model's front end; give the data directory instead")
        require_shapes([arrays["frames"]], [(arrays["ends"][-1], front_end.columns)])
        clips = _clips(meta["labels"], arrays["frames"], arrays["ends"])
        if labelled and any(clip.words is None for clip in clips):
            raise UserError("these spectra have no transcripts, as their data directory had no `text`")
        return Speech(clips, {str(token): str(word) for token, word in meta["spellings"].items()}, [path])

    return load_archive(path, "spectra", FORMAT, build)


def save_spectra(path: PathLike, clips: Sequence[Clip], spellings: Mapping[str, str], front_end: FrontEnd) -> None:
    labels = [(clip.id, clip.words, clip.speaker) for clip in clips]
    spectra = [clip.spectrum for clip in clips]
    arrays = {"frames": np.concatenate(spectra), "ends": np.cumsum([len(one) for one in spectra])}
    meta = {"labels": labels, "spellings": dict(spellings), "front_end": front_end.options}
    save_archive(path, "spectra", FORMAT, meta, arrays)


def _clips(labels: Sequence[Any], frames: Array, ends: Array) -> list[Clip]:
    if np.diff(ends, prepend=0).min() < 1:
        raise ValueError("an utterance has no frames")
    return [
        Clip(str(key), spectrum, None if words is None else tuple(map(str, words)), speaker)
        for (key, words, speaker), spectrum in zip(labels, np.split(as_float32(frames), ends[:-1]), strict=True)
    ]
