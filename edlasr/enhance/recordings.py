"""Denoising files and folders of files."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from edlasr.corpus.audio import audio_files, open_audio, read_blocks
from edlasr.enhance.denoiser import Denoiser
from edlasr.errors import UserError, blame
from edlasr.files import PathLike, atomic, identity
from edlasr.jobs import Workers, batched

FILES_PER_TASK = 16
FORMATS = {"AIF": "AIFF", "AIFC": "AIFF", "OGA": "OGG", "OPUS": "OGG", "SND": "AU", "SPH": "NIST", "WAVE": "WAV"}
WRITE_FRAMES = 1 << 15  # libsndfile's Vorbis encoder keeps a whole write on the stack


def plan_outputs(source: PathLike, target: PathLike, others: list[PathLike]) -> list[tuple[Path, Path]]:
    """Each recording and its output. No output may be a recording, or one of the `others` that are read."""
    source, target = Path(source), Path(target)
    if source.is_dir():
        inside = target.resolve() != source.resolve() and target.resolve().is_relative_to(source.resolve())
        if inside:
            raise UserError(f"{target}: the output folder must lie outside the input folder {source}")
        pairs = [(path, target / path.relative_to(source)) for path in audio_files(source)]
        if not pairs:
            raise UserError(f"{source}: holds no audio files")
    else:
        pairs = [(source, target / source.name if target.is_dir() else target)]
    inputs = {identity(path): path for path in [*(path for path, _ in pairs), *others]}
    for _, output in pairs:
        if output.exists() and identity(output) in inputs:
            raise UserError(f"{output}: the output would overwrite the input {inputs[identity(output)]}")
    return pairs


def denoise_files(denoiser: Denoiser, pairs: list[tuple[Path, Path]], workers: Workers) -> Iterator[str]:
    """Write every output that can be written, and yield what went wrong with each of the others."""
    yield from _try_each(denoiser, pairs[:1])  # here, so that the workers are sent what the denoiser learns from it
    size = min(FILES_PER_TASK, -(-len(pairs) // workers.count))
    for problems in workers.map(partial(_try_each, denoiser), batched(pairs[1:], size), "denoising"):
        yield from problems


def _try_each(denoiser: Denoiser, pairs: list[tuple[Path, Path]]) -> list[str]:
    problems = []
    for source, target in pairs:
        try:
            denoise_file(denoiser, source, target)
        except UserError as error:
            problems.append(str(error))
    return problems


def denoise_file(denoiser: Denoiser, source: Path, target: Path) -> None:
    """The target's suffix chooses its format. It keeps the source's encoding where that format has it."""
    suffix = target.suffix[1:].upper()
    kind = FORMATS.get(suffix, suffix)
    if kind not in soundfile.available_formats() or kind == "RAW":
        with open_audio(source):  # an unreadable source is the first thing to say
            raise UserError(f"{target}: the suffix names no audio format that can be written; try .wav or .flac")
    with open_audio(source) as sound, atomic(target) as scratch:
        encoding = "OPUS" if suffix == "OPUS" else sound.subtype
        lossy_elsewhere = encoding.startswith("MPEG") and kind != "MP3"
        encoding = encoding if soundfile.check_format(kind, encoding) and not lossy_elsewhere else None
        with blame(source):
            blocks = denoiser.stream((block.reshape(len(block), -1) for block in read_blocks(sound)), sound.samplerate)
        try:
            output = soundfile.SoundFile(
                os.fsencode(scratch), "w", sound.samplerate, sound.channels, encoding, format=kind
            )
        except soundfile.LibsndfileError as error:
            raise UserError(f"{target}: cannot write: {error.error_string}") from error
        with output, blame(source):
            for block in blocks:
                if encoding not in ("FLOAT", "DOUBLE"):
                    np.clip(block, -1, 1, out=block)
                for start in range(0, len(block), WRITE_FRAMES):
                    _write(output, block[start : start + WRITE_FRAMES])


def _write(output: soundfile.SoundFile, block: np.ndarray) -> None:
    """A failure is raised as an OSError, so that it is blamed on the output."""
    try:
        output.write(block)
    except (soundfile.LibsndfileError, AssertionError) as error:  # soundfile asserts that a write was whole
        raise OSError("the write failed; is the disk full?") from error
