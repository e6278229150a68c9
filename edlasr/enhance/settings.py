"""The denoiser's choices and their defaults."""

from dataclasses import dataclass

from edlasr.errors import UserError, require_choice
from edlasr.user_code import UserFunction

MPE_METHODS = ("mpe-1-g", "mpe-2-g", "mpe-1-gmm", "mpe-2-gmm")
FRONT_END_METHODS = MPE_METHODS[:2]  # the pauses around a word are too short to fit a mixture to
METHODS = (*MPE_METHODS, "wiener", "lsa", "bnmf")
RIVALS = METHODS[len(MPE_METHODS) :]
DATA_METHODS = (*FRONT_END_METHODS, *RIVALS)  # those that can stand in front of a recogniser
PRESETS = ("best", "paper")


def require_front_end_method(method: str | None) -> None:
    if method in MPE_METHODS and method not in FRONT_END_METHODS:
        raise UserError(
            f"denoise cannot be {method!r} in front of a recogniser, as the pauses in a clip are too short to fit a "
            f"GMM to; use {method.removesuffix('mm')}"
        )
    require_choice("denoise", method, (None, *FRONT_END_METHODS))


def require_data_method(method: str) -> None:
    if method in MPE_METHODS:
        require_front_end_method(method)
    elif method not in RIVALS and not UserFunction.named(method):
        raise UserError(f"cannot be {method!r}; choose from: {', '.join(DATA_METHODS)}, FILE.py:FUNCTION")


@dataclass(frozen=True)
class DenoiseSettings:
    """The preset concerns the MPE methods; the other three have one form each."""

    method: str = "mpe-2-g"
    preset: str = "best"

    def __post_init__(self) -> None:
        require_choice("method", self.method, METHODS)
        require_choice("preset", self.preset, PRESETS)

    @property
    def pooled(self) -> bool:
        """Whether neighbouring frames share in choosing a gain."""
        return self.method.startswith("mpe-2")

    @property
    def mixture(self) -> bool:
        return self.method.endswith("gmm")
