"""Word times as files: a CTM, and a data directory with a segment for each word."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edlasr.arrays import Array
from edlasr.corpus.datadir import CHANNELS, write_datadir
from edlasr.corpus.tables import read_table, refuse, write_table
from edlasr.corpus.utterance import MIN_CLIP_SECONDS, Utterance
from edlasr.errors import UserError
from edlasr.files import PathLike, resolved

MARGIN_SECONDS = 0.3  # of the pause on each side of a word, which shows the recogniser the noise


@dataclass(frozen=True, eq=False)
class Alignment:
    """A transcript in an utterance that lasts so many `seconds`.

    `times` is (words, 2): each word's start and end. `said` is false for each word that was probably not said, which
    may have no length. `left_out` is (stretches, 2): the times of speech that the transcript lacks.
    """

    times: Array
    said: Array
    left_out: Array
    seconds: float

    def differences(self, words: Sequence[str]) -> list[str]:
        """Between the transcript and the audio, in order of time."""
        found = [
            (start, f"the speech or sound from {start:.2f} to {end:.2f} s is not in the transcript")
            for start, end in self.left_out.tolist()
        ]
        for place in np.flatnonzero(~self.said).tolist():
            start = float(self.times[place, 0])
            found.append((start, f"word {place + 1}, {words[place]}, was probably not said, at {start:.2f} s"))
        return [text for _, text in sorted(found, key=lambda one: one[0])]


@dataclass(frozen=True)
class Origin:
    """What a CTM line calls an utterance's audio, and the time in that at which the utterance begins."""

    name: str
    channel: str = "1"
    seconds: float = 0.0


def recording_origins(folder: PathLike, utterances: Sequence[Utterance]) -> list[Origin]:
    """As in Kaldi's convert_ctm.pl: the recording of `segments`, under its file and channel if those are listed."""
    segments = read_table(Path(folder, "segments")) if any(one.segment for one in utterances) else {}
    recordings = [segments[one.id].split()[0] if one.segment else one.id for one in utterances]
    names = {recording: [recording, "1"] for recording in recordings}
    if (path := Path(folder, CHANNELS)).exists():
        listed = read_table(path)
        names = {recording: listed.get(recording, "").split() for recording in recordings}
        refuse([f"{path}: {one} needs a line with its file and channel" for one, own in names.items() if len(own) != 2])
    return [
        Origin(names[recording][0], names[recording][1], one.segment.start if one.segment else 0.0)
        for one, recording in zip(utterances, recordings, strict=True)
    ]


def ctm_line(key: str, channel: int | str, start: float, end: float, token: str) -> str:
    start, end = round(start, 2), round(end, 2)
    return f"{key} {channel} {start:.2f} {end - start:.2f} {token}"


def ctm_text(utterances: Sequence[Utterance], alignments: Sequence[Alignment], origins: Sequence[Origin]) -> str:
    """A line for each word, sorted by name, channel and time, as sclite demands."""
    rows = [
        (origin.name, origin.channel, origin.seconds + start, origin.seconds + end, word)
        for one, alignment, origin in zip(utterances, alignments, origins, strict=True)
        for word, (start, end) in zip(one.words or (), alignment.times.tolist(), strict=True)
    ]
    return "".join(f"{ctm_line(*row)}\n" for row in sorted(rows, key=lambda row: row[:3]))


def require_new_folder(folder: Path) -> None:
    target = resolved(folder)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UserError(f"{folder}: exists already, and will not be replaced; name a new folder")


def write_word_segments(
    folder: Path, utterances: Sequence[Utterance], alignments: Sequence[Alignment], spellings: Mapping[str, str]
) -> None:
    """A data directory in which each word that was said is an utterance. It appears whole or not at all."""
    words = []
    segments = {}
    recordings = {}
    for one, alignment in zip(utterances, alignments, strict=True):
        offset, channel = (one.segment.start, one.segment.channel) if one.segment else (0, None)
        for place, (start, end) in _takes(alignment).items():
            key = f"{one.id}-{place + 1:05d}"
            segments[key] = f"{one.id} {offset + start:.3f} {offset + end:.3f} {'' if channel is None else channel}"
            words.append(Utterance(key, one.source, ((one.words or ())[place],), one.speaker or one.id))
            recordings[one.id] = f"{one.source}|" if one.piped else str(Path(one.source).absolute())
    if not words:
        raise UserError(f"{folder}: there is no take to write, as none of the words seems to have been said")
    target = resolved(folder)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".part-", dir=target.parent) as scratch:
        new = Path(scratch, "new")
        write_datadir(new, words, spellings)
        write_table(new / "wav.scp", recordings)
        write_table(new / "segments", segments)
        new.replace(target)


def _takes(alignment: Alignment) -> dict[int, tuple[float, float]]:
    """By place in the transcript: each word that was said, with a margin that stops halfway to any other speech."""
    speech = np.concatenate([alignment.times[alignment.times[:, 0] < alignment.times[:, 1]], alignment.left_out])
    takes = {}
    for place in np.flatnonzero(alignment.said).tolist():
        start, end = alignment.times[place].tolist()
        previous = speech[speech[:, 0] < start, 1].max(initial=-np.inf)
        following = speech[speech[:, 1] > end, 0].min(initial=np.inf)
        start = max(start - MARGIN_SECONDS, (previous + start) / 2, 0)
        end = min(end + MARGIN_SECONDS, (end + following) / 2, alignment.seconds)
        start = max(min(start, end - MIN_CLIP_SECONDS - 0.01), 0)
        takes[place] = start, max(end, start + MIN_CLIP_SECONDS + 0.01)
    return takes
