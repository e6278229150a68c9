"""What `edlasr corrupt` is told of a scene. Nothing here needs numpy."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from edlasr.errors import UserError, require_choice, require_number

GENERATED = ("white", "pink", "car", "cockpit", "street", "babble")
HALVES = ("first", "second")


@dataclass(frozen=True)
class SceneOptions:
    """`noise` is one of GENERATED or a recording. `room` is a T60 in seconds, or a file or folder of responses.

    Scenes of one `name` draw the same excerpts and the same generated room.
    """

    name: str | None = None
    noise: str | Path | None = None
    snr: float | None = None
    room: float | Path | None = None
    drr: float | None = None

    def __post_init__(self) -> None:
        if (self.noise is None) != (self.snr is None):
            raise UserError("a noise needs an SNR, and an SNR needs a noise")
        if self.drr is not None and not isinstance(self.room, float):
            raise UserError("a direct-to-reverberant ratio goes with a generated room, which is given by its T60")
        require_number("the SNR", self.snr or 0, -200, 200)

    @property
    def label(self) -> str:
        return self.name or ("room" if self.room is not None else Path(self.noise or "").stem)

    @property
    def files(self) -> list[Path]:
        return [one for one in (self.noise, self.room) if isinstance(one, Path)]

    def as_words(self) -> list[str]:
        """What `from_words` reads."""
        return [f"{name}={value}" for name, value in vars(self).items() if value is not None]

    @classmethod
    def from_words(cls, words: Sequence[str]) -> SceneOptions:
        """Each word is KEY=VALUE."""
        given = dict(word.partition("=")[::2] for word in words)
        for key in given:
            require_choice("a key of a scene", key, [field.name for field in fields(cls)])
        try:
            snr, drr = (float(given[key]) if key in given else None for key in ("snr", "drr"))
        except ValueError:
            raise UserError(f"{' '.join(words)}: snr and drr must be numbers") from None
        noise, room = given.get("noise"), given.get("room")
        return cls(
            given.get("name"), noise_source(noise) if noise else None, snr, room_source(room) if room else None, drr
        )


def noise_source(text: str) -> str | Path:
    if text not in GENERATED and not Path(text).suffix and "/" not in text and not Path(text).exists():
        raise UserError(f"the noise {text} is no file, and none of those that are generated: {', '.join(GENERATED)}")
    return text if text in GENERATED else Path(text)


def room_source(text: str) -> float | Path:
    try:
        return float(text)
    except ValueError:
        return Path(text)
