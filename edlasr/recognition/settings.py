"""Every choice that users have in training and adapting, with its default. Flags, YAML and Python all come here."""

from dataclasses import dataclass

from edlasr.enhance.settings import require_front_end_method
from edlasr.errors import UserError, require_choice, require_whole

PRESETS = ("best", "paper")
COMPENSATIONS = ("none", "feature", "model")
MOST_WORDS = 10_000
MOST_STATES = 100
MOST_MIXTURES = 64


@dataclass(frozen=True)
class TrainSettings:
    """`states` is per word and `mixtures` per state. `epochs` is of discriminative training.

    Where one is None, the preset chooses.
    """

    preset: str = "best"
    states: int | None = None
    mixtures: int | None = None
    denoise: str | None = None
    cmn: bool = False
    epochs: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("preset", self.preset, PRESETS)
        require_front_end_method(self.denoise)
        if self.cmn and self.preset != "paper":
            raise UserError("cmn goes with the preset paper; best estimates the channel itself")
        if self.epochs and self.preset != "best":
            raise UserError("epochs go with the preset best; paper has no discriminative training")
        require_whole("seed", self.seed, 0, 2**32 - 1)
        limits = {"states": (1, MOST_STATES), "mixtures": (1, MOST_MIXTURES), "epochs": (0, 1000)}
        for name, (least, most) in limits.items():
            if getattr(self, name) is not None:
                require_whole(name, getattr(self, name), least, most)


@dataclass(frozen=True)
class AdaptSettings:
    """`words` is how many confusable words MCE trains on. Without a `compensation`, the model chooses."""

    compensation: str | None = None
    iterations: int = 10
    words: int = 18

    def __post_init__(self) -> None:
        require_choice("compensation", self.compensation, (None, *COMPENSATIONS[1:]))
        require_whole("iterations", self.iterations, 0, 1000)
        require_whole("words", self.words, 1, MOST_WORDS)


@dataclass(frozen=True)
class RecognizeSettings:
    """Words with a confidence under `threshold` are dropped. `nbest` is how many candidates each word lists."""

    threshold: float = 0.0
    nbest: int = 3

    def __post_init__(self) -> None:
        require_whole("nbest", self.nbest, 1, MOST_WORDS)
        if not 0 <= self.threshold <= 1:
            raise UserError(f"threshold must lie between 0 and 1, not {self.threshold}")
