"""The choices that users have in listening, with their defaults."""

from dataclasses import dataclass

from edlasr.errors import require_number, require_whole
from edlasr.training.settings import MAX_WORDS

WAKE_RULE = "wake"
AWAKE_SECONDS = 8.0


@dataclass(frozen=True)
class RecognizeSettings:
    """What has a confidence under `threshold` is dropped. `nbest` is how many candidates each word lists.

    With a `wake` word, one command is taken after it, if that begins within AWAKE_SECONDS.
    """

    threshold: float = 0.2
    nbest: int = 3
    wake: str | None = None

    def __post_init__(self) -> None:
        require_whole("nbest", self.nbest, 1, MAX_WORDS)
        require_number("threshold", self.threshold, 0, 1)
