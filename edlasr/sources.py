"""A fingerprint of edlasr's own code, by which compiled kernels and recipe stages know that they are stale."""

import hashlib
import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"from (edlasr[\w.]*) import (\w+)")


def source_digest(*modules: str) -> str:
    """A hash of these modules, and of every module of edlasr that they import, however indirectly."""
    found, waiting = set(), list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            waiting += _scan(module)[1]
    return hashlib.sha256(b"".join(_scan(module)[0] for module in sorted(found))).hexdigest()[:16]


@cache
def _scan(module: str) -> tuple[bytes, list[str]]:
    """The module's hash, and what it imports. `from a import b` may name the module a or the module a.b."""
    path = PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
    if not path.is_file():
        return b"", []
    source = path.read_bytes()
    imports = [(home.decode(), name.decode()) for home, name in _IMPORT.findall(source)]
    return hashlib.sha256(source).digest(), [one for home, name in imports for one in (home, f"{home}.{name}")]
