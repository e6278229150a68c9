"""Timing jobs and whole processes on one core, and printing each beside its peer."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

ENOUGH_SECONDS = 4.0
MAX_REPEATS = 5
CORES = sorted(os.sched_getaffinity(0))
HEADER = "| job | through | edlasr | peer | its time | ratio |\n| --- | --- | --: | --- | --: | --: |"

# A process that is forked from a large one starts with that one's peak memory, so a small one starts the command.
_REPORTING = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def seconds(job: Callable[[], object], repeats: int = MAX_REPEATS) -> float:
    """The best of a few runs, or one run of a long job."""
    times: list[float] = []
    while sum(times) < ENOUGH_SECONDS and len(times) < repeats:
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return min(times)


@dataclass(frozen=True)
class Command:
    """`edlasr` as a whole process, held to as many cores as it has jobs."""

    arguments: tuple[object, ...]
    cores: int = 1

    def __call__(self, *wrapper: str) -> bytes:
        return subprocess.run(
            [*wrapper, sys.executable, "-m", "edlasr", *map(str, self.arguments)],
            preexec_fn=lambda: os.sched_setaffinity(0, CORES[: self.cores]),
            capture_output=True,
            check=True,
        ).stdout

    def megabytes(self) -> float:
        return int(self(sys.executable, "-c", _REPORTING)) / 1024


def edlasr(*arguments: object, cores: int = 1) -> Command:
    return Command(arguments, cores)


def row(
    job: str,
    ours: Callable[[], object],
    peer: str = "",
    theirs: Callable[[], object] | float | None = None,
    repeats: int = MAX_REPEATS,
) -> None:
    """Print one line, whose ratio is the peer's time over edlasr's."""
    own, other = seconds(ours, repeats), seconds(theirs) if callable(theirs) else theirs
    through = "command" if isinstance(ours, Command) else "Python"
    beside = f"{peer} | {_duration(other)} | {other / own:.1f}" if other else " | |"
    print(f"| {job} | {through} | {_duration(own)} | {beside} |", flush=True)


def memory_row(job: str, command: Command) -> None:
    print(f"| {job} | peak memory | {command.megabytes():.0f} MB | | | |", flush=True)


def _duration(value: float) -> str:
    return f"{value:.3g} s" if value >= 0.1 else f"{1000 * value:.3g} ms"
