"""The choices in synthesising a corpus, with their defaults."""

import re
from dataclasses import dataclass

from edlasr.errors import require_whole


@dataclass(frozen=True)
class SynthOptions:
    """Each of the `voices` says every word alone, or else this many random `strings` of up to `max_words`."""

    language: str = "en"
    voices: int = 36
    strings: int | None = None
    max_words: int = 7

    def __post_init__(self) -> None:
        require_whole("voices", self.voices, 1, 1000)
        require_whole("strings", 1 if self.strings is None else self.strings, 1, 10_000)
        require_whole("max_words", self.max_words, 1, 50)


def voice_name(number: int) -> str:
    return f"voice{number:03d}"


def is_synthetic(speaker: str | None) -> bool:
    """By the name that `synthesize` gave, also behind the prefix of a noisy copy."""
    return bool(re.search(r"(^|-)voice\d{3}$", speaker or ""))
