"""What each job was last given and what it wrote, so that every file in an experiment follows from present inputs.

A record in `done/` has digests of the job's arguments, code, inputs and outputs. An output that is not known to be
current waits in `outdated/`. It comes back if its job's inputs turn out unchanged.
"""

import json
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from edlasr.experiment.contents import Contents
from edlasr.experiment.jobs import Job
from edlasr.files import read_text, resolved, short_hash, write_text

DONE, LOGS, OUTDATED = "done", "log", "outdated"
INPUTS_NAMED = 20  # a job with more, such as the files of a corpus, has one digest for them all

Digests = dict[str, str | None]


class Records:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._contents = Contents()

    def log_of(self, job: Job) -> Path:
        return self.folder / LOGS / f"{job.name}.log"

    def marks(self, job: Job) -> Digests:
        """A digest of each thing that the job depends on, by the name that messages give it."""
        inputs: Digests = {self._shown(path): self._contents.of_input(path, job.runs_pipes) for path in job.reads}
        if len(inputs) > INPUTS_NAMED:
            inputs = {"the input files": short_hash(inputs)}
        return {"its arguments": short_hash(job.arguments), "its code": job.code, **inputs}

    def staleness(self, job: Job, marks: Digests) -> str | None:
        """Why the job must be redone, if it must."""
        inputs, outputs = _read(self._record_of(job))
        if not inputs:
            return "not done yet"
        if changed := [name for name in marks if inputs.get(name) != marks[name]] or list(inputs.keys() - marks):
            return f"stale: {', '.join(changed)} changed"
        for path in job.writes:
            found = self._contents.of_output(path if path.exists() else self._aside(path))
            if found != outputs.get(self._shown(path)) and (path.exists() or outputs.get(self._shown(path))):
                return f"stale: {self._shown(path)} is missing or altered"
        return None

    def begin(self, job: Job) -> None:
        """The record names the outputs at once, so that none is left unowned if the run is killed."""
        self._write(job, {}, dict.fromkeys(map(self._shown, job.writes)))

    def finish(self, job: Job, marks: Digests) -> None:
        self._write(job, marks, {self._shown(path): self._contents.of_output(path) for path in job.writes})
        self.remove(map(self._aside, job.writes))

    def set_aside(self, paths: Iterable[Path]) -> None:
        for path in filter(os.path.lexists, paths):
            self._move(path, self._aside(path))

    def restore(self, job: Job) -> None:
        outputs = _read(self._record_of(job))[1]
        for path in job.writes:
            if outputs.get(self._shown(path)) and not path.exists():
                self._move(self._aside(path), path)

    def retire_all_but(self, jobs: Sequence[Job]) -> None:
        """Set aside the outputs of jobs that have left the recipe. A record is not trusted to point elsewhere."""
        current = set(map(self._record_of, jobs))
        for record in set((self.folder / DONE).rglob("*.json")) - current:
            paths = (self.folder / name for name in _read(record)[1])
            self.set_aside(path for path in paths if self.folder in resolved(path).parents and ".." not in path.parts)
            self.remove([record, self.folder / LOGS / record.relative_to(self.folder / DONE).with_suffix(".log")])

    def remove(self, paths: Iterable[Path]) -> None:
        for path in filter(os.path.lexists, paths):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
            self._prune(path.parent)

    def _move(self, source: Path, target: Path) -> None:
        self.remove([target])
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)
        self._prune(source.parent)

    def _prune(self, folder: Path) -> None:
        """Remove the folder if it is empty, and likewise those above it."""
        with suppress(OSError):
            while folder != self.folder:
                folder.rmdir()
                folder = folder.parent

    def _write(self, job: Job, inputs: Digests, outputs: Digests) -> None:
        write_text(self._record_of(job), json.dumps({"inputs": inputs, "outputs": outputs}, indent=1))

    def _record_of(self, job: Job) -> Path:
        return self.folder / DONE / f"{job.name}.json"

    def _aside(self, path: Path) -> Path:
        return self.folder / OUTDATED / path.relative_to(self.folder)

    def _shown(self, path: Path) -> str:
        return str(path.relative_to(self.folder) if path.is_relative_to(self.folder) else path)


def _read(record: Path) -> tuple[Digests, Digests]:
    """Its inputs and its outputs. A record that is missing or damaged has none."""
    try:
        content = json.loads(read_text(record))
        return dict(content["inputs"]), dict(content["outputs"])
    except ValueError, KeyError, TypeError:
        return {}, {}
