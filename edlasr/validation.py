"""From text values to a dataclass of settings, through pydantic, with one plain message for the first mistake."""

import difflib
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter, ValidationError

from edlasr.errors import UserError

# What a value should have been, by the first word of pydantic's error type.
_EXPECTED = {
    "int": "must be a whole number",
    "float": "must be a number",
    "finite": "must be a number",
    "bool": "must be true or false",
    "string": "must be one piece of text",
    "path": "must be a path",
    "list": "must be a list",
    "dataclass": "must hold `key: value` lines",
    "dict": "must hold `key: value` lines",
}


def validated[T](kind: type[T], values: Mapping[str, Any], folder: Path | None = None) -> T:
    """`folder` is what paths are relative to."""
    try:
        return TypeAdapter(kind).validate_python(values, extra="forbid", context=folder)
    except ValidationError as error:
        problem = min(error.errors(), key=lambda one: one["type"] != "unexpected_keyword_argument")
    keys, known = _locate(kind, problem["loc"])
    key = ".".join(keys)
    if problem["type"] == "value_error":
        raise UserError(f"{key}: {problem['ctx']['error']}" if key else str(problem["ctx"]["error"]))
    if problem["type"] == "missing":
        raise UserError(f"the key {key} is missing")
    if problem["type"] == "unexpected_keyword_argument":
        close = difflib.get_close_matches(keys[-1], known, 1)
        raise UserError(
            f"unknown key {key}; " + (f"did you mean {close[0]}?" if close else f"known: {', '.join(known)}")
        )
    expected = _EXPECTED.get(problem["type"].split("_")[0], f"is wrong ({problem['msg']})")
    raise UserError(f"{key} {expected}, not {'nothing' if problem['input'] is None else repr(problem['input'])}")


def _locate(kind: Any, location: tuple[int | str, ...]) -> tuple[list[str], list[str]]:
    """The keys that lead to a problem, and the keys that are allowed in the last one's place."""
    keys: list[str] = []
    known: list[str] = []
    for step in map(str, location):
        if is_dataclass(kind):
            hints = get_type_hints(kind)
            known = list(hints)
            kind = hints.get(step)
        elif get_origin(kind) is dict or (get_origin(kind) is list and is_dataclass(get_args(kind)[0])):
            kind = get_args(kind)[-1]
        else:
            break  # the rest are indices of plain values, and the members of unions
        keys.append(step)
    return keys, known
