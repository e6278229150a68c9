"""Where a recipe's jobs run, each whole on one worker: in this process, in local ones, or on a Dask cluster."""

import logging
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, ProcessPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from edlasr.errors import UserError
from edlasr.experiment.jobs import Job
from edlasr.workers import WORKER_DIED, all_cores, run_in, start_worker, stop_idle_workers, workers_deaf_to_ctrl_c

log = logging.getLogger(__name__)

Notices = list[logging.LogRecord]  # what a job had to say, which this process has yet to show
Task = Callable[[], Notices]


class Pool:
    """One job at a time, in this process."""

    local_cores = 1  # how many a single job may spread over

    def __init__(self) -> None:
        self._pending: dict[Any, Job] = {}

    @staticmethod
    def of(cores: int | None, scheduler: str | None) -> Pool:
        if scheduler is not None:
            return ClusterPool(scheduler)
        cores = cores or all_cores()
        return Pool() if cores == 1 else ProcessPool(cores)

    @property
    def size(self) -> int:
        """How many cores there are for all jobs."""
        return self.local_cores

    def submit(self, job: Job, task: Task) -> None:
        self._pending[task] = job

    def next_finished(self) -> tuple[Job, Notices]:
        """Wait for any job. Its error, if it fails, is raised here."""
        task, job = self._pending.popitem()
        run_in(Path.cwd(), task)
        return job, []

    def close(self) -> None:
        """Stop the jobs that still run."""


class ProcessPool(Pool):
    def __init__(self, cores: int) -> None:
        super().__init__()
        self.local_cores = cores
        self._executor = ProcessPoolExecutor(cores, multiprocessing.get_context("spawn"), _start_quiet_worker)
        self._bystanders = set(multiprocessing.active_children())

    def submit(self, job: Job, task: Task) -> None:
        with workers_deaf_to_ctrl_c():
            self._pending[self._executor.submit(_run_and_release, Path.cwd(), task)] = job

    def next_finished(self) -> tuple[Job, Notices]:
        future = next(iter(wait(self._pending, return_when=FIRST_COMPLETED).done))
        try:
            return self._pending.pop(future), future.result()
        except BrokenExecutor as error:
            raise UserError(WORKER_DIED) from error

    def close(self) -> None:
        for worker in set(multiprocessing.active_children()) - self._bystanders:
            worker.kill()
        self._executor.shutdown()


def _start_quiet_worker() -> None:
    os.environ["TQDM_DISABLE"] = "1"  # the bars of several jobs would overwrite one another
    os.environ["PYTHONWARNINGS"] = "ignore:resource_tracker"  # it tidies up after a killed worker, and says so
    start_worker()


def _run_and_release(folder: Path, task: Task) -> Notices:
    try:
        return run_in(folder, task)
    finally:
        stop_idle_workers()


class ClusterPool(Pool):
    def __init__(self, address: str) -> None:
        super().__init__()
        try:
            from distributed import Client
        except ImportError as error:
            raise UserError("--scheduler needs Dask: install edlasr with its `cluster` extra") from error
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it logs tracebacks for the failures reported here
        self.address = address
        try:
            self._client: Any = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(f"{address}: cannot reach a Dask scheduler ({error})") from error
        if not self._client.nthreads():
            log.warning("%s has no workers yet; waiting for one.", address)

    @property
    def size(self) -> int:
        with self._failures():
            return max(sum(self._client.nthreads().values()), 1)

    def submit(self, job: Job, task: Task) -> None:
        with self._failures():  # the task is wrapped, or Dask would look inside it
            self._pending[self._client.submit(partial(run_in, Path.cwd(), task), pure=False)] = job

    def next_finished(self) -> tuple[Job, Notices]:
        from distributed import as_completed

        with self._failures():
            future = next(as_completed(self._pending, loop=self._client.loop))
            return self._pending.pop(future), future.result()

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _failures(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker as error:
            raise UserError(f"{self.address}: a job keeps killing its worker, perhaps for lack of memory") from error
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise UserError(f"{self.address}: lost the Dask scheduler; run again to resume") from error
