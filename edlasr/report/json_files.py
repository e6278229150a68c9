"""JSON files that hold dataclasses."""

import json
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from edlasr.errors import UserError
from edlasr.files import read_text


def read_json[T](path: Path, kind: type[T]) -> T:
    try:
        return TypeAdapter(kind).validate_json(read_text(path))
    except ValidationError as error:
        raise UserError(f"{path}: damaged; run the recipe again") from error


def json_bytes(content: Any) -> bytes:
    return (json.dumps(content, ensure_ascii=False, indent=1) + "\n").encode()
