"""The denoiser's choices and their defaults."""

from dataclasses import dataclass

from edlasr.errors import require_choice

MPE_METHODS = ("mpe-1-g", "mpe-2-g", "mpe-1-gmm", "mpe-2-gmm")
METHODS = (*MPE_METHODS, "wiener", "lsa", "bnmf")
PRESETS = ("best", "paper")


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
