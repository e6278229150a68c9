"""Recordings that hold no words, of noise or of background, cut into short spectra."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.reading import read_audio
from edlasr.errors import UserError
from edlasr.features.frontend import FrontEnd
from edlasr.files import PathLike
from edlasr.workers import Workers, subsample

MAX_FILES, MAX_FILE_SECONDS = 500, 1800
EXCERPT_SECONDS = 1.5  # each is levelled alone, as a word is
MAX_EXCERPTS = 5000  # shared among the files
MIN_FRAMES = 50


def read_excerpts(paths: Sequence[PathLike], front_end: FrontEnd, workers: Workers) -> list[Array]:
    chosen = subsample(paths, MAX_FILES)
    cut = partial(_excerpts, front_end, MAX_EXCERPTS // max(len(chosen), 1))
    spectra = [one for own in workers.map(cut, chosen, "reading recordings") for one in own]
    if paths and sum(map(len, spectra)) < MIN_FRAMES:
        raise UserError(f"{paths[0]}: these recordings hold almost no sound")
    return spectra


def _excerpts(front_end: FrontEnd, most: int, path: PathLike) -> list[Array]:
    samples, rate = read_audio(path, MAX_FILE_SECONDS)
    parts = np.array_split(samples, max(round(len(samples) / rate / EXCERPT_SECONDS), 1))
    audible = [part for part in parts if len(part) > rate / 10 and np.ptp(part)]
    return [front_end.spectrum_of_sound(part, rate)[0] for part in subsample(audible, most)]
