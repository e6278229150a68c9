"""What a recognition recipe is to do: its settings, its conditions, its systems, and where each file goes."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import FiniteFloat

from edlasr.compensation.options import VtsOptions
from edlasr.enhance.settings import require_front_end_method
from edlasr.errors import UserError, require_choice, require_whole
from edlasr.experiment.config import ConfigPath, OneOrMore
from edlasr.training.settings import AdaptSettings, TrainSettings


@dataclass(frozen=True)
class System:
    """`environment` is None, the maximum-likelihood "start", or "learnt" by MCE. `control` is what EDL improves on."""

    name: str
    model: str
    environment: str | None = None
    control: str = "baseline"


SYSTEMS = (
    System("baseline", "paper"),
    System("cmn", "cmn"),
    System("vts", "paper", "start"),
    System("edl", "paper", "learnt", "vts"),
    System("mpe", "mpe"),
    System("mpe+edl", "mpe", "learnt", "edl"),
    System("model-vts", "best"),
    System("model-edl", "best", "learnt", "model-vts"),
)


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
class Edl:
    iterations: int = AdaptSettings.iterations
    words: int = AdaptSettings.words


@dataclass(frozen=True)
class Settings:
    """conf/default.yaml describes these, and holds the defaults that are not the library's own."""

    corpus: ConfigPath | None
    pattern: str | None
    synthetic: Synthetic
    noise_dir: ConfigPath | None
    noises: OneOrMore[str] | None
    snrs: OneOrMore[FiniteFloat]
    channel: bool
    recorded: dict[str, Recorded]
    systems: OneOrMore[str]
    denoise: str | None
    paper: Training = field(default_factory=Training)
    best: Training = field(default_factory=Training)
    adapt: Edl = field(default_factory=Edl)
    seed: int = TrainSettings.seed

    def __post_init__(self) -> None:
        require_front_end_method(self.denoise)
        for name in self.systems:
            require_choice("a system", name, [system.name for system in SYSTEMS])
        if not self.chosen:
            raise UserError("systems names nothing to run; mpe and mpe+edl need --denoise")
        for system in SYSTEMS:
            self.training(system.model), self.adapting(system)  # these check their own values

    @property
    def chosen(self) -> list[System]:
        return [one for one in SYSTEMS if one.name in self.systems and (self.denoise or one.model != "mpe")]

    def training(self, model: str) -> TrainSettings:
        preset, own = ("best", self.best) if model == "best" else ("paper", self.paper)
        denoise = self.denoise if model == "mpe" else None
        return TrainSettings(preset, denoise=denoise, cmn=model == "cmn", seed=self.seed, **vars(own))

    def adapting(self, system: System) -> AdaptSettings:
        return AdaptSettings(None, self.adapt.iterations if system.environment == "learnt" else 0, self.adapt.words)


@dataclass(frozen=True)
class Condition:
    """Clean speech, a noise at an SNR, or a set that was recorded in noise and has no SNR."""

    noise: str
    snr: float | None = None

    @property
    def name(self) -> str:
        """For files. Whatever a user calls a noise, this stays inside its folder."""
        safe = re.sub(r"[^\w.-]", lambda found: f"%{ord(found[0]):02X}", self.noise)
        return safe if self.snr is None else f"{safe}_{self.snr:g}"


CLEAN = Condition("clean")


@dataclass(frozen=True)
class Layout:
    """The files of an experiment. All that passes through the denoiser has a folder of its own."""

    root: Path

    @staticmethod
    def set_name(split: str, condition: Condition) -> str:
        return split if condition == CLEAN else f"{split}_{condition.name}"

    def data(self, split: str, condition: Condition = CLEAN) -> Path:
        return self.root / "data" / self.set_name(split, condition)

    def features(self, model: str, split: str, condition: Condition = CLEAN) -> Path:
        return self._chain(model) / "features" / f"{self.set_name(split, condition)}.npz"

    def model(self, model: str) -> Path:
        return self._chain(model) / "models" / f"{model}.model"

    def environment(self, system: System, condition: Condition) -> Path:
        return self._chain(system.model) / "env" / system.name / f"{condition.name}.env"

    def hypotheses(self, system: System, condition: Condition) -> Path:
        return self.root / "decode" / system.name / f"{condition.name}.txt"

    def curve(self, system: System, condition: Condition) -> Path:
        return self.root / "decode" / system.name / f"{condition.name}.curve.json"

    def _chain(self, model: str) -> Path:
        return self.root / "mpe" if model == "mpe" else self.root
