"""The one error that users are meant to see, and the checks that settings share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any


class UserError(ValueError):
    """Bad input. The message names the file and the cause; the command line prints it without a traceback."""


class EncoderError(UserError):
    """It concerns the encoder, so no data is blamed for it."""


@contextmanager
def blame(name: object) -> Iterator[None]:
    """Put `name` in front of any UserError that the block raises."""
    try:
        yield
    except EncoderError:
        raise
    except UserError as error:
        raise UserError(f"{name}: {error}") from error


def require_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        listed = ", ".join(str(choice) for choice in choices if choice is not None)
        raise UserError(f"{name} cannot be {value!r}; choose from: {listed}")


def require_whole(name: str, value: Any, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise UserError(f"{name} must be a whole number from {least} to {most}, not {value!r}")


def require_number(name: str, value: Any, least: float, most: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise UserError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")
