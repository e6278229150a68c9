"""Word times as files: a CTM, and a data directory with a segment for each word."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from edlasr.arrays import Array
from edlasr.corpus.datadir import write_datadir
from edlasr.corpus.tables import write_table
from edlasr.corpus.utterance import MIN_CLIP_SECONDS, Utterance
from edlasr.errors import UserError
from edlasr.files import check_outputs

MARGIN_SECONDS = 0.3  # of the pause on each side of a word, which shows the recogniser the noise


def ctm_line(key: str, channel: int, start: float, end: float, token: str) -> str:
    start, end = round(start, 2), round(end, 2)
    return f"{key} {channel} {start:.2f} {end - start:.2f} {token}"


def ctm_text(utterances: Sequence[Utterance], times: Sequence[Array]) -> str:
    """`times` is (words, 2) for each utterance, from its own start. Lines are sorted by id, as sclite demands."""
    pairs = sorted(zip(utterances, times, strict=True), key=lambda pair: pair[0].id)
    return "".join(
        f"{ctm_line(one.id, 1, start, end, word)}\n"
        for one, own in pairs
        for word, (start, end) in zip(one.words or (), own, strict=True)
    )


def require_new_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder}: exists already, and will not be replaced; name a new folder")
    check_outputs([folder / "segments"], [])


def write_word_segments(
    folder: Path,
    utterances: Sequence[Utterance],
    times: Sequence[Array],
    lengths: Sequence[float],
    spellings: Mapping[str, str],
) -> None:
    """A data directory in which each word is an utterance. It appears whole or not at all."""
    words, segments, recordings = [], {}, {}
    for one, own, seconds in zip(utterances, times, lengths, strict=True):
        recordings[one.id] = f"{one.source}|" if one.piped else str(Path(one.source).absolute())
        midpoints = np.concatenate([[0], (own[:-1, 1] + own[1:, 0]) / 2, [seconds]])
        offset, channel = (one.segment.start, one.segment.channel) if one.segment else (0, None)
        for number, word in enumerate(one.words or ()):
            start = offset + max(own[number, 0] - MARGIN_SECONDS, midpoints[number])
            end = offset + min(own[number, 1] + MARGIN_SECONDS, midpoints[number + 1])
            start = max(min(start, end - MIN_CLIP_SECONDS - 0.01), 0)
            end = max(end, start + MIN_CLIP_SECONDS + 0.01)
            key = f"{one.id}-{number + 1:05d}"
            segments[key] = f"{one.id} {start:.3f} {end:.3f} {'' if channel is None else channel}"
            words.append(Utterance(key, one.source, (word,), one.speaker or one.id))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".part-", dir=folder.parent) as scratch:
        new = Path(scratch, "new")
        write_datadir(new, words, spellings)
        write_table(new / "wav.scp", recordings)
        write_table(new / "segments", segments)
        new.replace(folder)
