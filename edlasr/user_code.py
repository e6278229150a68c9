"""A function in a file of the user's. Only a command line or a config can name one; no model or data directory can."""

import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from edlasr.errors import UserError
from edlasr.files import read_text


@dataclass(frozen=True)
class UserFunction:
    """It is loaded where it is called, so it can go to any worker."""

    path: Path
    function: str

    @classmethod
    def named(cls, name: str | None) -> UserFunction | None:
        """None unless the name has the form `file.py:function`."""
        path, _, function = (name or "").rpartition(":")
        return cls(Path(path), function) if path.endswith(".py") and function.isidentifier() else None

    def __str__(self) -> str:
        return f"{self.path}:{self.function}"

    def __call__(self, *arguments: object) -> Any:
        return self._guarded(self.load(), *arguments)

    def load(self) -> Callable[..., Any]:
        module = self._guarded(_module, self.path, read_text(self.path))
        if not callable(found := getattr(module, self.function, None)):
            raise UserError(f"{self.path}: has no function called {self.function}")
        return found

    def _guarded(self, work: Callable[..., Any], *arguments: object) -> Any:
        """Whatever goes wrong in the user's code becomes one message, with the last line of the file that it met."""
        try:
            return work(*arguments)
        except (Exception, SystemExit) as error:
            lines = [one.lineno for one in traceback.extract_tb(error.__traceback__) if one.filename == str(self.path)]
            place = f"{self.path}, line {lines[-1]}" if lines else str(self)
            raise UserError(f"{place}: the function failed with {type(error).__name__}: {error}") from error


@cache
def _module(path: Path, source: str) -> ModuleType:
    """From the text, as cached bytecode can miss a quick edit. Like a script, it may import the files beside it."""
    module = ModuleType("edlasr_user_code")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if (folder := str(path.parent.absolute())) not in sys.path:
        sys.path.append(folder)
    exec(compile(source, path, "exec"), vars(module))
    return module
