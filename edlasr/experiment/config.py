"""Recipe settings: layers of YAML and flags, checked by pydantic against a dataclass."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import AfterValidator, BeforeValidator, TypeAdapter, ValidationInfo

from edlasr.errors import UserError, blame
from edlasr.experiment.folder import Memory
from edlasr.files import as_on_disk, read_text
from edlasr.sources import PACKAGE
from edlasr.validation import validated

RECIPES = PACKAGE / "recipes" if (PACKAGE / "recipes").is_dir() else PACKAGE.parent / "recipes"  # wheel or checkout

BASES = {"connected_words": "isolated_words"}  # a recipe whose defaults lie over those of another


def beside_config(path: Path, info: ValidationInfo) -> Path:
    return Path(as_on_disk(str(Path(info.context or ".") / path.expanduser())))


ConfigPath = Annotated[Path, AfterValidator(beside_config)]  # relative to the config file
type OneOrMore[T] = Annotated[list[T], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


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


def resolve[T](
    kind: type[T], recipe: str, home: Path, folder: Path, config: str | None, flags: Mapping[str, Any]
) -> tuple[T, T, Memory]:
    """The settings; the recipe's usual ones; and what the experiment's `folder` should remember.

    The recipe's default.yaml lies under that of its `home`, if it is a copy. Then come the config file and the flags.
    The folder supplies those of earlier runs, except where a new or edited config file sets the same key.
    """
    memory = Memory.of(folder, recipe)
    conf = home / "conf"
    shipped = [_read_layer(RECIPES / name / "conf" / "default.yaml") for name in (BASES.get(recipe, recipe), recipe)]
    usual = _merge(*shipped)
    defaults = _merge(usual, _read_layer(conf / "default.yaml")) if (conf / "default.yaml").is_file() else usual

    def settings_of(path: str | None, contents: Mapping[str, Any], flags: Mapping[str, Any]) -> T:
        with blame(path or "settings"):
            return validated(kind, _merge(_merge(defaults, contents), flags), Path(path).parent if path else conf)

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
    return settings_of(memory.config, memory.contents, memory.flags), validated(kind, usual), memory


def as_yaml(settings: object, usual: object, unused: Collection[str]) -> str:
    """A config file that gives these settings, without the `unused` keys and those that are usually empty too."""

    def given(values: Any, usual_values: Any) -> Any:
        if isinstance(values, list):
            return [given(one, None) for one in values]
        if not isinstance(values, dict):
            return values
        others = usual_values or {}
        return {
            key: given(one, others.get(key)) for key, one in values.items() if (one, others.get(key)) != (None, None)
        }

    values = given(*(TypeAdapter(type(one)).dump_python(one, mode="json") for one in (settings, usual)))
    used = {key: value for key, value in values.items() if key not in unused}
    return yaml.safe_dump(used, allow_unicode=True, sort_keys=False, default_flow_style=None, width=100)


def _find_config(name: str, conf: Path) -> str:
    """A file, or one of the recipe's own by its name."""
    path = Path(name)
    shipped = conf / f"{Path(name).name.removesuffix('.yaml')}.yaml"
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
