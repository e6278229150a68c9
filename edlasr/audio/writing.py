"""Writing a processed recording in the manner of its source: the same encoding, bit rate, tags and cover picture."""

import os
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from edlasr.arrays import Array
from edlasr.audio.reading import AudioReader, WavReader, open_file
from edlasr.audio.samples import MAX_CHANNELS, RATES
from edlasr.errors import UserError
from edlasr.files import atomic

# By suffix. libsndfile writes the first table's formats, and FFmpeg the second's: a container, and its encoders with
# the default first.
SNDFILE_FORMATS = {
    **{f".{name.lower()}": name for name in soundfile.available_formats() if name not in ("RAW", "FLAC", "MP3")},
    **{".aif": "AIFF", ".aifc": "AIFF", ".oga": "OGG", ".snd": "AU", ".sph": "NIST", ".wave": "WAV"},
}
FFMPEG_FORMATS = {
    ".flac": ("flac", ["flac"]),
    ".mp3": ("mp3", ["libmp3lame"]),
    ".aac": ("adts", ["aac"]),
    ".opus": ("ogg", ["libopus"]),
    ".wv": ("wv", ["wavpack"]),
    ".wma": ("asf", ["wmav2"]),
    **dict.fromkeys([".m4a", ".m4b"], ("ipod", ["aac", "alac"])),
    **dict.fromkeys([".mp4", ".m4v"], ("mp4", ["aac", "libopus", "libmp3lame"])),
    ".mov": ("mov", ["aac", "alac"]),
    **dict.fromkeys([".3gp", ".3gpp", ".3g2", ".3ga"], ("3gp", ["aac"])),
    **dict.fromkeys([".webm", ".weba"], ("webm", ["libopus"])),
    **dict.fromkeys([".mka", ".mkv"], ("matroska", ["flac", "libopus", "aac", "libmp3lame"])),
}
OGG = ("ogg", ["libopus", "flac"])  # an .ogg file may hold these instead of Vorbis, which libsndfile writes
ENCODERS = {"mp3": "libmp3lame", "opus": "libopus"}  # by codec, where their names differ
SUBTYPES = {
    "pcm_u8": "PCM_U8",
    "pcm_s8": "PCM_S8",
    "pcm_s16": "PCM_16",
    "pcm_s24": "PCM_24",
    "pcm_s32": "PCM_32",
    "pcm_f32": "FLOAT",
    "pcm_f64": "DOUBLE",
    "pcm_mulaw": "ULAW",
    "pcm_alaw": "ALAW",
}
SNDFILE_TAGS = ("title", "copyright", "artist", "comment", "date", "album", "license", "tracknumber", "genre")
WRITE_FRAMES = 1 << 15  # libsndfile's Vorbis encoder keeps a whole write on the stack
DEFAULT_BITS_PER_SAMPLE = 2  # of a lossy encoder, when the source gives no bit rate to follow


@dataclass(frozen=True)
class Limits:
    """What an encoder insists on, and does not tell PyAV. Bit rates are in bits per second."""

    channels: int = 8
    rate: int = RATES[1]
    least_bit_rate: int = 8000
    bit_rate_per_channel: int = 1_000_000


LIMITS = {
    "libmp3lame": Limits(channels=2),
    "libopus": Limits(least_bit_rate=6000, bit_rate_per_channel=256_000),
    "wavpack": Limits(channels=MAX_CHANNELS),
    "wmav2": Limits(channels=2, rate=48_000, least_bit_rate=24_000),
}


class WriteError(Exception):
    """Kept apart from UserError, so that it is not blamed on the recording that is being read meanwhile."""


def write_like(source: AudioReader, source_path: Path, blocks: Iterable[Array], target: Path) -> None:
    """Write float blocks of (samples, channels). The target's suffix chooses the format."""
    suffix = target.suffix.lower()
    codec = _codec(source)
    in_ogg = suffix in (".ogg", ".oga") and ENCODERS.get(codec, codec) in OGG[1]
    if suffix not in SNDFILE_FORMATS and suffix not in FFMPEG_FORMATS:
        raise WriteError(f"{target}: the suffix names no audio format that can be written; try .wav or .flac")
    with atomic(target, WriteError) as scratch:
        if in_ogg or suffix in FFMPEG_FORMATS:
            _write_by_ffmpeg(source, source_path, blocks, scratch, *(OGG if in_ogg else FFMPEG_FORMATS[suffix]))
        else:
            _write_by_libsndfile(source, blocks, scratch, SNDFILE_FORMATS[suffix])


