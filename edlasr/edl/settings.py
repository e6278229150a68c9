"""Every choice that users have in adapting, with its default. Flags, YAML and Python all come here."""

from collections.abc import Sequence
from dataclasses import dataclass

from edlasr.errors import UserError, require_choice, require_number, require_whole
from edlasr.training.settings import COMPENSATIONS, MAX_WORDS

PARAMETERS = ("noise", "noise_variance", "channel", "rho", "floor", "phase", "room", "means", "variances")


@dataclass(frozen=True)
class AdaptSettings:
    """The options of `edlasr adapt`.

    Attributes
    ----------
    compensation
        The domain that the environment is learnt in. By default the model chooses.
    iterations
        Passes of MCE/GPD. With none, the result is the maximum-likelihood start, unchecked.
    words
        How many confusable words MCE trains on.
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
    """

    compensation: str | None = None
    iterations: int = 10
    words: int = 40
    slope: float = 2.0
    offset: float = 0.0
    step: float = 1.0
    parameters: Sequence[str] | None = None
    check: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("compensation", self.compensation, (None, *COMPENSATIONS[1:]))
        require_whole("iterations", self.iterations, 0, 1000)
        require_whole("words", self.words, 1, MAX_WORDS)
        require_number("slope", self.slope, 0.001, 1000)
        require_number("offset", self.offset, -100, 100)
        require_number("step", self.step, 0, 10)
        require_whole("seed", self.seed, 0, 2**32 - 1)
        if isinstance(self.parameters, str):
            raise UserError("parameters is a list; put a single one in brackets")
        for name in self.parameters or ():
            require_choice("a parameter", name, PARAMETERS)
