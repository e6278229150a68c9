"""Mapping work over processes or a Dask cluster, with results in the order of the work."""

import atexit
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, TypeVar

from edlasr.errors import UserError

T = TypeVar("T")
R = TypeVar("R")

CLUSTER_BACKLOG = 1024


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def batched(items: Sequence[T], size: int) -> list[Sequence[T]]:
    """Fixed-size pieces. Sums taken piece by piece come out the same for any number of workers."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def progress(items: Iterable[T], label: str | None, total: int | None = None) -> Iterable[T]:
    """With a `label`, a terminal gets a progress bar."""
    if label is None or not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, leave=False, delay=0.5)


@dataclass(frozen=True)
class Workers:
    """Where work runs: in this process, in `count` others, or on the cluster of a Dask `scheduler`."""

    count: int = field(default_factory=all_cores)
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.count < 1:
            raise UserError(f"the number of jobs must be at least 1, not {self.count}")

    def map(self, function: Callable[[T], R], items: Iterable[T], label: str | None = None) -> Iterator[R]:
        """Lazily yield `function(item)`. Functions and items must be picklable."""
        total = len(items) if isinstance(items, Sized) else None
        here = self.scheduler is None and (self.count == 1 or total in (0, 1))
        return iter(progress(map(function, items) if here else self._elsewhere(function, items), label, total))

    def run(self, tasks: Iterable[Callable[[], R]], label: str | None = None) -> Iterator[R]:
        return self.map(_call, tasks, label)

    def _elsewhere(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        from concurrent.futures import BrokenExecutor

        if self.scheduler is None:
            submit, backlog = _pool(self.count).submit, 4 * self.count  # the bound keeps memory flat
        else:
            submit, backlog = partial(_client(self.scheduler).submit, pure=False), CLUSTER_BACKLOG
        running: deque[Any] = deque()
        try:
            for item in items:
                running.append(submit(_call, partial(function, item)))  # wrapped, or Dask would look inside the item
                if len(running) > backlog:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenExecutor as error:
            _pool.cache_clear()
            raise UserError("a worker process died, perhaps for lack of memory; try fewer jobs") from error
        finally:
            for future in running:
                future.cancel()


ONE_WORKER = Workers(1)


def _call(task: Callable[[], R]) -> R:
    return task()


@cache
def _pool(count: int) -> Any:
    """Kept until exit, as training maps hundreds of small rounds. A fork starts with everything imported."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    atexit.register(_pool.cache_clear)
    return ProcessPoolExecutor(count, get_context("fork" if sys.platform == "linux" else "spawn"), _start_worker)


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    from multiprocessing import parent_process
    from threading import Thread

    def follow(parent: Any) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=follow, args=[parent_process()], daemon=True).start()


@cache
def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise UserError("--scheduler needs Dask: install edlasr with its `cluster` extra") from error
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"{address}: cannot reach a Dask scheduler ({error})") from error
