"""Audio in and out."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import ArrayLike

from edlasr.arrays import Array
from edlasr.errors import UserError, blame, require_whole
from edlasr.files import PathLike

Sound = tuple[Array, int]  # mono float32 samples, and their rate

BLOCK_FRAMES = 1 << 17
MOST_CHANNELS = 1024
RATES = (4000, 384_000)  # for recognition
AUDIO_SUFFIXES = frozenset(
    {".aif", ".aifc", ".aiff", ".au", ".caf", ".flac", ".mp3", ".nist", ".oga", ".ogg", ".opus", ".rf64", ".snd"}
    | {".sph", ".voc", ".w64", ".wav", ".wave"}
)
UNDECODABLE_SUFFIXES = frozenset({".3gp", ".aac", ".amr", ".m4a", ".mp4", ".webm", ".wma"})  # what phones record


@contextmanager
def open_audio(path: PathLike, content: bytes | None = None) -> Iterator[soundfile.SoundFile]:
    """Open a file for reading, or its `content` if that is at hand. Failures to open or to decode are UserErrors."""
    try:
        with soundfile.SoundFile(os.fsencode(path) if content is None else io.BytesIO(content)) as sound:
            yield sound
    except soundfile.LibsndfileError as error:
        cause = _file_problem(Path(path)) if content is None else None
        raise UserError(f"{path}: {cause or f'damaged, or not audio ({error.error_string})'}") from error
    except TypeError as error:
        if Path(path).suffix.lower() != ".raw":
            raise
        raise UserError(f"{path}: raw samples have no header to give their rate; convert the file to WAV") from error


def _file_problem(path: Path) -> str | None:
    """libsndfile reports each of these as a system error or an unknown format."""
    try:
        with path.open("rb") as file:
            if not file.read(1):
                return "the file is empty"
    except OSError as error:
        return error.strerror
    if path.suffix.lower() in UNDECODABLE_SUFFIXES:
        return f"{path.suffix} audio cannot be decoded; convert it to WAV or FLAC, for example with ffmpeg"
    return None


def read_audio(path: PathLike, seconds: float | None = None) -> Sound:
    """The whole recording, or its first `seconds`."""
    with open_audio(path) as sound, blame(path):
        frames = sound.frames if seconds is None else min(sound.frames, round(seconds * sound.samplerate))
        return to_mono(read_frames(sound, frames)), sound.samplerate


def read_frames(sound: soundfile.SoundFile, frames: int) -> Array:
    """The next `frames` of an open file, as float32 (samples,) or (samples, channels)."""
    samples = _read(sound, frames)
    if not len(samples):
        raise UserError("the file holds no samples")
    return samples


def read_blocks(sound: soundfile.SoundFile) -> Iterator[Array]:
    """An open file a little at a time, shaped as by `read_frames`."""
    block = read_frames(sound, BLOCK_FRAMES)
    while len(block):
        yield block
        block = _read(sound, BLOCK_FRAMES)


def _read(sound: soundfile.SoundFile, frames: int) -> Array:
    return to_float(sound.read(frames, "int16" if sound.subtype == "PCM_16" else "float32"))  # numpy converts faster


def to_float(samples: ArrayLike) -> Array:
    """Samples as float32 with full scale at 1. Integers are scaled by their type; unsigned ones are centred."""
    array = np.asarray(samples)
    if array.ndim not in (1, 2) or (array.ndim == 2 and not 0 < array.shape[1] <= MOST_CHANNELS):
        raise UserError(f"samples must have the shape (samples,) or (samples, channels), not {array.shape}")
    if array.dtype == np.int64:  # what a list of whole numbers becomes; no recording has 64 bits
        array = array.astype(np.int16 if (array == array.astype(np.int16)).all() else np.int32)
    if array.dtype.kind in "iu":
        half = np.float32(2.0 ** (8 * array.itemsize - 1))
        scaled = array.astype(np.float32)
        scaled /= half
        return scaled if array.dtype.kind == "i" else scaled - np.float32(1)
    if array.dtype.kind != "f":
        raise UserError(f"samples must be integers or floats, not {array.dtype}")
    array = array.astype(np.float32, copy=False)
    if not np.isfinite(array).all():
        raise UserError("some samples are NaN or infinite")
    return array


def require_rate(rate: int) -> int:
    require_whole("the sample rate", rate, *RATES)
    return int(rate)


def to_mono(samples: Array) -> Array:
    """The mean of the channels of (samples, channels)."""
    if samples.ndim == 1:
        return samples
    return samples @ np.full(samples.shape[1], 1 / samples.shape[1], np.float32)


def resample(samples: Array, rate: int, new_rate: int) -> Array:
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)


def wav_bytes(samples: Array, rate: int) -> bytes:
    """A 16-bit WAV file, the one format that Kaldi reads.

    The level moves by a power of two until the peak fits, so quiet audio keeps its detail and 16-bit audio is exact.
    """
    peak = max(float(samples.max()), -float(samples.min()) * 0.99999, 1e-20)
    whole = np.rint(samples * 2.0 ** (14 - np.floor(np.log2(peak)))).clip(-(2**15), 2**15 - 1).astype("<i2")
    file = io.BytesIO()
    soundfile.write(file, whole, rate, format="WAV")
    return file.getvalue()


def is_kaldi_wav(path: PathLike) -> bool:
    with open_audio(path) as sound:
        return (sound.format, sound.subtype, sound.channels) == ("WAV", "PCM_16", 1)


def audio_files(folder: PathLike) -> list[Path]:
    """Every recording under a folder, sorted, without hidden files and folders.

    Formats that cannot be decoded are listed too, so that they are reported instead of passed over.
    """
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        here = Path(parent).resolve()
        folders[:] = [
            name for name in folders if not name.startswith(".") and not here.is_relative_to((here / name).resolve())
        ]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in AUDIO_SUFFIXES | UNDECODABLE_SUFFIXES)


def _refuse(error: OSError) -> None:
    raise UserError(f"{error.filename}: {error.strerror}") from error
