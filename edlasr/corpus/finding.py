"""Finding the recordings under a folder."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from edlasr.errors import UserError
from edlasr.files import PathLike

_SUFFIXES = (
    "aif aifc aiff au caf nist rf64 snd sph voc w64 wav wave "  # uncompressed
    "aac ac3 amr ape awb flac m4a m4b mka mp2 mp3 mpga oga ogg opus shn spx weba wma wv "  # compressed
    "3g2 3ga 3gp 3gpp avi flv m4v mkv mov mp4 mpeg mpg mts ogv webm wmv"  # video, or what phones and browsers record
)
AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split())
PREPARED = ".prepared.json"  # marks a folder that `prepare` wrote, and lists what it wrote
COPY_NAME = re.compile(r"[0-9a-f]{20}\.wav")  # of a recording that `prepare` copied into its folder `audio`
KINDS_SHOWN = 8

log = logging.getLogger(__name__)


def audio_files(folder: PathLike, skip: Callable[[Path], bool] = lambda _: False) -> list[Path]:
    """Every recording under a folder, sorted. Other files are listed in a notice, by suffix.

    Hidden files and folders are passed over, and so are the folders that `skip` names.
    """
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        here = Path(parent).resolve()
        folders[:] = [
            name
            for name in sorted(folders)
            if not (name.startswith(".") or here.is_relative_to((here / name).resolve()) or skip(Path(parent, name)))
        ]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    _report_others(folder, [path for path in found if path.suffix.lower() not in AUDIO_SUFFIXES])
    return sorted(path for path in found if path.suffix.lower() in AUDIO_SUFFIXES)


def named_recordings(paths: Iterable[PathLike]) -> list[Path]:
    """Each path is a recording, or a folder that holds some."""
    found = []
    for path in map(Path, paths):
        if not (own := audio_files(path) if path.is_dir() else [path]):
            raise UserError(f"{path}: holds no audio files")
        found += own
    return found


def _report_others(folder: PathLike, others: list[Path]) -> None:
    counts = Counter(path.suffix.lower() for path in others)
    examples = {one.suffix.lower(): one for one in others}
    kinds = [
        str(examples[suffix].relative_to(folder)) + (f" and {count - 1} more like it" if count > 1 else "")
        for suffix, count in counts.most_common(KINDS_SHOWN)
    ]
    if kinds:
        more = "; and other kinds" if len(counts) > KINDS_SHOWN else ""
        log.warning("%s: passed over what is not named as audio: %s%s", folder, "; ".join(kinds), more)


def _refuse(error: OSError) -> None:
    raise UserError(f"{error.filename}: {error.strerror}") from error