def _codec(source: Any) -> str:
    return source.sound.subtype if isinstance(source, WavReader) else source.track.codec_context.codec.canonical_name


def _subtype(source: Any) -> str:
    """libsndfile's name for the source's encoding, or for a depth that loses nothing of it."""
    if isinstance(source, WavReader):
        return str(source.sound.subtype)
    deep = source.track.codec_context.format.name.startswith("s32")
    return SUBTYPES.get(_codec(source).removesuffix("le").removesuffix("be"), "PCM_24" if deep else "PCM_16")


def _tags(source: Any) -> dict[str, str]:
    if isinstance(source, WavReader):
        return dict(source.sound.copy_metadata())
    in_track = source.track.metadata if source.container.format.name == "ogg" else {}
    tags = source.container.metadata | in_track  # PyAV escapes bytes that are not UTF-8, which soundfile cannot write
    return {name: text.encode(errors="surrogateescape").decode(errors="replace") for name, text in tags.items()}


def _write_by_libsndfile(source: AudioReader, blocks: Iterable[Array], path: Path, kind: str) -> None:
    if kind == "WAV" and isinstance(source, WavReader):
        kind = source.sound.format  # RF64 and WAVEX files are named .wav too
    subtype = _subtype(source) if soundfile.check_format(kind, _subtype(source)) else None
    if subtype is not None and subtype.startswith("MPEG"):  # libsndfile reads it in WAV, but does not write it
        subtype = None
    try:
        with soundfile.SoundFile(os.fsencode(path), "w", source.rate, source.channels, subtype, format=kind) as output:
            for name, value in _tags(source).items():
                if name.lower() in SNDFILE_TAGS and value and kind in ("WAV", "WAVEX", "RF64", "AIFF", "CAF", "OGG"):
                    setattr(output, name.lower(), value)
            for block in blocks:
                for start in range(0, len(block), WRITE_FRAMES):
                    part = block[start : start + WRITE_FRAMES]
                    output.write(part if subtype in ("FLOAT", "DOUBLE") else part.clip(-1, 1))
    except soundfile.LibsndfileError as error:
        raise OSError(error.error_string) from error
    except AssertionError as error:  # soundfile asserts that a write was whole
        raise OSError("the write failed; is the disk full?") from error


def _write_by_ffmpeg(
    source: Any, source_path: Path, blocks: Iterable[Array], path: Path, container: str, encoders: list[str]
) -> None:
    import av

    own = ENCODERS.get(_codec(source), _codec(source))
    encoder = av.Codec(own if own in encoders else encoders[0], "w")
    limits = LIMITS.get(encoder.name, Limits())
    if source.channels > limits.channels:
        raise OSError(f"the format holds at most {limits.channels} channels, not {source.channels}; try .wav")
    rates = sorted(encoder.audio_rates or [min(source.rate, limits.rate)])
    rate = next((one for one in rates if one >= source.rate), rates[-1])
    options = {"strict": "unofficial"} if container == "mp4" else {}  # lets it hold MP3 at under 16 kHz
    try:
        with path.open("wb") as file, av.open(file, "w", container, container_options=options) as output:
            track: Any = output.add_stream(encoder.name, rate, layout=_layout(container, encoder.name, source))
            if encoder.lossless:
                deep = _subtype(source) in ("PCM_24", "PCM_32", "FLOAT", "DOUBLE")
                track.codec_context.format = next(
                    one for one in encoder.audio_formats or () if one.name.startswith("s32" if deep else "s16")
                )
            else:
                usual = DEFAULT_BITS_PER_SAMPLE * rate * source.channels
                wanted = _bit_rate(source_path) if own == encoder.name else usual
                most = limits.bit_rate_per_channel * source.channels
                track.codec_context.bit_rate = max(min(wanted, most), limits.least_bit_rate)
            if encoder.name == "libmp3lame" and source.channels == 2:
                # At a constant rate, PyAV's LAME holds back more stereo frames than FFmpeg has room for at the end.
                track.codec_context.options = {"abr": "1"}
            if encoder.name == "libopus" and source.channels > 2:
                track.codec_context.options = {"mapping_family": "1"}  # by default, five or seven change places
            (track if container == "ogg" else output).metadata.update(_tags(source))
            if container in ("flac", "mp3", "ipod") and not isinstance(source, WavReader):
                _copy_cover(source_path, output)
            output.start_encoding()
            if encoder.name == "wmav2":  # the decoder skips one frame more than the encoder puts in front
                lead = round(track.codec_context.frame_size * source.rate / rate)
                blocks = chain([np.zeros((lead, source.channels), np.float32)], blocks)
            packets = _encode(track, blocks, source.rate)
            if container == "mp3":
                packets = _with_whole_delay(packets, track.codec_context.initial_padding)
            if container == "mp4":  # which would give a length to a last packet that is all padding
                packets = (packet for packet in packets if packet.duration)
            for packet in packets:
                output.mux(packet)
    except av.FFmpegError as error:
        raise OSError(f"{encoder.name}, {source.channels} channels at {rate} Hz: {error.strerror}") from error


