"""Recipe settings: YAML read into dataclasses, in layers, and remembered by the experiment folder."""

import difflib
import json
import math
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import yaml

from edlasr.errors import UserError, blame
from edlasr.files import read_text

T = TypeVar("T")

REMEMBERED = "settings.json"
_PACKAGE = Path(__file__).parents[1]
RECIPES = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parent / "recipes"  # wheel or checkout
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class _TextLoader(yaml.BaseLoader):
    """Every scalar is text until a field asks for more, so that `no`, `on` and `007` stay words."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise UserError(f"line {key.start_mark.line + 1}: the key {key.value} is there twice")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_layer(kind: type, path: Path) -> dict[str, Any]:
    """The settings in one file, checked against the dataclass `kind`. Paths in it are relative to the file."""
    text = read_text(path)
    with blame(path):
        try:
            content = yaml.load(text, _TextLoader)
        except yaml.YAMLError as error:
            raise UserError(f"not valid YAML: {' '.join(str(error).split())}") from error
        return _convert(kind, content or {}, "", path.absolute().parent)


def _convert(kind: Any, value: Any, key: str, folder: Path) -> Any:
    """To plain JSON values. A dataclass becomes a dict of just the fields that were given."""
    if get_origin(kind) is UnionType:
        if NoneType in get_args(kind) and value in ("", "~", "null"):
            return None
        options = [one for one in get_args(kind) if one is not NoneType]
        kind = next((one for one in options if (get_origin(one) is list) == isinstance(value, list)), options[0])
    if is_dataclass(kind) or get_origin(kind) is dict:
        if not isinstance(value or {}, dict):
            raise UserError(f"{key or 'the file'} must hold `key: value` lines, not {value!r}")
        hints = get_type_hints(kind) if is_dataclass(kind) else dict.fromkeys(value, get_args(kind)[1])
        for name in (name for name in value if name not in hints):
            close = difflib.get_close_matches(name, hints, 1)
            raise UserError(
                f"unknown key {key}{name}; " + (f"did you mean {close[0]}?" if close else f"known: {', '.join(hints)}")
            )
        return {name: _convert(hints[name], value[name], f"{key}{name}.", folder) for name in value}
    if get_origin(kind) is list:
        return [
            _convert(get_args(kind)[0], one, key, folder) for one in (value if isinstance(value, list) else [value])
        ]
    try:
        if not isinstance(value, str) or not value or (kind is float and not math.isfinite(float(value))):
            raise ValueError
        if kind is Path:
            return str(folder / Path(value).expanduser())
        return _TRUTH[value.lower()] if kind is bool else kind(value)
    except (KeyError, ValueError):
        wanted = {int: "a whole number", float: "a number", bool: "true or false"}.get(kind, "one piece of text")
        raise UserError(f"{key[:-1]} must be {wanted}, not {value!r}") from None


def _build(kind: Any, value: Any) -> Any:
    if get_origin(kind) is UnionType and isinstance(value, str) and Path in get_args(kind):
        kind = Path
    if get_origin(kind) is dict:
        return {name: _build(get_args(kind)[1], one) for name, one in value.items()}
    if not (isinstance(kind, type) and is_dataclass(kind)):
        return Path(value) if kind is Path else value
    hints = get_type_hints(kind)
    for field in fields(kind):
        if field.name not in value and field.default is MISSING and field.default_factory is MISSING:
            raise UserError(f"the key {field.name} is missing")
    return kind(**{name: _build(hints[name], one) for name, one in value.items()})


def _merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    inner = {key: _merge(base[key], one) for key, one in over.items() if isinstance(base.get(key), dict)}
    return {**base, **over, **inner}


def resolve(kind: type[T], recipe: str, folder: Path, config: str | None, flags: Mapping[str, Any]) -> tuple[T, str]:
    """The settings, and what the folder should remember of them.

    The recipe's default.yaml lies under the config file, which lies under the flags. The folder supplies the config
    file and the flags of earlier runs, except where a new config file sets the same key.
    """
    memory: dict[str, Any] = {"config": None, "contents": {}, "flags": {}}
    if (folder / REMEMBERED).exists():
        try:
            memory = {key: json.loads(read_text(folder / REMEMBERED))[key] for key in memory}
        except (json.JSONDecodeError, KeyError, TypeError) as error:
            raise UserError(f"{folder / REMEMBERED}: not an edlasr experiment's; choose another --exp") from error
    conf = RECIPES / recipe / "conf"
    if config is not None:
        shipped = conf / f"{Path(config).name.removesuffix('.yaml')}.yaml"
        by_name = not Path(config).is_file() and Path(config).parent in (Path(), Path("conf")) and shipped.is_file()
        memory["config"] = str(shipped if by_name else Path(config).absolute())
    if config is not None or (memory["config"] and Path(memory["config"]).exists()):
        contents = read_layer(kind, Path(memory["config"]))
        changed = {key for key in contents if config is not None or contents[key] != memory["contents"].get(key)}
        memory |= {"contents": contents, "flags": {k: v for k, v in memory["flags"].items() if k not in changed}}
    memory["flags"] |= flags
    layers = _merge(_merge(read_layer(kind, conf / "default.yaml"), memory["contents"]), memory["flags"])
    with blame(memory["config"] or "settings"):
        return _build(kind, layers), json.dumps(memory, indent=2)
