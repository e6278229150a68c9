"""Audio that arrives on a pipe: with a header in any format, or as bare 16-bit samples."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.reading import AudioReader
from edlasr.audio.samples import to_float
from edlasr.errors import UserError

READ_BYTES = 1 << 14
SIGNATURE_BYTES = 12
SIGNATURES = (b"RIFF", b"RF64", b"riff", b"fLaC", b"OggS", b"ID3", b"FORM", b".snd", b"caff", b"NIST", b"\x1aE\xdf\xa3")


class _Pipe:
    """A buffered stream whose first bytes have been looked at. `read` does not wait to fill its size."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.opening = file.read(SIGNATURE_BYTES)

    def read(self, size: int) -> bytes:
        if not self.opening:
            return bytes(self._file.read1(size))
        taken, self.opening = self.opening[:size], self.opening[size:]
        return bytes(taken)

    def seekable(self) -> bool:
        return False


class _RawReader:
    """Mono, 16-bit, little-endian."""

    channels = 1

    def __init__(self, pipe: _Pipe, rate: int) -> None:
        self._pipe, self.rate = pipe, rate

    def blocks(self) -> Iterator[Array]:
        pending = b""
        while received := self._pipe.read(READ_BYTES):
            pending += received
            count = len(pending) // 2
            yield to_float(np.frombuffer(pending, "<i2", count))[:, None]
            pending = pending[2 * count :]


@contextmanager
def open_live(file: Any, raw_rate: int | None) -> Iterator[AudioReader]:
    """A header is obeyed, even if a `raw_rate` was given."""
    pipe: Any = _Pipe(file)
    has_header = pipe.opening.startswith(SIGNATURES) or pipe.opening[4:8] == b"ftyp"
    if raw_rate is not None and not has_header:
        yield _RawReader(pipe, raw_rate)
        return
    from edlasr.audio.ffmpeg import open_ffmpeg

    try:
        with open_ffmpeg(pipe, live=True) as reader:
            yield reader
    except UserError as error:
        raise UserError(error if has_header else f"{error}; samples with no header need --rate") from error
