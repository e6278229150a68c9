"""The choices that users have in listening, with their defaults."""

from dataclasses import dataclass

from edlasr.errors import require_number, require_whole
from edlasr.training.settings import MAX_WORDS


@dataclass(frozen=True)
class RecognizeSettings:
    """Words with a confidence under `threshold` are dropped. `nbest` is how many candidates each word lists."""

    threshold: float = 0.2
    nbest: int = 3

    def __post_init__(self) -> None:
        require_whole("nbest", self.nbest, 1, MAX_WORDS)
        require_number("threshold", self.threshold, 0, 1)
