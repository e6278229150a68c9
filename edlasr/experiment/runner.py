"""The runner: it starts each job once its inputs exist, unless its arguments, inputs and code are unchanged."""

import logging
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from edlasr.experiment.jobs import Job, JobGraph
from edlasr.experiment.pool import Notices, Pool
from edlasr.experiment.records import OUTDATED, Digests, Records
from edlasr.experiment.script import Stage

log = logging.getLogger(__name__)

# Runs a job on this many cores, wherever it is sent, with this log. It returns what the job had to say.
Execute = Callable[[Job, int, Path], Notices]


class Runner:
    """One run of the jobs up to the stage `last`. Those of the stage `forced` are redone in any case."""

    def __init__(self, graph: JobGraph, folder: Path, forced: int | None, last: int, execute: Execute) -> None:
        self.graph = graph
        self.records = Records(folder)
        self.forced = forced
        self.asked = graph.up_to(last)
        self.execute = execute
        self.current: set[Job] = set()
        self.stale: dict[Job, tuple[str, Digests]] = {}  # with why, and the marks of their present inputs
        self.running: dict[Job, int] = {}  # with their cores
        self.announced: set[Stage] = set()

    def run(self, pool: Pool) -> None:
        self.records.retire_all_but(self.graph.jobs)
        self._review()
        for job in reversed(self.graph.in_order):
            if job not in self.current:
                self.records.set_aside(job.writes)
        try:
            with closing(pool):
                while self._start_jobs(pool):
                    self._finish(*pool.next_finished())
                    self._review()
        finally:
            for job in self.running:
                self.records.remove(job.writes)
                self.records.remove(scratch for path in job.writes for scratch in path.parent.glob(".part-*"))
        if len(self.current) == len(self.graph.jobs):
            self.records.remove([self.records.folder / OUTDATED])

    def _review(self) -> None:
        """Judge each job whose inputs are all there now."""
        for job in self.graph.in_order:
            if job in self.current or job in self.stale or not self.graph.parents[job] <= self.current:
                continue
            marks = self.records.marks(job)
            reason = self.records.staleness(job, marks) or ("asked for" if job.stage.number == self.forced else None)
            if reason:
                self.stale[job] = reason, marks
            else:
                self.records.restore(job)
                self.current.add(job)
        for stage in sorted({job.stage for job in self.asked} - self.announced):
            if all(job in self.current for job in self.asked if job.stage == stage):
                self._announce(stage, "up to date")

    def _start_jobs(self, pool: Pool) -> bool:
        """Start stale jobs in the script's order, while cores are free. Returns whether any job is running."""
        size = pool.size
        for job in self.graph.jobs:
            if job not in self.stale or job in self.running or job not in self.asked:
                continue
            cores = job.cores or max(pool.local_cores // self.graph.peers[job], 1)
            if self.running and sum(self.running.values()) + cores > size:
                break
            reason = self.stale[job][0]
            self._announce(job.stage, reason)
            log.info("  %s %s (%s)", job.command[0], job.name, reason)
            self.records.begin(job)
            self.running[job] = cores
            pool.submit(job, partial(self.execute, job, cores, self.records.log_of(job)))
        return bool(self.running)

    def _finish(self, job: Job, notices: Notices) -> None:
        for notice in notices:
            log.handle(notice)
        self.records.finish(job, self.stale.pop(job)[1])
        del self.running[job]
        self.current.add(job)

    def _announce(self, stage: Stage, reason: str) -> None:
        if stage not in self.announced:
            self.announced.add(stage)
            log.info("Stage %d: %s (%s)", stage.number, stage.title, reason)
