"""Denoising files and folders of files."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from edlasr.audio.reading import open_audio, read_blocks
from edlasr.audio.writing import WriteError, write_like
from edlasr.corpus.finding import audio_files
from edlasr.enhance.denoiser import Denoiser
from edlasr.errors import UserError
from edlasr.files import PathLike, remove_scratch, resolved
from edlasr.workers import Workers, batched

FILES_PER_TASK = 16


def plan_outputs(source: PathLike, target: PathLike) -> list[tuple[Path, Path]]:
    """Each recording, and where its denoised copy goes."""
    source, target = Path(source), Path(target)
    if not source.is_dir():
        return [(source, target / source.name if resolved(target).is_dir() else target)]
    if resolved(source) in resolved(target).parents:
        raise UserError(f"{target}: the output folder must lie outside the input folder {source}")
    if not (paths := audio_files(source)):
        raise UserError(f"{source}: holds no audio files")
    return [(path, target / path.relative_to(source)) for path in paths]


def denoise_files(denoiser: Denoiser, pairs: list[tuple[Path, Path]], workers: Workers) -> Iterator[str]:
    """Write every output that can be written, and yield what went wrong with each of the others."""
    first = 1 if denoiser.noise is not None or denoiser.speech else 0
    yield from _try_each(denoiser, pairs[:first])  # here, so that the workers are sent what the denoiser learns
    chunks = batched(pairs[first:], min(FILES_PER_TASK, math.ceil(len(pairs) / workers.count)))
    try:
        for problems in workers.map(partial(_try_each, denoiser), chunks, "denoising"):
            yield from problems
    except BaseException:  # the workers have been killed, and could not tidy up
        remove_scratch(target for _, target in pairs)
        raise


def _try_each(denoiser: Denoiser, pairs: list[tuple[Path, Path]]) -> list[str]:
    problems = []
    for source, target in pairs:
        try:
            denoise_file(denoiser, source, target)
        except (UserError, WriteError) as error:
            problems.append(str(error))
    return problems


def denoise_file(denoiser: Denoiser, source: Path, target: Path) -> None:
    with open_audio(source) as reader:
        write_like(reader, source, denoiser.stream(read_blocks(reader), reader.rate), target)
