"""One utterance, and how to get its samples."""

import os
import re
import struct
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import IO

import numpy as np
import soundfile

from edlasr.arrays import Array
from edlasr.audio.reading import AudioReader, WavReader, open_file, read_blocks, read_mono, reader_of
from edlasr.audio.samples import Sound, require_rate, to_mono
from edlasr.errors import UserError, blame

MIN_CLIP_SECONDS = 0.1
MAX_CLIP_SECONDS = 60
MAX_LONG_SECONDS = 3600  # for aligning, which works a window at a time
OVERSHOOT_SECONDS = 0.5  # how far a segment may end past its recording, as in Kaldi's extract-segments
MAX_DECODED_FILES, MAX_DECODED_BYTES = 200, 2 << 30  # of the temporary copies that segments are cut from


@dataclass(frozen=True)
class Segment:
    """`reading` is the same for the segments of one reading of a data directory, which may share decoded audio."""

    start: float
    end: float | None = None
    channel: int | None = None
    reading: str = field(default="", compare=False, repr=False)


@dataclass(frozen=True)
class Utterance:
    """`source` is a path, `archive:offset`, or a shell command if `piped`. `words` are Kaldi tokens."""

    id: str
    source: str
    words: tuple[str, ...] | None = None
    speaker: str | None = None
    segment: Segment | None = None
    piped: bool = False

    @property
    def path(self) -> str | None:
        """The file that holds the audio."""
        return None if self.piped else _file_and_offset(self.source)[0]

    def read(self, max_seconds: int = MAX_CLIP_SECONDS) -> Sound:
        with blame(f"utterance {self.id}"), blame(self.source):
            if self.segment is not None:
                return _checked(*self._read_segment(self.segment, max_seconds), max_seconds)
            with self.open() as file, reader_of(file) as reader:
                return _checked(read_mono(reader, max_seconds + 1), reader.rate, max_seconds)

    def read_whole(self) -> Sound:
        """The samples, to check or copy. An utterance of several words may be long, since `align` can cut it."""
        return self.read(MAX_LONG_SECONDS if len(self.words or ()) > 1 else MAX_CLIP_SECONDS)

    def open(self) -> IO[bytes]:
        """The encoded recording."""
        if self.piped:
            return _output_of(self.source)
        path, offset = _file_and_offset(self.source)
        return open_file(path) if offset is None else _archive_member(path, offset)

    def _read_segment(self, segment: Segment, max_seconds: int) -> Sound:
        with self._seekable(segment.reading) as reader:
            rate = reader.rate
            seconds = reader.sound.frames / reader.rate
            end = seconds if segment.end is None else segment.end
            if segment.start >= seconds or end > seconds + OVERSHOOT_SECONDS:
                raise UserError(f"lasts {seconds:.2f} s, but the segment is {segment.start:g} to {end:g} s")
            if (segment.channel or 0) >= reader.channels:
                raise UserError(f"there is no channel {segment.channel} (the first is 0)")
            end = min(end, segment.start + max_seconds + 1)
            blocks = list(reader.blocks(round(segment.start * rate), round(end * rate)))
        samples = np.concatenate(blocks) if blocks else np.zeros((0, reader.channels), np.float32)
        return (to_mono(samples) if segment.channel is None else samples[:, segment.channel]), rate

    @contextmanager
    def _seekable(self, reading: str) -> Iterator[WavReader]:
        """Seeking is exact only in uncompressed WAV. Anything else is decoded once, into a temporary file of that."""
        key = (self.source, reading)
        copies = _decoded.copies
        if key not in copies:
            with self.open() as file, reader_of(file) as reader:
                if not self.piped and isinstance(reader, WavReader) and _is_uncompressed(reader):
                    yield reader
                    return
                _decoded.add(key, reader)
        with reader_of(copies[key]) as reader:
            assert isinstance(reader, WavReader)
            yield reader


@dataclass(frozen=True, eq=False)
class Waveform:
    """An utterance whose samples are in memory."""

    id: str
    sound: Sound
    words: tuple[str, ...] | None = None
    speaker: str | None = None

    def read(self, max_seconds: int = MAX_CLIP_SECONDS) -> Sound:
        with blame(self.id):
            return _checked(*self.sound, max_seconds)


def all_words(utterances: Iterable[Utterance]) -> list[str]:
    """Each word as often as it was said."""
    return [word for one in utterances for word in one.words or ()]


def _checked(samples: Array, rate: int, max_seconds: int) -> Sound:
    if len(samples) < MIN_CLIP_SECONDS * rate:
        raise UserError(f"too short: {len(samples) / rate:.3f} s, and a word needs {MIN_CLIP_SECONDS} s")
    if len(samples) > max_seconds * rate:
        hint = (
            "; `align --segments` can cut it, and `recognize` takes any length"
            if max_seconds < MAX_LONG_SECONDS
            else ""
        )
        raise UserError(f"too long: an utterance may last {max_seconds} s{hint}")
    return samples, require_rate(rate)


def _is_uncompressed(reader: WavReader) -> bool:
    return reader.sound.subtype.startswith(("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW"))


def _file_and_offset(source: str) -> tuple[str, int | None]:
    """Kaldi names a recording inside an archive as `wav.ark:13`."""
    found = re.fullmatch(r"(.+):(\d{1,18})", source)
    return (found[1], int(found[2])) if found and not os.path.exists(source) else (source, None)  # noqa: PTH110


def _archive_member(path: str, offset: int) -> IO[bytes]:
    with open_file(path) as archive, ExitStack() as stack:
        archive.seek(offset)
        header = archive.read(8)
        if len(header) < 8 or header[:4] != b"RIFF":
            raise UserError(f"no WAV file begins at byte {offset}")
        member = stack.enter_context(tempfile.TemporaryFile(buffering=0))
        member.write(header + archive.read(struct.unpack("<I", header[4:])[0]))
        stack.pop_all()
        return member


def _output_of(command: str) -> IO[bytes]:
    import subprocess

    with ExitStack() as stack:
        output = stack.enter_context(tempfile.TemporaryFile(buffering=0))
        done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().splitlines()[-1:]
            raise UserError(": ".join([f"the command failed with status {done.returncode}", *said]))
        stack.pop_all()
        return output


class _DecodedRecordings(threading.local):
    """Nameless temporary WAV files, by source and reading. The oldest go when there are too many."""

    def __init__(self) -> None:
        self.copies: dict[tuple[str, str], IO[bytes]] = {}

    def add(self, key: tuple[str, str], reader: AudioReader) -> None:
        while len(self.copies) >= MAX_DECODED_FILES or self._bytes() > MAX_DECODED_BYTES:
            self.copies.pop(next(iter(self.copies))).close()
        with ExitStack() as stack:
            copy = stack.enter_context(tempfile.TemporaryFile(buffering=0))
            with soundfile.SoundFile(
                copy.fileno(), "w", reader.rate, reader.channels, "FLOAT", format="RF64", closefd=False
            ) as output:
                for block in read_blocks(reader):
                    output.write(block)
            stack.pop_all()
        self.copies[key] = copy

    def _bytes(self) -> int:
        return sum(os.fstat(copy.fileno()).st_size for copy in self.copies.values())


_decoded = _DecodedRecordings()
