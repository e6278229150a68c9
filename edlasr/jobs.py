"""Mapping work over threads, processes or a Dask cluster, with results in the order of the work."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from edlasr.errors import UserError

T = TypeVar("T")
R = TypeVar("R")


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def batched(items: Sequence[T], size: int) -> list[Sequence[T]]:
    """Fixed-size pieces. Sums taken piece by piece come out the same for any number of workers."""
    return [items[start : start + size] for start in range(0, len(items), size)]


@dataclass(frozen=True)
class Workers:
    """Where work runs. Threads suit the compiled kernels, which release the GIL; processes suit whole tasks."""

    count: int = field(default_factory=all_cores)
    processes: bool = False
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.count < 1:
            raise UserError(f"the number of jobs must be at least 1, not {self.count}")

    def map(self, function: Callable[[T], R], items: Iterable[T], label: str | None = None) -> Iterator[R]:
        """Lazily yield `function(item)`. With a `label`, a terminal gets a progress bar."""
        results = self._results(function, items)
        if label is None or not sys.stderr.isatty():
            return results
        from tqdm import tqdm

        total = len(items) if isinstance(items, Sized) else None
        return iter(tqdm(results, desc=label, total=total, leave=False, delay=0.5))

    def _results(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        if self.scheduler is None and (self.count == 1 or (isinstance(items, Sized) and len(items) < 2)):
            yield from map(function, items)
            return
        with self._pool() as (submit, ahead):
            running: deque[Any] = deque()
            for item in items:
                running.append(submit(function, item))
                if len(running) > ahead:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()

    @contextmanager
    def _pool(self) -> Iterator[tuple[Callable[..., Any], int]]:
        """A `submit` function, and how many tasks may be under way; the bound keeps memory flat."""
        if self.scheduler is not None:
            with _connect(self.scheduler) as client:
                yield partial(client.submit, pure=False), sys.maxsize
            return
        from concurrent import futures
        from multiprocessing import get_context

        pool = (
            futures.ProcessPoolExecutor(self.count, mp_context=get_context("spawn"))
            if self.processes
            else futures.ThreadPoolExecutor(self.count)
        )
        try:
            yield pool.submit, 4 * self.count
        finally:
            pool.shutdown(cancel_futures=True)


ONE_WORKER = Workers(1)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise UserError("--scheduler needs Dask: install edlasr with its `cluster` extra") from error
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"{address}: cannot reach a Dask scheduler ({error})") from error
