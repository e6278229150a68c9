"""A recipe's jobs, and the order that their files put them in."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from edlasr.errors import UserError
from edlasr.experiment.script import Stage


@dataclass(frozen=True, eq=False)
class Job:
    """An `edlasr` command, with the absolute paths that it reads and writes.

    Attributes
    ----------
    name
        Its first output, relative to the experiment. Its log and its record are called after that.
    arguments
        The command as far as it decides the result, which --jobs does not.
    code
        A digest of the code that it runs.
    cores
        What its own --jobs asks for. With None, the runner adds that option.
    runs_pipes
        Whether it runs the commands in a wav.scp, whose output is then an input too.
    """

    name: str
    stage: Stage
    system: str
    command: tuple[str, ...]
    arguments: str
    reads: Sequence[Path]
    writes: Sequence[Path]
    code: str
    cores: int | None = None
    runs_pipes: bool = False


class JobGraph:
    """A job needs those that write its inputs. It also waits for any that write into a folder which it reads."""

    def __init__(self, jobs: Sequence[Job], is_wanted: Callable[[Job], bool]) -> None:
        self._writers: dict[Path, Job] = {}
        for job in jobs:
            for path in job.writes:
                if self._writers.setdefault(path, job) is not job:
                    raise UserError(f"{path}: two different jobs write this")
        for path in self._writers:
            if any(folder in self._writers for folder in path.parents):
                raise UserError(f"{path}: lies in a folder that another job writes whole")
        needs = {job: self._needed_by(job) for job in jobs}
        chosen = _closure(filter(is_wanted, jobs), needs)
        self.jobs = [job for job in jobs if job in chosen]
        self._inside: dict[Path, set[Job]] = defaultdict(set)
        for job in self.jobs:
            for folder in (folder for path in job.writes for folder in path.parents):
                self._inside[folder].add(job)
        self.parents = {
            job: needs[job].union(*(self._inside.get(_normal(path), ()) for path in job.reads)) for job in self.jobs
        }
        try:
            self.in_order = list(TopologicalSorter(self.parents).static_order())
        except CycleError as error:
            names = ", ".join(job.name for job in error.args[1][1:])
            raise UserError(f"these jobs wait for their own outputs: {names}") from None

    def up_to(self, stage: int) -> set[Job]:
        """The jobs of the stages up to this one, and any that they wait for."""
        return _closure((job for job in self.jobs if job.stage.number <= stage), self.parents)

    def outside_inputs(self) -> list[Path]:
        """What the jobs read, and none of them writes."""
        paths = (path for job in self.jobs for path in job.reads)
        return [path for path in paths if not (self._writer_of(path) or _normal(path) in self._inside)]

    @cached_property
    def peers(self) -> dict[Job, int]:
        """For each job, how many of its stage can run beside one another."""
        depths: dict[Job, int] = {}
        for job in self.in_order:
            depths[job] = max((depths[one] + 1 for one in self.parents[job] if one.stage == job.stage), default=0)
        counts = Counter((job.stage, depths[job]) for job in self.jobs)
        return {job: counts[job.stage, depths[job]] for job in self.jobs}

    def _needed_by(self, job: Job) -> set[Job]:
        writers = {writer: path for path in job.reads if (writer := self._writer_of(path))}
        if job in writers:
            raise UserError(
                f"{job.writes[0]}: the output would overwrite the input {writers[job]}; choose another --exp"
            )
        return set(writers)

    def _writer_of(self, path: Path) -> Job | None:
        path = _normal(path)
        return next((self._writers[place] for place in [path, *path.parents] if place in self._writers), None)


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _closure(jobs: Iterable[Job], parents: dict[Job, set[Job]]) -> set[Job]:
    found = set()
    waiting = list(jobs)
    while waiting:
        if (job := waiting.pop()) not in found:
            found.add(job)
            waiting += parents[job]
    return found
