"""Decoding by FFmpeg, through PyAV: compressed audio, the sound of videos, and pipes."""

import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import IO, Any

import av
import numpy as np
from av.stream import Disposition

from edlasr.arrays import Array
from edlasr.audio.joined import Parts
from edlasr.audio.samples import to_float
from edlasr.errors import UserError

BLOCK_FRAMES = 1 << 16
TAGS = (b"ID3", b"TAG", b"APETAGEX")
MAX_FLAC_JUMP_SECONDS = 0.001  # FLAC's parser skips damage without a word, which shows as a jump in time

# These containers store the time of their packets. In the others, FFmpeg only estimates it.
TIMED = {"asf", "flv", "matroska", "mov", "mpeg", "mpegts", "ogg"}
BROADCAST = {"mpeg", "mpegts"}  # whose clock may be reset
JITTER_SECONDS = 0.1  # timestamps may stray so far from the count of samples; the default of FFmpeg's `min_hard_comp`
RESET_SECONDS = 10  # a longer jump in a broadcast is a reset; the default of FFmpeg's `dts_delta_threshold`
# All the silence that timestamps may ask for, which bounds the memory that a small file can take.
MAX_SILENCE_SECONDS = 600
MAX_SILENCE_PER_SECOND = 20  # more, for each second of sound: in a pause, Opus may send only one frame in twenty

# FFmpeg also knows playlists, which name other files and URLs. Only containers that hold their own samples may open.
CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,eac3,flac,flv,ircam,loas,matroska,mov,mp3,mpc,mpc8,mpeg,mpegts,"
    "nistsphere,ogg,paf,pvf,shn,sox,tta,voc,w64,wav,wv"
)
OPTIONS = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none"}
LIVE_OPTIONS = {"probesize": "2048", "max_size": "1024"}  # bytes; what FFmpeg waits for before it gives any samples


class FfmpegReader:
    """The default sound track of a file. Packets are decoded in order, with no seeking and no trust in a length.

    `container` and `track` are those of the first part, if several files were joined end to end.
    """

    def __init__(self, source: _Source, container: Any, live: bool) -> None:
        self.container = container
        self.track = _sound_track(container)
        codec = self.track.codec_context
        self.rate = codec.sample_rate
        self.channels = codec.layout.nb_channels
        self.layout = codec.layout
        self._source = source
        self._live = live
        self._sound = 0.0  # seconds that were decoded
        self._silence = 0.0  # seconds that were filled in
        self._undecoded = False  # whether the last packet failed

    def blocks(self) -> Iterator[Array]:
        pending = []
        count = 0
        for frame in self._converted_frames():
            pending.append(frame.to_ndarray().reshape(-1, self.channels))
            count += frame.samples
            if self._live or count >= BLOCK_FRAMES:
                yield to_float(np.concatenate(pending))
                pending = []
                count = 0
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
        """The frames of every part."""
        parts = self._source.parts
        yield from self._timed_frames(self.container, self.track)
        while True:
            self._source.raise_held()
            if parts.damaged:
                raise self._damage()
            if not parts.advance():
                return
            with self._source.open() as container:
                yield from self._timed_frames(container, _sound_track(container))

    def _timed_frames(self, container: Any, track: Any) -> Iterator[Any]:
        """The frames of one part, with silence wherever their timestamps leave a gap."""
        kind = container.format.name.split(",")[0]
        clock = _picture_start(container)  # where the next frame should begin, in the part's own seconds
        for frame in self._decoded_frames(container, track):
            if kind in TIMED and frame.pts is not None:
                begins = float(frame.pts * track.time_base)
                gap = 0.0 if clock is None else begins - clock
                is_reset = gap < -JITTER_SECONDS or (kind in BROADCAST and gap > RESET_SECONDS)
                if clock is None or is_reset:
                    clock = begins
                elif gap > JITTER_SECONDS:
                    yield from self._silent_frames(gap)
                    clock = begins
            length = frame.samples / frame.sample_rate
            self._sound += length
            if clock is not None:
                clock += length
            yield frame

    def _decoded_frames(self, container: Any, track: Any) -> Iterator[Any]:
        """A packet that does not decode is damage, unless it is a tag between joined files or the cut-off last one."""
        is_flac = container.format.name == "flac"
        due = None  # where the next FLAC packet should begin, in samples
        for packet in container.demux(track):
            begins = due if packet.pts is None else packet.pts
            skipped = due is not None and (begins - due) * track.time_base > MAX_FLAC_JUMP_SECONDS
            if packet.size and (self._undecoded or skipped):
                raise self._damage()
            try:
                frames = packet.decode()
            except av.FFmpegError:
                self._undecoded = not bytes(packet).startswith(TAGS)
                continue
            if is_flac and begins is not None:
                due = begins + sum(frame.samples for frame in frames)
            yield from frames

    def _silent_frames(self, seconds: float) -> Iterator[Any]:
        if self._silence + seconds > MAX_SILENCE_SECONDS + MAX_SILENCE_PER_SECOND * self._sound:
            raise UserError(f"{self._damage()}: its timestamps jump by {seconds:.0f} s, which is too long for a pause")
        self._silence += seconds
        count = round(seconds * self.rate)
        for first in range(0, count, BLOCK_FRAMES):
            zeros = np.zeros((1, min(BLOCK_FRAMES, count - first) * self.channels), np.float32)
            frame = av.AudioFrame.from_ndarray(zeros, "flt", self.layout)
            frame.sample_rate = self.rate
            yield frame

    def _damage(self) -> UserError:
        return UserError(f"damaged at {self._sound + self._silence:.2f} s")


