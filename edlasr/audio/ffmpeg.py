"""Decoding by FFmpeg, through PyAV: compressed audio, the sound of videos, and pipes."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import IO, Any

import av
import numpy as np

from edlasr.arrays import Array
from edlasr.audio.samples import to_float
from edlasr.errors import UserError

BLOCK_FRAMES = 1 << 16
MAX_JUMP_SECONDS = {"flac": 0.001, "ogg": 0.1}  # these skip damage without a word, which shows as a jump in time
TAGS = (b"ID3", b"TAG", b"APETAGEX")

# FFmpeg also knows playlists, which name other files and URLs. Only containers that hold their own samples may open.
CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,eac3,flac,flv,ircam,loas,matroska,mov,mp3,mpc,mpc8,mpeg,mpegts,"
    "nistsphere,ogg,paf,pvf,shn,sox,tta,voc,w64,wav,wv"
)
OPTIONS = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none", "ignore_length": "1"}
LIVE_OPTIONS = {"probesize": "2048", "max_size": "1024"}  # bytes; what FFmpeg waits for before it gives any samples


class FfmpegReader:
    """The first sound track of a container. Packets are decoded in order, with no seeking and no trust in a length."""

    def __init__(self, container: Any, live: bool) -> None:
        if not container.streams.audio:
            raise UserError("the file has no sound track")
        self.container, self.track, self._live = container, container.streams.audio[0], live
        codec = self.track.codec_context
        if codec is None or not codec.sample_rate:
            raise UserError("damaged, or not audio (its sound track cannot be decoded)")
        codec.options = {"err_detect": "crccheck+explode"} if codec.name == "flac" else {}
        self.rate, self.channels, self.layout = codec.sample_rate, codec.layout.nb_channels, codec.layout

    def blocks(self) -> Iterator[Array]:
        pending, count = [], 0
        for frame in self._converted_frames():
            pending.append(frame.to_ndarray().reshape(-1, self.channels))
            count += frame.samples
            if self._live or count >= BLOCK_FRAMES:
                yield to_float(np.concatenate(pending))
                pending, count = [], 0
        if count:
            yield to_float(np.concatenate(pending))

    def _converted_frames(self) -> Iterator[Any]:
        """As interleaved floats, at the first frame's rate and channels: files joined end to end may change both."""
        for _, frames in groupby(self._frames(), lambda one: (one.sample_rate, one.layout.name, one.format.name)):
            converter = av.AudioResampler("flt", self.layout, self.rate)
            for frame in frames:
                frame.pts = None
                yield from converter.resample(frame)
            yield from converter.resample(None)

    def _frames(self) -> Iterator[Any]:
        """A packet that does not decode is damage, unless it is a tag between joined files or the cut-off last one."""
        seconds, damaged = 0.0, False
        clock = None  # where the next packet should begin, in the file's own seconds
        max_jump = MAX_JUMP_SECONDS.get(self.container.format.name, math.inf)
        for packet in self.container.demux(self.track):
            begins = clock if packet.pts is None else float(packet.pts * self.track.time_base)
            if packet.size and (damaged or (begins and clock is not None and begins - clock > max_jump)):
                raise UserError(f"damaged at {seconds:.2f} s")
            try:
                frames = packet.decode()
            except av.FFmpegError:
                damaged = not bytes(packet).startswith(TAGS)
                continue
            length = sum(frame.samples / frame.sample_rate for frame in frames)
            seconds, clock = seconds + length, None if begins is None or not length else begins + length
            yield from frames


@contextmanager
def open_ffmpeg(file: IO[bytes], live: bool) -> Iterator[FfmpegReader]:
    """`live` gives each packet's samples as soon as they arrive."""
    options = OPTIONS | (LIVE_OPTIONS if live else {})
    try:
        with warnings.catch_warnings(action="ignore", category=av.error.UnusedOptionWarning):  # some are for WAV alone
            container = av.open(_Nameless(file), "r", container_options=options)
        with container:
            yield FfmpegReader(container, live)
    except av.FFmpegError as error:
        raise UserError(f"damaged, or not audio ({error.strerror})") from error


class _Nameless:
    """A file without its name, so that its content alone decides the format."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read = file.read
        if file.seekable():
            self._file, self.seek, self.tell = file, self._seek, file.tell

    def _seek(self, offset: int, whence: int) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError:  # a damaged header can point anywhere; FFmpeg expects a status
            return -1
