"""A fingerprint of edlasr's own code, by which compiled kernels and a recipe's jobs know that they are stale."""

import hashlib
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent

# Every command scans its kernels' modules as it starts, and parsing them would take a tenth of that time.
_FROM_IMPORT = re.compile(r"from +(edlasr[\w.]*|\.[\w.]*) +import +(\([^)]*\)|.*)")
_PLAIN_NAME = re.compile(r"import +((?:[\w.]+(?: +as +\w+)? *, *)*edlasr\..*)")
_DATA_FILE = re.compile(r"""["'](\w+\.(?:html|json|sh))["']""")


def source_digest(module: str, unused: Collection[str] = ()) -> str:
    """A hash of the module, and of all of edlasr that it imports, however indirectly, but not by way of `unused`."""
    found = set()
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in found and name not in unused:
            found.add(name)
            waiting += _scan(name)[1]
    return hashlib.sha256(b"".join(_scan(name)[0] for name in sorted(found))).hexdigest()[:16]


@cache
def _scan(module: str) -> tuple[bytes, list[str]]:
    """A hash of the module and of the files beside it that it names; and what it imports, which may not be modules."""
    path = PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
    if not path.is_file():
        return b"", []
    source = path.read_text(encoding="utf-8")
    imports = [name for names in _PLAIN_NAME.findall(source) for name in re.findall(r"edlasr[\w.]+", names)]
    for home, names in _FROM_IMPORT.findall(source):
        if dots := len(home) - len(home.lstrip(".")):
            home = ".".join([*module.split(".")[:-dots], home[dots:]]).rstrip(".")
        imports += [home, *(f"{home}.{name}" for name in re.findall(r"\b[a-z_][a-z_0-9]*\b", names))]
    beside = [path.with_name(name) for name in _DATA_FILE.findall(source)]
    content = b"".join([source.encode(), *(one.read_bytes() for one in beside if one.is_file())])
    return hashlib.sha256(content).digest(), imports
