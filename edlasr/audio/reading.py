"""Reading recordings as streams of blocks, to their true end.

A WAV file whose header accounts for its bytes goes to libsndfile, which is quick to load. All else goes to FFmpeg,
as do the encodings that libsndfile lacks.
"""

import io
import os
import stat
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Protocol

import numpy as np
import soundfile

from edlasr.arrays import Array
from edlasr.audio.samples import Downmix, Sound, to_float
from edlasr.errors import UserError, blame
from edlasr.files import PathLike

BLOCK_FRAMES = 1 << 17
MAX_TRAILER_BYTES = 512  # so few stray bytes after a WAV file's last chunk are padding or a tag, not samples


class AudioReader(Protocol):
    @property
    def rate(self) -> int: ...

    @property
    def channels(self) -> int: ...

    def blocks(self) -> Iterator[Array]:
        """The samples that are left, as float32 (samples, channels)."""


class WavReader:
    def __init__(self, sound: soundfile.SoundFile) -> None:
        self.sound = sound
        self.rate = sound.samplerate
        self.channels = sound.channels

    def blocks(self, start: int = 0, end: int | None = None) -> Iterator[Array]:
        """With a `start`, the encoding must be one that libsndfile can seek in."""
        sound = self.sound
        end = self.sound.frames if end is None else min(end, self.sound.frames)
        if start:
            sound.seek(start)
        dtype = "int16" if sound.subtype == "PCM_16" else "float32"  # numpy converts integers faster
        for first in range(start, end, BLOCK_FRAMES):
            yield to_float(sound.read(min(BLOCK_FRAMES, end - first), dtype, always_2d=True))


@contextmanager
def open_audio(path: PathLike) -> Iterator[AudioReader]:
    """Every UserError in the block, including a failure to open or to decode, is blamed on the file."""
    with blame(path), open_file(path) as file, reader_of(file) as reader:
        yield reader


def open_file(path: PathLike) -> IO[bytes]:
    try:
        return open(path, "rb", buffering=0)  # noqa: PTH123
    except (OSError, ValueError) as error:
        raise UserError(getattr(error, "strerror", None) or str(error)) from error


@contextmanager
def reader_of(file: IO[bytes]) -> Iterator[AudioReader]:
    """`file` is unbuffered, and may be a pipe."""
    size = _size(file)
    if size == 0:
        raise UserError("the file is empty")
    is_wav = size is not None and _is_complete_wav(file, size)
    sound = _open_wav(file) if is_wav else None
    if sound is None:
        from edlasr.audio.ffmpeg import open_ffmpeg

        if file.seekable():
            file.seek(0)
        with open_ffmpeg(file, live=size is None, true_length=is_wav) as reader:
            yield reader
        return
    try:
        with sound:
            yield WavReader(sound)
    except soundfile.LibsndfileError as error:
        raise UserError(f"damaged, or not audio ({error.error_string})") from error


def _open_wav(file: IO[bytes]) -> soundfile.SoundFile | None:
    """None if libsndfile does not know the encoding, such as G.722. It reports that as it does a damaged header."""
    file.seek(0)
    try:
        return soundfile.SoundFile(os.dup(file.fileno()))  # its own descriptor, which it closes even if it fails
    except soundfile.LibsndfileError:
        return None


def _size(file: IO[bytes]) -> int | None:
    """None for a pipe."""
    status = os.fstat(file.fileno())
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def _is_complete_wav(file: IO[bytes], size: int) -> bool:
    """Whether this is a WAV file with no samples past the length in its header.

    A recorder that writes to a pipe, or is cut off, leaves that length too small.
    """
    file.seek(0)
    opening = file.read(12)
    if opening[:4] not in (b"RIFF", b"RF64") or opening[8:] != b"WAVE":
        return False
    position = len(opening)
    while size - position > MAX_TRAILER_BYTES:
        file.seek(position)
        name, length = struct.unpack("<4sI", file.read(8))
        if name == b"RIFF":
            raise UserError(
                "this is several WAV files joined end to end; join them with an audio editor, sox or ffmpeg"
            )
        if name.startswith((b"ID3", b"TAG", b"APET")):
            return True
        position += 8 + length + length % 2
        is_chunk = name.isascii() and name.decode().isprintable() and position <= size + 1
        if not is_chunk and name != b"data":
            return False
    return True


def read_blocks(reader: AudioReader) -> Iterator[Array]:
    """The reader's blocks, of which there must be one."""
    empty = True
    for block in reader.blocks():
        empty = False
        yield block
    if empty:
        raise UserError("the file holds no samples")


def read_mono(reader: AudioReader, seconds: float | None = None) -> Array:
    """All the samples, or those of the first `seconds`."""
    limit = None if seconds is None else round(seconds * reader.rate)
    blocks = []
    count = 0
    for block in map(Downmix(), read_blocks(reader)):
        blocks.append(block)
        count += len(block)
        if limit is not None and count >= limit:
            break
    return (blocks[0] if len(blocks) == 1 else np.concatenate(blocks))[:limit]


def read_audio(path: PathLike, seconds: float | None = None) -> Sound:
    """The whole recording, or its first `seconds`, in mono."""
    with open_audio(path) as reader:
        return read_mono(reader, seconds), reader.rate


def is_kaldi_wav(path: PathLike) -> bool:
    """Whether Kaldi would read all of the file: 16-bit mono WAV under a true header."""
    with open_audio(path) as reader:
        if not isinstance(reader, WavReader):
            return False
        return (reader.sound.format, reader.sound.subtype, reader.channels) == ("WAV", "PCM_16", 1)


def wav_bytes(samples: Array, rate: int) -> bytes:
    """A 16-bit WAV file, the one format that Kaldi reads.

    The level moves by a power of two until the peak fits, so quiet audio keeps its detail and 16-bit audio is exact.
    """
    peak = max(float(samples.max()), -float(samples.min()) * 0.99999, 1e-20)
    whole = np.rint(samples * 2.0 ** (14 - np.floor(np.log2(peak)))).clip(-(2**15), 2**15 - 1).astype("<i2")
    file = io.BytesIO()
    soundfile.write(file, whole, rate, format="WAV")
    return file.getvalue()
