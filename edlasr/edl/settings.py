"""Every choice that users have in adapting, with its default. Flags, YAML and Python all come here."""

from collections.abc import Sequence
from dataclasses import dataclass

from edlasr.errors import UserError, require_choice, require_number, require_whole
from edlasr.training.settings import MAX_WORDS

PARAMETERS = (
    "noise",
    "noise_variance",
    "channel",
    "rho",
    "floor",
    "moreno",
    "denoiser",
    "map",
    "phase",
    "room",
    "means",
    "variances",
    "head",
)
METHODS = ("edl", "vts")

# What edlasr adds to the EDL paper's method, in the order of the ablation. docs/method.md describes each.
ADDITIONS = (
    "own-noise",
    "averaging",
    "normalising",
    "floor",
    "sharing",
    "warp",
    "moreno",
    "map",
    "denoiser",
    "shrinking",
    "check",
)
WORDS, PUBLISHED_WORDS = 40, 18


@dataclass(frozen=True)
class AdaptSettings:
    """The options of `edlasr adapt`.

    Attributes
    ----------
    iterations
        Passes of MCE/GPD. With none, the result is the maximum-likelihood start, unchecked.
    words
        How many confusable words MCE trains on. By default 40, or as published 18.
    slope, offset
        α and ξ of the sigmoid loss, whose argument is in units of log-likelihood per frame.
    step
        Multiplies every step of GPD.
    parameters
        What MCE may move, from `PARAMETERS`. By default, all that the model has.
    check
        Whether cross-validation by speaker decides how much of the result is used.
    seed
        Of the order in which GPD meets the examples.
    time_constant
        Tc in the step size 1 / (Tc + 2u).
    method
        `vts` is Moreno's maximum-likelihood estimate, the control for `edl`.
    published
        Whether to start from the paper's method, with none of the `ADDITIONS`, or from all of them.
    add, omit
        Additions to switch on, and off.
    """

    iterations: int = 10
    words: int | None = None
    slope: float = 2.0
    offset: float = 0.0
    step: float = 1.0
    parameters: Sequence[str] | None = None
    check: bool = True
    seed: int = 0
    time_constant: float = 10.0
    method: str = "edl"
    published: bool = False
    add: Sequence[str] = ()
    omit: Sequence[str] = ()

    def __post_init__(self) -> None:
        require_whole("iterations", self.iterations, 0, 1000)
        require_whole("words", self.word_count, 1, MAX_WORDS)
        require_number("slope", self.slope, 0.001, 1000)
        require_number("offset", self.offset, -100, 100)
        require_number("step", self.step, 0, 10)
        require_whole("seed", self.seed, 0, 2**32 - 1)
        require_number("time_constant", self.time_constant, 0, 1e6)
        require_choice("method", self.method, METHODS)
        for option, choices in ("parameters", PARAMETERS), ("add", ADDITIONS), ("omit", ADDITIONS):
            if isinstance(getattr(self, option), str):
                raise UserError(f"{option} is a list; put a single one in brackets")
            for name in getattr(self, option) or ():
                require_choice(f"an entry of {option}", name, choices)

    @property
    def word_count(self) -> int:
        return (PUBLISHED_WORDS if self.published else WORDS) if self.words is None else self.words

    @property
    def additions(self) -> frozenset[str]:
        omitted = {*self.omit} if self.check else {*self.omit, "check"}
        return frozenset(self.add if self.published else ADDITIONS) - omitted
