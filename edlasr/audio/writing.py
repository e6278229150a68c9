"""Writing a processed recording in the manner of its source: the same encoding, bit rate, tags and cover picture."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from edlasr.arrays import Array
from edlasr.audio.reading import AudioReader, WavReader, open_file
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


class WriteError(Exception):
    """Kept apart from UserError, so that it is not blamed on the recording that is being read meanwhile."""


def write_like(source: AudioReader, source_path: Path, blocks: Iterable[Array], target: Path) -> None:
    """Write float blocks of (samples, channels). The target's suffix chooses the format."""
    suffix, codec = target.suffix.lower(), _codec(source)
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
    rates = sorted(encoder.audio_rates or [source.rate])
    rate = next((one for one in rates if one >= source.rate), rates[-1])
    layout = f"{source.channels}c"
    try:
        with path.open("wb") as file, av.open(file, "w", container) as output:
            track: Any = output.add_stream(encoder.name, rate, layout=layout)
            if encoder.lossless:
                deep = _subtype(source) in ("PCM_24", "PCM_32", "FLOAT", "DOUBLE")
                track.codec_context.format = next(
                    one for one in encoder.audio_formats or () if one.name.startswith("s32" if deep else "s16")
                )
            else:
                usual = DEFAULT_BITS_PER_SAMPLE * rate * source.channels
                track.codec_context.bit_rate = _bit_rate(source_path) if own == encoder.name else usual
            (track if container == "ogg" else output).metadata.update(_tags(source))
            if container in ("flac", "mp3", "ipod") and not isinstance(source, WavReader):
                _copy_cover(source_path, output)
            written = 0
            for block in blocks:
                frame = av.AudioFrame.from_ndarray(block.clip(-1, 1).reshape(1, -1), "flt", layout)
                frame.sample_rate, frame.pts = source.rate, written
                written += len(block)
                output.mux(track.encode(frame))
            output.mux(track.encode(None))
    except av.FFmpegError as error:
        raise OSError(f"{encoder.name}, {source.channels} channels at {rate} Hz: {error.strerror}") from error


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
            packet.stream, packet.pts, packet.dts = copy, 0, 0
            output.mux(packet)