def _sound_track(container: Any) -> Any:
    """The track that a player would choose: the first that is marked as the default, or else the first."""
    tracks = container.streams.audio
    if not tracks:
        raise UserError("the file has no sound track")
    track = next((one for one in tracks if Disposition.default in one.disposition), tracks[0])
    codec = track.codec_context
    if codec is None or not codec.sample_rate:
        raise UserError("damaged, or not audio (its sound track cannot be decoded)")
    codec.options = {"err_detect": "crccheck+explode"} if codec.name == "flac" else {}
    return track


def _picture_start(container: Any) -> float | None:
    """When a video begins, in seconds. Its sound may begin later."""
    for video in container.streams.video:
        if video.start_time is not None and Disposition.attached_pic not in video.disposition:
            return float(video.start_time * video.time_base)
    return None


@contextmanager
def open_ffmpeg(file: IO[bytes], live: bool, true_length: bool = False) -> Iterator[FfmpegReader]:
    """`live` gives each packet's samples as soon as they arrive. `true_length` vouches for a WAV file's header."""
    options = OPTIONS | (LIVE_OPTIONS if live else {}) | ({} if true_length else {"ignore_length": "1"})
    source = _Source(file, options)
    try:
        with source.open() as container:
            yield FfmpegReader(source, container, live)
    except av.FFmpegError as error:
        raise UserError(f"damaged, or not audio ({error.strerror})") from error
    finally:
        source.close()


class _Source:
    """What FFmpeg reads: a file without its name, so that its content alone decides the format.

    No exception can pass through FFmpeg; PyAV would print a KeyboardInterrupt and carry on. So one that is raised
    during a read is held, FFmpeg is told that the file has ended, and `raise_held` raises it once FFmpeg has returned.
    """

    def __init__(self, file: IO[bytes], options: dict[str, str]) -> None:
        self.parts = Parts(file)
        self._options = options
        self._held: BaseException | None = None
        read: Callable[[int], bytes] = self.parts.read
        if file.seekable() and not self.parts.divisible:
            file.seek(0)
            read = file.read
            self._file = file
            self.seek = self._seek
            self.tell = file.tell
        self._reads = self._guarded_reads(read)
        next(self._reads)
        self.read = self._reads.send

    def open(self) -> Any:
        """The container of the part that comes next."""
        with warnings.catch_warnings(action="ignore", category=av.error.UnusedOptionWarning):  # some are for WAV alone
            return av.open(self, "r", container_options=self._options)

    def raise_held(self) -> None:
        held = self._held
        self._held = None
        if held is not None:
            raise held

    def close(self) -> None:
        self._reads.close()
        self.parts.close()
        self.raise_held()

    def _guarded_reads(self, read: Callable[[int], bytes]) -> Generator[bytes, int]:
        """Is sent a size, and yields the bytes.

        A signal that came while FFmpeg worked is handled as soon as Python runs again. A function would not have
        reached its `try` by then, whereas a generator resumes inside it.
        """
        try:
            size = yield b""
            while True:
                size = yield read(size)
        except GeneratorExit:
            raise
        except BaseException as error:
            self._held = error
        while True:
            yield b""

    def _seek(self, offset: int, whence: int) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError:  # a damaged header can point anywhere; FFmpeg expects a status
            return -1
