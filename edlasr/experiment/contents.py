"""The content of a job's files, as digests. A folder stands for all that it holds, and a wav.scp for its audio too."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from edlasr.corpus.datadir import survey_datadir
from edlasr.corpus.utterance import Utterance
from edlasr.errors import blame
from edlasr.files import digest, short_hash


def files_in(path: Path) -> list[str]:
    """The file itself, or the files under a folder that are not hidden, in order."""
    if not path.is_dir():
        return [str(path)] if path.exists() else []
    found = []
    for parent, folders, names in os.walk(path, followlinks=True):
        here = Path(parent).resolve()
        folders[:] = [name for name in folders if name[0] != "." and not here.is_relative_to((here / name).resolve())]
        found += [os.path.join(parent, name) for name in names if name[0] != "."]  # noqa: PTH118
    return sorted(found)


def files_behind(paths: Iterable[Path]) -> Iterator[str]:
    """Every file that is read for these paths."""
    for file in (file for path in paths for file in files_in(path)):
        yield file
        yield from filter(None, (one.path for one in _recordings(file, runs_pipes=False)))


def _recordings(file: str, runs_pipes: bool) -> list[Utterance]:
    """One utterance for each recording of a wav.scp. Any fault in its tables is for the job to report."""
    if not file.endswith(f"{os.sep}wav.scp"):
        return []
    return list({one.source: one for one in survey_datadir(Path(file).parent, False, runs_pipes)[0]}.values())


class Contents:
    """Within one run, a file that has not been touched is hashed once."""

    def __init__(self) -> None:
        self._digests: dict[tuple[object, ...], str | None] = {}

    def of_output(self, path: Path) -> str | None:
        """The same wherever the file or folder is moved. None if there is none."""
        if not path.exists():
            return None
        return short_hash([(file[len(str(path)) :], self._digest(file)) for file in files_in(path)])

    def of_input(self, path: Path, runs_pipes: bool) -> str:
        """The commands of a wav.scp are run, as only their output shows a change."""
        files = files_in(path)
        recordings = [one for file in files for one in _recordings(file, runs_pipes)]
        audio = [self._digest(one.path) if one.path else _output_digest(one) for one in recordings]
        return short_hash([[(file, self._digest(file)) for file in files], audio])

    def _digest(self, file: str) -> str | None:
        try:
            status = os.stat(file)  # noqa: PTH116
        except OSError, ValueError:
            return None
        key = file, status.st_ino, status.st_size, status.st_mtime_ns
        if key not in self._digests:
            self._digests[key] = digest(file)
        return self._digests[key]


def _output_digest(utterance: Utterance) -> str:
    with blame(f"utterance {utterance.id}: {utterance.source}"), utterance.open() as file:
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
