"""Reading a recipe's script: bash runs it, with the settings as variables, and it only lists its jobs."""

import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, NamedTuple

from edlasr.errors import UserError

PRELUDE = Path(__file__).with_name("prelude.sh")


@dataclass(frozen=True)
class Variables:
    """`values` are strings, or arrays of them. The function `options_of NAME` sets the array `options`."""

    values: Mapping[str, str | Sequence[str]]
    options: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def as_shell(self) -> str:
        """Every value is quoted, so a name or a path is only ever data."""
        lines = [
            f"{name}={shlex.quote(value)}" if isinstance(value, str) else f"{name}=({shlex.join(value)})"
            for name, value in self.values.items()
        ]
        cases = [f"{shlex.quote(name)}) options=({shlex.join(words)}) ;;" for name, words in self.options.items()]
        unknown = '*) echo "options_of: there is no set $1" >&2; return 1 ;;'
        return "\n".join([*lines, "options_of() { case $1 in", *cases, unknown, "esac; }"])


class Stage(NamedTuple):
    number: int
    title: str


class Request(NamedTuple):
    """One call of `job`."""

    stage: Stage
    system: str
    command: tuple[str, ...]


def read_script(script: Path, variables: Variables) -> list[Request]:
    if not script.is_file():
        raise UserError(f"{script}: no such script")
    text = "\n".join([PRELUDE.read_text(), variables.as_shell(), 'exec 3>&1 1>&2\nsource "$0"'])
    done = subprocess.run(["bash", "-c", text, script], stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip() or f"it ended with status {done.returncode}"
        raise UserError(f"{script}: {said.replace(f'{script}: ', '')}")
    words = iter(map(os.fsdecode, done.stdout.split(b"\0")[:-1]))
    stage = None
    requests = []
    for count in words:
        kind, *rest = (next(words) for _ in range(int(count)))
        if kind == "stage" and rest[0].isdecimal():
            stage = Stage(int(rest[0]), rest[1])
        elif kind == "job" and stage is not None and len(rest) > 1:
            requests.append(Request(stage, rest[0], tuple(rest[1:])))
        else:
            raise UserError(
                f"{script}: `{kind} {shlex.join(rest)}`: write `stage NUMBER TITLE`, then `job SYSTEM COMMAND...`"
            )
    return requests


def as_flags(settings: Any, usual: Any) -> list[str]:
    """The options of a command that turn the `usual` settings into these. Both are dataclasses of one kind."""
    flags = []
    for name in (one.name for one in fields(settings)):
        value = getattr(settings, name)
        flag = f"--{name.replace('_', '-')}"
        if value == getattr(usual, name):
            continue
        if is_dataclass(value):
            flags += [
                f"{flag}={key}={own}" for key, own in vars(value).items() if own != getattr(getattr(usual, name), key)
            ]
        elif isinstance(value, bool):
            flags.append(flag if value else f"--no-{flag[2:]}")
        elif isinstance(value, list):
            flags += [flag, *map(str, value)]
        else:
            flags.append(f"{flag}={value}")
    return flags
