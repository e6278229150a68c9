"""What a recognition recipe is to do: its settings, checked."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, FiniteFloat, ValidationInfo

from edlasr.corpus.rooms import require_room
from edlasr.corpus.synth_options import SynthOptions
from edlasr.edl.settings import AdaptSettings
from edlasr.enhance.settings import RIVALS, require_data_method
from edlasr.errors import UserError, require_whole
from edlasr.experiment.config import ConfigPath, OneOrMore, beside_config
from edlasr.experiment.script import as_flags
from edlasr.report.systems import COVERED, DENOISED, SYSTEMS, System
from edlasr.training.settings import TrainSettings
from edlasr.user_code import UserFunction

CUSTOM = "custom"  # what the systems behind a user's denoiser are called


@dataclass(frozen=True)
class Synthetic(SynthOptions):
    """The options of `edlasr synthesize`. `words` is a list, or a file with one on each line."""

    words: list[str] | ConfigPath = field(default_factory=list)

    def __post_init__(self) -> None:
        require_whole("voices", self.voices, 3, 1000)
        super().__post_init__()

    @property
    def flags(self) -> list[str]:
        return as_flags(self, Synthetic(words=self.words))


@dataclass(frozen=True)
class Recorded:
    """Data directories of speech that is noisy already."""

    dev: ConfigPath
    test: ConfigPath


@dataclass(frozen=True)
class Room:
    """Generated from `t60` and `drr`, or measured as impulse `responses`. With an `snr`, it holds a `noise`."""

    name: str
    t60: FiniteFloat | None = None
    drr: FiniteFloat | None = None
    responses: ConfigPath | None = None
    noise: str | None = None
    snr: FiniteFloat | None = None

    def __post_init__(self) -> None:
        if (self.t60 is None) == (self.responses is None) or (self.responses and self.drr is not None):
            raise UserError(f"{self.name} needs either `responses`, or a `t60` and perhaps a `drr`")
        if self.t60 is not None:
            require_room(self.t60, self.drr or 0)
        if self.noise and self.snr is None:
            raise UserError(f"{self.name} has a noise, so it needs an `snr`")


@dataclass(frozen=True)
class MultiCondition:
    """The training set becomes `copies` of each recording, shared among the noises at each SNR and the rooms.

    With `clean`, the originals stay in it.
    """

    noises: OneOrMore[str] = field(default_factory=list)
    snrs: OneOrMore[FiniteFloat] = field(default_factory=lambda: [20.0, 10.0, 5.0])
    rooms: list[Room] = field(default_factory=list)
    copies: int = 1
    clean: bool = True

    def __post_init__(self) -> None:
        require_whole("copies", self.copies, 1, 20)
        if self.noises and not self.snrs:
            raise UserError("the noises need `snrs`")
        if not self.is_used and (self.copies, self.clean) != (1, True):
            raise UserError("name the `noises` or the `rooms` to train in")

    @property
    def is_used(self) -> bool:
        return bool(self.noises or self.rooms)


def _folder_or_name(name: str, info: ValidationInfo) -> str:
    folder = beside_config(Path(name), info)
    return str(folder) if folder.is_dir() else name


@dataclass(frozen=True)
class Training(TrainSettings):
    """The options of `edlasr train`."""

    noise_dir: ConfigPath | None = None
    encoder: Annotated[str, AfterValidator(_folder_or_name)] | None = None
    background: OneOrMore[ConfigPath] = field(default_factory=list)


@dataclass(frozen=True)
class Adapting(AdaptSettings):
    """The options of `edlasr adapt`."""

    parameters: OneOrMore[str] | None = None
    add: OneOrMore[str] = field(default_factory=list)
    omit: OneOrMore[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.parameters == []:
            raise UserError("parameters names nothing for MCE to move; leave it empty for all")
        super().__post_init__()


def _preset(name: str) -> Any:
    return BeforeValidator(lambda given: {"preset": name} | given if isinstance(given, dict) else given)


def _checked_denoiser(name: str, info: ValidationInfo) -> str:
    require_data_method(name)
    function = UserFunction.named(name)
    return str(replace(function, path=beside_config(function.path, info))) if function else name


@dataclass(frozen=True)
class Settings:
    """conf/default.yaml describes these, and holds the defaults that are not the commands' own."""

    corpus: ConfigPath | None
    pattern: str | None
    corpus_name: str | None
    corpus_credit: str | None
    noise_dir: ConfigPath | None
    noises: OneOrMore[str] | None
    adapt_noise: str | dict[str, str] | None
    snrs: OneOrMore[FiniteFloat]
    channel: bool
    recorded: dict[str, Recorded]
    rooms: list[Room]
    multi_condition: MultiCondition
    systems: OneOrMore[str]
    denoise: Annotated[str, AfterValidator(_checked_denoiser)] | None
    paper: Annotated[Training, _preset("paper")]
    best: Annotated[Training, _preset("best")]
    hybrid: Annotated[Training, _preset("hybrid")]
    pretrained: Annotated[Training, _preset("pretrained")]
    adapt: Adapting
    seed: int
    seeds: list[int] | None
    synthetic: Synthetic

    def __post_init__(self) -> None:
        if len(set(self.all_seeds)) < len(self.all_seeds):
            raise UserError("seeds holds a number twice")
        for seed in self.all_seeds:
            require_whole("seed", seed, 0, 2**32 - 1)
        if self.paper.cover is not None or self.paper.denoise:
            raise UserError("paper takes neither cover nor denoise here; the key `denoise` adds systems with them")
        for name, training in ("hybrid", self.hybrid), ("pretrained", self.pretrained):
            if name in self.systems:
                training.require_installed()

    @property
    def all_seeds(self) -> list[int]:
        return self.seeds or [self.seed]

    @property
    def denoised_system(self) -> str:
        """What the system `mpe` is called behind this denoiser."""
        if self.denoise in RIVALS:
            return self.denoise
        return CUSTOM if UserFunction.named(self.denoise) else DENOISED

    @property
    def system_names(self) -> list[str]:
        """What `systems` may call the built-in systems."""
        return [name for system in SYSTEMS for name in (system.name, self._name_of(system))]

    @property
    def chosen(self) -> list[System]:
        """The built-in systems that are to run."""
        possible = (one for one in SYSTEMS if self.denoise or one.model not in (DENOISED, COVERED))
        return [one for one in possible if {one.name, self._name_of(one)} & set(self.systems)]

    @property
    def unwanted_systems(self) -> set[str]:
        """The names in the script of the other built-in systems. One that a user has added there is always wanted."""
        return {self._name_of(one) for one in SYSTEMS if one not in self.chosen}

    @property
    def unused_keys(self) -> list[str]:
        """The keys of the settings that have no part in this experiment."""
        is_used = {
            "synthetic": self.corpus is None,
            "multi_condition": self.multi_condition.is_used,
            "seed": not self.seeds,
            "hybrid": "hybrid" in self.systems,
            "pretrained": "pretrained" in self.systems,
        }
        return [key for key, used in is_used.items() if not used]

    def _name_of(self, system: System) -> str:
        return system.name.replace(DENOISED, self.denoised_system)