def _layout(container: str, encoder: str, source: AudioReader) -> str:
    """FFmpeg's name for a layout of the source's channels that the format knows."""
    if source.channels == 3:
        return "3.0"  # the usual one is 2.1, whose last channel would lose all but its bass
    if source.channels == 4 and encoder == "libopus":
        return "quad"
    if source.channels == 7 and encoder == "aac":
        return "7.0"  # in the usual 6.1, the last three channels would change places
    if source.channels == 8 and container == "adts":
        return "7.1(wide)"
    return f"{source.channels}c" if source.channels <= 8 else f"{source.channels} channels"


def _encode(track: Any, blocks: Iterable[Array], rate: int) -> Iterator[Any]:
    import av

    written = 0
    for block in blocks:
        frame = av.AudioFrame.from_ndarray(block.clip(-1, 1).reshape(1, -1), "flt", track.codec_context.layout)
        frame.sample_rate = rate
        frame.time_base = Fraction(1, rate)
        frame.pts = written
        written += len(block)
        yield from track.encode(frame)
    yield from track.encode(None)


def _with_whole_delay(packets: Iterator[Any], delay: int) -> Iterator[Any]:
    """MP3's header tells players how many samples to skip, and FFmpeg copies that count from the first packet alone.

    Below 32 kHz a packet is shorter than the encoder's delay, so the count would be only a part of it.
    """
    for first in islice(packets, 1):
        skip = first.get_sidedata("skip_samples")
        skip.update(struct.pack("<I", delay) + bytes(skip)[4:])
        first.set_sidedata(skip)
        yield first
    yield from packets


def _bit_rate(path: Path) -> int:
    """Measured over the packets, since a variable rate is often missing from the header or wrong there."""
    from edlasr.audio.ffmpeg import open_ffmpeg

    with open_file(path) as file, open_ffmpeg(file, live=False) as source:
        sizes = [(one.size, one.duration or 0) for one in source.container.demux(source.track)]
        coded_bytes, ticks = np.sum(sizes, axis=0)
        if not ticks:
            raise UserError("the file holds no samples")
        return int(round(8 * coded_bytes / float(ticks * source.track.time_base), -3))


def _copy_cover(path: Path, output: Any) -> None:
    from av.stream import Disposition

    from edlasr.audio.ffmpeg import open_ffmpeg

    with open_file(path) as file, open_ffmpeg(file, live=False) as source:
        pictures = [one for one in source.container.streams.video if Disposition.attached_pic in one.disposition]
        for picture in pictures[:1]:
            copy = output.add_stream_from_template(picture)
            copy.disposition = Disposition.attached_pic.value
            packet = next(source.container.demux(picture))
            packet.stream = copy
            packet.pts = 0
            packet.dts = 0
            output.mux(packet)
