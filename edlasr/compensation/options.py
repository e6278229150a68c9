"""The choices in model-domain VTS that a researcher may vary. A model stores its own."""

from dataclasses import dataclass

from edlasr.errors import require_number, require_whole


@dataclass(frozen=True)
class VtsOptions:
    """How each utterance's noise and channel are estimated, and how the passes of decoding are pruned.

    A beam is how far a string's score may trail the best one's for it to reach the next pass.

    Attributes
    ----------
    phase
        The exponent under which speech and noise add: 1 adds powers, and 0.5 adds magnitudes.
    max_warp
        The most that a voice's frequencies are scaled by, as a log. 0 turns the vocal-tract warp off.
    speech_passes
        Steps of estimation on a model of any speech, before any word is tried.
    shortlist, shortlist_beam
        The strings that the full models rescore: this many for each word of the best one.
    finalists, finalist_beam
        The strings that are scored once more, each under its own estimate of the noise and channel.
    """

    phase: float = 0.5
    max_warp: float = 0.25
    speech_passes: int = 2
    shortlist: int = 6
    shortlist_beam: float = 70.0
    finalists: int = 3
    finalist_beam: float = 25.0

    def __post_init__(self) -> None:
        require_number("phase", self.phase, 0.1, 4)
        require_number("max_warp", self.max_warp, 0, 0.5)
        require_whole("speech_passes", self.speech_passes, 0, 20)
        for name in "shortlist", "finalists":
            require_whole(name, getattr(self, name), 1, 10_000)
        for name in "shortlist_beam", "finalist_beam":
            require_number(name, getattr(self, name), 0, 1e9)
