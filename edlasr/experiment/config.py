"""Recipe settings: layers of YAML and flags, checked by pydantic against a dataclass."""

import difflib
from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

import yaml
from pydantic import AfterValidator, BeforeValidator, TypeAdapter, ValidationError, ValidationInfo

from edlasr.errors import UserError, blame
from edlasr.experiment.folder import Memory
from edlasr.files import as_on_disk, read_text
from edlasr.sources import PACKAGE

T = TypeVar("T")

RECIPES = PACKAGE / "recipes" if (PACKAGE / "recipes").is_dir() else PACKAGE.parent / "recipes"  # wheel or checkout

BASES = {"connected_words": "isolated_words"}  # a recipe whose defaults lie over those of another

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


def beside_config(path: Path, info: ValidationInfo) -> Path:
    return Path(as_on_disk(str(Path(info.context or ".") / path.expanduser())))


ConfigPath = Annotated[Path, AfterValidator(beside_config)]  # relative to the config file
OneOrMore = Annotated[list[T], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class _TextLoader(yaml.BaseLoader):
    """Every scalar is text until a field asks for more, so that `no`, `on` and `007` stay words."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise UserError(f"line {key.start_mark.line + 1}: the key {key.value} is there twice")
            seen.add(str(key.value))
        pairs = super().construct_mapping(node, deep).items()
        return {key: None if value in ("", "~", "null") else value for key, value in pairs}


def resolve(kind: type[T], recipe: str, folder: Path, config: str | None, flags: Mapping[str, Any]) -> tuple[T, Memory]:
    """The settings, and what the folder should remember of them.

    The recipe's default.yaml lies under the config file, which lies under the flags. The folder supplies the config
    file and the flags of earlier runs, except where a new or edited config file sets the same key.
    """
    memory, conf = Memory.of(folder, recipe), RECIPES / recipe / "conf"
    defaults = _merge(
        _read_layer(RECIPES / BASES.get(recipe, recipe) / "conf" / "default.yaml"), _read_layer(conf / "default.yaml")
    )

    def settings_of(path: str | None, contents: Mapping[str, Any], flags: Mapping[str, Any]) -> T:
        with blame(path or "settings"):
            return _validate(kind, _merge(_merge(defaults, contents), flags), Path(path or ".").parent)

    path = memory.config if config is None else _find_config(config, conf)
    if path is not None and (config is not None or Path(path).exists()):
        contents = _read_layer(Path(path))
        overridden = set(contents) & set(memory.flags)
        if config is None and overridden:
            before, now = (settings_of(path, one, {}) for one in (memory.contents, contents))
            overridden = {key for key in overridden if getattr(before, key) != getattr(now, key)}
        kept = {key: value for key, value in memory.flags.items() if key not in overridden}
        memory = replace(memory, config=path, contents=contents, flags=kept)
    memory = replace(memory, flags=memory.flags | dict(flags))
    return settings_of(memory.config, memory.contents, memory.flags), memory


def as_yaml(settings: object) -> str:
    """A config file that gives these settings, whatever the defaults are."""
    values = TypeAdapter(type(settings)).dump_python(settings, mode="json")
    return yaml.safe_dump(values, allow_unicode=True, sort_keys=False, default_flow_style=None, width=100)


def _find_config(name: str, conf: Path) -> str:
    """A file, or one of the recipe's own by its name."""
    path, shipped = Path(name), conf / f"{Path(name).name.removesuffix('.yaml')}.yaml"
    by_name = not path.is_file() and path.parent in (Path(), Path("conf")) and shipped.is_file()
    return str(shipped if by_name else path.absolute())


def _read_layer(path: Path) -> dict[str, Any]:
    text = read_text(path)
    with blame(path):
        try:
            content = yaml.load(text, _TextLoader) or {}
        except yaml.YAMLError as error:
            raise UserError(f"not valid YAML: {' '.join(str(error).split())}") from error
        if not isinstance(content, dict):
            raise UserError(f"the file must hold `key: value` lines, not {content!r}")
        return content


def _merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """A section that is left empty changes nothing."""
    merged = dict(base)
    for key, value in over.items():
        is_section = isinstance(base.get(key), dict) and isinstance(value or {}, dict)
        merged[key] = _merge(base[key], value or {}) if is_section else value
    return merged


def _validate(kind: type[T], values: Mapping[str, Any], folder: Path) -> T:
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
            known, kind = list(hints), hints.get(step)
        elif get_origin(kind) is dict or (get_origin(kind) is list and is_dataclass(get_args(kind)[0])):
            kind = get_args(kind)[-1]
        else:
            break  # the rest are indices of plain values, and the members of unions
        keys.append(step)
    return keys, known
