"""What a recognition recipe is to do: its settings, checked."""

from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import FiniteFloat

from edlasr.acoustic.options import NetworkOptions
from edlasr.compensation.options import VtsOptions
from edlasr.corpus.rooms import require_room
from edlasr.enhance.settings import FRONT_END_METHODS
from edlasr.errors import UserError, require_choice, require_whole
from edlasr.experiment.config import ConfigPath, OneOrMore
from edlasr.experiment.denoisers import DenoiserName, family_of
from edlasr.experiment.systems import DENOISED, PRESET_OF, SYSTEMS, System
from edlasr.training.settings import AdaptSettings, TrainSettings


@dataclass(frozen=True)
class Synthetic:
    """`words` is a list, or a file with one on each line.

    Each voice says every word alone, or else this many random `strings` of up to `max_words`.
    """

    words: list[str] | ConfigPath
    voices: int
    language: str
    strings: int | None = None
    max_words: int = 7

    def __post_init__(self) -> None:
        require_whole("voices", self.voices, 3, 1000)
        require_whole("strings", 1 if self.strings is None else self.strings, 1, 10_000)
        require_whole("max_words", self.max_words, 1, 50)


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


@dataclass(frozen=True)
class Training:
    """The fields of `TrainSettings` that the recipe does not set itself."""

    states: int | None = None
    mixtures: int | None = None
    baum_welch: int | None = None
    epochs: int | None = None
    augment: bool = TrainSettings.augment
    lm_weight: float = TrainSettings.lm_weight
    word_penalty: float = TrainSettings.word_penalty
    vts: VtsOptions = field(default_factory=VtsOptions)


@dataclass(frozen=True)
class HybridTraining(Training):
    network: NetworkOptions = field(default_factory=NetworkOptions)


@dataclass(frozen=True)
class Edl:
    """The fields of `AdaptSettings` that the recipe does not set itself."""

    iterations: int = AdaptSettings.iterations
    words: int = AdaptSettings.words
    slope: float = AdaptSettings.slope
    offset: float = AdaptSettings.offset
    step: float = AdaptSettings.step
    parameters: OneOrMore[str] | None = None
    check: bool = AdaptSettings.check

    def __post_init__(self) -> None:
        if self.parameters == []:
            raise UserError("parameters names nothing for MCE to move; leave it empty for all")
        self.settings(0)

    def settings(self, seed: int) -> AdaptSettings:
        values: dict[str, Any] = vars(self) | {"parameters": self.parameters and tuple(self.parameters)}
        return AdaptSettings(seed=seed, **values)


@dataclass(frozen=True)
class Settings:
    """conf/default.yaml describes these, and holds the defaults that are not the library's own."""

    corpus: ConfigPath | None
    pattern: str | None
    synthetic: Synthetic
    noise_dir: ConfigPath | None
    noises: OneOrMore[str] | None
    adapt_noise: str | dict[str, str] | None
    snrs: OneOrMore[FiniteFloat]
    channel: bool
    recorded: dict[str, Recorded]
    rooms: list[Room]
    systems: OneOrMore[str]
    denoise: DenoiserName | None
    multi_condition: MultiCondition = field(default_factory=MultiCondition)
    paper: Training = field(default_factory=Training)
    best: Training = field(default_factory=Training)
    hybrid: HybridTraining = field(default_factory=HybridTraining)
    adapt: Edl = field(default_factory=Edl)
    seed: int = TrainSettings.seed
    seeds: list[int] | None = None

    def __post_init__(self) -> None:
        names = dict.fromkeys(name for one in SYSTEMS for name in (one.name, self._as_run(one).name))
        for name in self.systems:
            require_choice("a system", name, list(names))
        if not self.chosen:
            raise UserError("systems names nothing to run; mpe and mpe+edl need --denoise")
        if len(set(self.all_seeds)) < len(self.all_seeds):
            raise UserError("seeds holds a number twice")
        for seed in self.all_seeds:
            require_whole("seed", seed, 0, 2**32 - 1)
        for system in SYSTEMS:
            self.training(system.model)  # this checks its own values
        for system in self.chosen:
            self.training(system.model).require_installed()

    @property
    def all_seeds(self) -> list[int]:
        return self.seeds or [self.seed]

    @property
    def denoised_audio(self) -> bool:
        """Whether the denoiser is one that a model cannot hold."""
        return self.denoise not in (None, *FRONT_END_METHODS)

    @property
    def chosen(self) -> list[System]:
        return list(self.chosen_by_role.values())

    @property
    def chosen_by_role(self) -> dict[str, System]:
        """By their names in `SYSTEMS`. Those behind a denoiser run under its name."""
        possible = {one.name: self._as_run(one) for one in SYSTEMS if self.denoise or one.model != DENOISED}
        return {role: one for role, one in possible.items() if {role, one.name} & set(self.systems)}

    def _as_run(self, system: System) -> System:
        if system.model != DENOISED or not self.denoise:
            return system
        return replace(system, name=system.name.replace(DENOISED, family_of(self.denoise)))

    def training(self, model: str) -> TrainSettings:
        preset = PRESET_OF.get(model, model)
        denoise = self.denoise if model == DENOISED and not self.denoised_audio else None
        return TrainSettings(preset, denoise=denoise, cmn=model == "cmn", seed=self.seed, **vars(getattr(self, preset)))

    def adapting(self, system: System) -> AdaptSettings:
        return self.adapt.settings(self.seed) if system.environment == "learnt" else AdaptSettings(iterations=0)
