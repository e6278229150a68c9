"""The denoiser's choices and their defaults."""

from dataclasses import dataclass

from edlasr.errors import UserError, require_choice, require_number, require_whole
from edlasr.user_code import UserFunction

MPE_METHODS = ("mpe-1-g", "mpe-2-g", "mpe-1-gmm", "mpe-2-gmm")
FRONT_END_METHODS = MPE_METHODS[:2]  # the pauses around a word are too short to fit a mixture to
METHODS = (*MPE_METHODS, "wiener", "lsa", "bnmf")
RIVALS = METHODS[len(MPE_METHODS) :]
DATA_METHODS = (*FRONT_END_METHODS, *RIVALS)  # those that can stand in front of a recogniser
POOLED_METHODS = ("mpe-2-g", "mpe-2-gmm")
PRESETS = ("best", "paper")

EPSILONS = {"best": 0.1, "paper": 3.0}  # each preset's ε; that of `best` was tuned on NOIZEUS's sentences 1 to 10
TAU = 3  # the paper's τ
# The tables of the published methods are too coarse for a smaller ε. With a larger one, risks fall under their floor.
MIN_EPSILONS = {"best": 0.01, "paper": 0.1}
MAX_EPSILON = 8
MAX_TAU = 50  # a window of a second, well inside the context that a block of frames has
EXAMPLE_SNR = 10  # of the sounds that a comparison of the methods keeps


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
    """The preset concerns the MPE methods; the other three have one form each.

    `epsilon` is MPE's tolerance, in standard deviations of the noise. `tau` is the number of frames on each side over
    which the published MPE-2 sums its risk. None stands for the preset's value.
    """

    method: str = "mpe-2-g"
    preset: str = "best"
    epsilon: float | None = None
    tau: int | None = None

    def __post_init__(self) -> None:
        require_choice("method", self.method, METHODS)
        require_choice("preset", self.preset, PRESETS)
        if self.epsilon is not None:
            if self.method not in MPE_METHODS:
                raise UserError(f"epsilon does nothing with {self.method}; it goes with {', '.join(MPE_METHODS)}")
            require_number("epsilon", self.epsilon, MIN_EPSILONS[self.preset], MAX_EPSILON)
        if self.tau is not None:
            if not self.pooled or self.preset != "paper":
                chosen = f"the preset {self.preset}" if self.pooled else self.method
                raise UserError(
                    f"tau does nothing with {chosen}; it goes with {' and '.join(POOLED_METHODS)} in the preset paper"
                )
            require_whole("tau", self.tau, 0, MAX_TAU)

    @property
    def tolerance(self) -> float:
        """The ε that an MPE method uses."""
        return EPSILONS[self.preset] if self.epsilon is None else float(self.epsilon)

    @property
    def reach(self) -> int:
        """The τ that a published MPE method uses. MPE-1 is MPE-2 with a τ of 0."""
        if not self.pooled:
            return 0
        return TAU if self.tau is None else int(self.tau)

    @property
    def pooled(self) -> bool:
        """Whether neighbouring frames share in choosing a gain."""
        return self.method in POOLED_METHODS

    @property
    def mixture(self) -> bool:
        return self.method.endswith("gmm")


def published_methods(epsilon: float | None, tau: int | None) -> dict[str, DenoiseSettings]:
    """The seven methods of the paper's comparison. `epsilon` and `tau` go to those that have them."""
    return {
        method: DenoiseSettings(
            method,
            "paper",
            epsilon=epsilon if method in MPE_METHODS else None,
            tau=tau if method in POOLED_METHODS else None,
        )
        for method in METHODS
    }
