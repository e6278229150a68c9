"""The forms in which Python callers give recordings, labels and speakers."""

import os
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from edlasr.audio.samples import require_rate, to_float, to_mono
from edlasr.corpus.tables import to_token
from edlasr.corpus.utterance import Utterance, Waveform
from edlasr.errors import UserError, blame
from edlasr.files import PathLike

Audio = PathLike | ArrayLike | tuple[ArrayLike, int]
Transcript = tuple[Any, ...]  # of labels


def transcripts_of(y: Any) -> list[Transcript]:
    """Each entry of y is one label, or a list or tuple of them. A label with a space in it is one word."""
    if isinstance(y, str) or not isinstance(y, Iterable):
        raise UserError("y must hold a label, or a list of labels, for each recording")
    if len(getattr(y, "shape", ())) == 2 and y.shape[1] == 1:  # type: ignore[attr-defined]
        y = column_or_1d(y, warn=True)
    rows = [row if isinstance(row, list | tuple | np.ndarray) else [row] for row in y]
    return [tuple(map(plain, row)) for row in rows]


def token_of(label: Any) -> str:
    return to_token(str(label))


def plain(value: Any) -> Any:
    """numpy's scalars as Python's, which JSON can store."""
    return value.item() if isinstance(value, np.generic) else value


def sources_of(
    X: Any, sample_rate: int | None, transcripts: Sequence[Transcript] | None = None, speakers: ArrayLike | None = None
) -> list[Utterance | Waveform]:
    recordings = _recordings(X)
    words = None if transcripts is None else [tuple(map(token_of, one)) for one in transcripts]
    names = None if speakers is None else list(map(token_of, column_or_1d(speakers).tolist()))
    for kind, values in ("labels", words), ("speakers", names):
        if values is not None and len(values) != len(recordings):
            raise UserError(f"there are {len(recordings)} recordings, but {len(values)} {kind}")
    sources: list[Utterance | Waveform] = []
    for place, audio in enumerate(recordings):
        key = f"X[{place}]"
        said = words[place] if words else None
        speaker = names[place] if names else None
        if isinstance(audio, str | os.PathLike):
            sources.append(Utterance(key, os.fspath(audio), said, speaker))
            continue
        samples, rate = audio if _is_pair(audio) else (audio, sample_rate)
        with blame(key):
            if rate is None:
                raise UserError("bare samples need a rate: set sample_rate, or pass (samples, rate)")
            sources.append(Waveform(key, (to_mono(to_float(samples)), require_rate(rate)), said, speaker))
    return sources


def _is_pair(audio: Any) -> bool:
    """Whether this is (samples, rate)."""
    return isinstance(audio, tuple | list) and len(audio) == 2 and isinstance(audio[1], Real)


def _recordings(X: Any) -> list[Any]:
    """The rows of X. A table with one column, as a DataFrame or an array, holds a recording in each cell."""
    if isinstance(X, str | os.PathLike) or _is_pair(X):
        raise UserError("X is a list of recordings; put a single one in brackets")
    if hasattr(X, "columns"):
        X = X.to_numpy()
    if isinstance(X, list) and X and all(isinstance(row, list) and len(row) == 1 for row in X):
        return [row[0] for row in X]
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OUS":
        if X.shape[1] != 1:
            raise UserError(f"X has {X.shape[1]} columns, and must have one: the recordings")
        X = X[:, 0]
    return list(X)
