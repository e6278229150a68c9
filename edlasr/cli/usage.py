"""What a command reads and writes, by which a recipe orders its jobs and knows when they are stale.

An argument declares itself through its type. A command with further files has a function `usage(args)` of its own.
"""

import argparse
from dataclasses import dataclass, field
from pathlib import Path

from edlasr.files import PathLike

DENOISER = "edlasr.enhance.denoiser"  # the front end imports this module, but runs it only for a model that denoises


class Reads(str):
    """An argument that names a file or a folder which the command reads."""


class Writes(str):
    """An argument that names a file or a folder which the command writes whole."""


@dataclass
class Usage:
    """`unused` are modules that the command imports, but does not run with these arguments."""

    reads: list[PathLike]
    writes: list[PathLike]
    unused: list[str] = field(default_factory=list)

    @classmethod
    def declared(cls, args: argparse.Namespace) -> Usage:
        values = [one for value in vars(args).values() for one in (value if isinstance(value, list) else [value])]
        return cls(
            reads=[one for one in values if isinstance(one, Reads)],
            writes=[one for one in values if isinstance(one, Writes)],
        )


def usage_with_model(args: argparse.Namespace, speech: list[str]) -> Usage:
    """For a command whose model would denoise any audio, but not spectra, which have passed the front end already."""
    usage = Usage.declared(args)
    if all(Path(path).suffix == ".npz" for path in speech):
        usage.unused.append(DENOISER)
    return usage
