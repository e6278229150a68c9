"""Mapping work over local processes (joblib), with results in the order of the work."""

import gc
import math
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from edlasr.errors import UserError

WORKER_DIED = "a worker process died, perhaps for lack of memory; try fewer jobs"
WORTH_STARTING_SECONDS = 2.5


def all_cores() -> int:
    """The cores that this process may use, within its affinity and any container's quota. It imports numpy."""
    from joblib import cpu_count

    return int(cpu_count())


def batched[T](items: Sequence[T], size: int) -> list[Sequence[T]]:
    """Fixed-size chunks. Sums taken chunk by chunk come out the same for any number of workers."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def subsample[T](items: Sequence[T], max_size: int, turn: int = 0) -> Sequence[T]:
    """At most `max_size` items, evenly spaced. Another `turn` gives other items, if there are any."""
    step = max(math.ceil(len(items) / max_size), 1)
    return items[turn % step :: step]


def progress[T](items: Iterable[T], label: str | None, total: int | None = None) -> Iterable[T]:
    """With a `label`, a terminal gets a progress bar."""
    if label is None or not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, leave=False, delay=0.5)


def sweep_seldom() -> None:
    """For edlasr's own processes. numba makes this many objects as it loads, and each sweep would visit them all."""
    gc.set_threshold(200_000)


def one_blas_thread() -> AbstractContextManager[Any]:
    """The matrix products here are small: threads slow them, and would make results depend on their number."""
    return _blas().limit(limits=1)  # type: ignore[no-any-return]


@cache
def _blas() -> Any:
    import numpy  # noqa: F401  (its BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@dataclass(frozen=True)
class Workers:
    """Where work runs: in this process, or in `jobs` others.

    By default there is a job for each core. Starting processes takes about a second. With `on_demand`, work stays here
    until it would repay that.
    """

    jobs: int | None = None
    on_demand: bool = False
    _durations: list[float] = field(default_factory=list, repr=False, compare=False)  # of the tasks that stayed here

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UserError(f"the number of jobs must be at least 1, not {self.jobs}")

    @cached_property
    def count(self) -> int:
        """The number of local processes. The cores are counted late, so that short work never imports joblib."""
        return self.jobs or all_cores()

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T], label: str | None = None) -> Iterator[R]:
        """Lazily yield `function(item)`. Functions and items must be picklable."""
        items = list(items)
        return iter(progress(self._results(function, items), label, len(items)))

    def _results[T, R](self, function: Callable[[T], R], items: list[T]) -> Iterator[R]:
        if len(items) < 2:
            yield from map(function, items)
            return
        done = 0
        while self.on_demand and done < len(items) and not self._worth_starting(len(items) - done):
            began = time.perf_counter()
            result = function(items[done])
            self._durations.append(time.perf_counter() - began)
            done += 1
            yield result
        if done == len(items):
            return
        if self.count == 1:
            yield from map(function, items[done:])
            return
        yield from _on_processes(
            self.count, [partial(run_in, Path.cwd(), partial(function, item)) for item in items[done:]]
        )

    def _worth_starting(self, tasks_left: int) -> bool:
        """The first task also pays for loading, so it does not predict the others."""
        expected = tasks_left * min(self._durations[-2:]) if len(self._durations) > 1 else 0
        if sum(self._durations) + expected < WORTH_STARTING_SECONDS:
            return False
        self._durations.append(WORTH_STARTING_SECONDS)  # once started, they stay in use
        return True

    def run[R](self, tasks: Iterable[Callable[[], R]], label: str | None = None) -> Iterator[R]:
        return self.map(_call, tasks, label)


ONE_WORKER = Workers(1)


def _call[R](task: Callable[[], R]) -> R:
    return task()


def run_in[R](folder: Path, task: Callable[[], R]) -> R:
    """Workers outlive a call, so each task brings the folder that its relative paths refer to."""
    try:
        os.chdir(folder)
    except OSError as error:
        raise UserError(f"{folder}: a worker cannot enter the current folder: {error.strerror}") from error
    with one_blas_thread():
        return task()


def _on_processes[R](count: int, tasks: Iterable[Callable[[], R]]) -> Iterator[R]:
    from concurrent.futures import BrokenExecutor

    import cloudpickle
    from joblib import Parallel, delayed

    parallel = Parallel(count, return_as="generator", batch_size=1, max_nbytes=None, initializer=start_worker)
    with workers_deaf_to_ctrl_c():
        results = parallel(delayed(_call_pickled)(cloudpickle.dumps(task)) for task in tasks)
    try:
        for result in results:
            yield cloudpickle.loads(result)
    except BrokenExecutor as error:
        raise UserError(WORKER_DIED) from error
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the tasks that it cancels
            results.close()


def stop_idle_workers() -> None:
    """joblib keeps its processes for five minutes, in case there is more work."""
    import multiprocessing

    if multiprocessing.active_children():
        from joblib.externals.loky import get_reusable_executor

        get_reusable_executor(reuse=True).shutdown()


def _call_pickled(task: bytes) -> bytes:
    """joblib's own pickler inspects every array, which for a corpus of short clips takes as long as the work."""
    import cloudpickle

    return bytes(cloudpickle.dumps(cloudpickle.loads(task)()))


@contextmanager
def workers_deaf_to_ctrl_c() -> Iterator[None]:
    """Processes that start inside the block inherit a blocked SIGINT. This one gets it afterwards, and kills them."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker as standard

    from joblib.externals.loky.backend import resource_tracker as loky

    standard.ensure_running()  # each unblocks the signal as it starts
    loky.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def start_worker() -> None:
    """A worker must not outlive a parent that is killed."""

    def follow(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    sweep_seldom()
    threading.Thread(target=follow, args=[os.getppid()], daemon=True).start()
