"""Taking apart Ogg and FLAC files that were joined end to end.

FFmpeg keeps the first file's rate, channels and codec for all that follow, so each part must be opened on its own.
"""

import re
import struct
import zlib
from collections.abc import Generator
from enum import Enum, auto
from typing import IO

READ_BYTES = 1 << 16
ID3_HEADER_BYTES = 10
FLAC_OPENING = re.compile(rb"fLaC[\x00\x80]\x00\x00\x22")  # the signature, and the header of the STREAMINFO block
FLAC_OPENING_BYTES = 8
OGG_HEADER = struct.Struct("<4sxBqIIIB")  # signature, flags, granule position, serial, sequence, checksum, segments
OGG_FIRST_PAGE = 2  # a flag
REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class _Mark(Enum):
    NEXT_PART = auto()
    DAMAGE = auto()


_Pieces = Generator[bytes | _Mark]


class Parts:
    """A file or a pipe, read one part at a time. Formats other than Ogg and FLAC have a single part."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._ahead = bytearray()  # read from the file, and not yet passed on
        self._piece = b""
        self._mark: _Mark | None = None
        start = self._id3_bytes()
        self._look_ahead(start + 4)
        signature = self._ahead[start : start + 4]
        self.divisible = signature in (b"OggS", b"fLaC")
        if signature == b"OggS":
            self._pieces = self._ogg_pieces()
        elif signature == b"fLaC":
            self._pieces = self._flac_pieces(start + 4)
        else:
            self._pieces = self._plain_pieces()

    def read(self, size: int) -> bytes:
        """What has arrived, up to `size` bytes. Nothing at the end of a part."""
        while not self._piece and self._mark is None:
            piece = next(self._pieces, None)
            if piece is None:
                break
            if isinstance(piece, _Mark):
                self._mark = piece
            else:
                self._piece = piece
        taken, self._piece = self._piece[:size], self._piece[size:]
        return taken

    @property
    def damaged(self) -> bool:
        """Whether the part ended because some of it is lost."""
        return self._mark is _Mark.DAMAGE

    def advance(self) -> bool:
        """Go on to the next part, if this one was read to its end and another follows."""
        follows = self._mark is _Mark.NEXT_PART
        self._mark = None
        return follows

    def close(self) -> None:
        self._pieces.close()

    def _look_ahead(self, count: int) -> bool:
        """Wait for `count` bytes, and say whether the file has so many."""
        while len(self._ahead) < count:
            received = self._file.read(READ_BYTES)
            if not received:
                return False
            self._ahead += received
        return True

    def _take(self, count: int) -> bytes:
        taken = bytes(self._ahead[:count])
        del self._ahead[:count]
        return taken

    def _id3_bytes(self) -> int:
        """The length of the tag that some programs put in front of any format."""
        if not self._look_ahead(ID3_HEADER_BYTES) or not self._ahead.startswith(b"ID3"):
            return 0
        size = 0
        for byte in self._ahead[6:ID3_HEADER_BYTES]:
            size = size << 7 | byte & 0x7F
        return ID3_HEADER_BYTES + size

    def _plain_pieces(self) -> _Pieces:
        while self._look_ahead(1):
            yield self._take(READ_BYTES)

    def _flac_pieces(self, signature_end: int) -> _Pieces:
        yield self._take(signature_end)
        while self._look_ahead(FLAC_OPENING_BYTES):
            if found := FLAC_OPENING.search(self._ahead):
                yield self._take(found.start())
                yield _Mark.NEXT_PART
                yield self._take(FLAC_OPENING_BYTES)
            else:
                yield self._take(len(self._ahead) - FLAC_OPENING_BYTES + 1)  # the rest may begin an opening
        yield self._take(len(self._ahead))

    def _ogg_pieces(self) -> _Pieces:
        """Whole pages. FFmpeg skips a bad one without a word, and that looks just like a gap in the timestamps."""
        expected: dict[int, int] = {}  # the next sequence number of each stream, once its headers are over
        past_first_pages = False  # a part opens with a first page for each of its streams
        corrupt = False  # which is damage only if a good page follows, as a file may be cut off
        while self._look_ahead(OGG_HEADER.size):
            signature, flags, granule, serial, sequence, checksum, segments = OGG_HEADER.unpack_from(self._ahead)
            if signature != b"OggS":
                following = self._ahead.find(b"O", 1)
                self._take(following if following > 0 else len(self._ahead))
                continue
            body = OGG_HEADER.size + segments
            self._look_ahead(body)
            length = body + sum(self._ahead[OGG_HEADER.size : body])
            if not self._look_ahead(length) or ogg_checksum(self._ahead[:length]) != checksum:
                corrupt = True
                self._take(1)
                continue
            is_first = bool(flags & OGG_FIRST_PAGE)
            if corrupt or (not is_first and sequence != expected.get(serial, sequence)):
                yield _Mark.DAMAGE
                return
            if is_first and past_first_pages:
                expected.clear()
                yield _Mark.NEXT_PART
            past_first_pages = not is_first
            if granule > 0 or serial in expected:  # a broadcast sends its headers, and then joins in the middle
                expected[serial] = sequence + 1
            yield self._take(length)


def ogg_checksum(page: bytes | bytearray) -> int:
    """The CRC of a page, with its own field taken as zero. It is zlib's with the bits reversed and none inverted."""
    blanked = page[:22] + bytes(4) + page[26:]
    reflected = zlib.crc32(blanked.translate(REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return int.from_bytes(reflected.to_bytes(4, "little").translate(REVERSED_BITS), "big")
