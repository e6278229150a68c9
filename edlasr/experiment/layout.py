"""The conditions of a recognition experiment by name, and where each of its files goes."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from edlasr.experiment.systems import DENOISED, System

HELD_OUT = ("dev", "test")  # in the order of a noise's halves
SEEDS = "seeds"  # holds a folder for each seed after the first


@dataclass(frozen=True)
class Condition:
    """Clean speech, a noise at an SNR, a room, or a set that was recorded in noise. Only the second has an `snr`."""

    noise: str
    snr: float | None = None

    @property
    def name(self) -> str:
        """For files. Whatever a user calls a noise, this stays inside its folder."""
        safe = re.sub(r"[^\w.-]", lambda found: f"%{ord(found[0]):02X}", self.noise)
        return safe if self.snr is None else f"{safe}_{self.snr:g}"


CLEAN = Condition("clean")
MULTI = Condition("multi")  # of the multi-condition training set


@dataclass(frozen=True)
class Layout:
    """The files of one seed. All that passes through the denoiser has a folder of its own.

    With `denoised_audio`, the denoiser is not part of the model, and its output is kept as data directories.
    """

    root: Path
    denoised_audio: bool = False

    def of_seed(self, seed: int, first_seed: int) -> "Layout":
        return self if seed == first_seed else replace(self, root=self.root / SEEDS / str(seed))

    @staticmethod
    def set_name(split: str, condition: Condition) -> str:
        return split if condition == CLEAN else f"{split}_{condition.name}"

    def data(self, split: str, condition: Condition = CLEAN) -> Path:
        return self.root / "data" / self.set_name(split, condition)

    def audio(self, model: str, split: str, condition: Condition) -> Path:
        """The data directory that this model's features are made from."""
        home = self.chain(model) if self.denoised_audio else self.root
        return home / "data" / self.set_name(split, condition)

    def features(self, model: str, split: str, condition: Condition = CLEAN) -> Path:
        return self.chain(model) / "features" / f"{self.set_name(split, condition)}.npz"

    def model(self, model: str) -> Path:
        name = "for_denoised_audio" if model == DENOISED and self.denoised_audio else model
        return self.chain(model) / "models" / f"{name}.model"

    def environment(self, system: System, condition: Condition) -> Path:
        return self.chain(system.model) / "env" / system.name / f"{condition.name}.env"

    def hypotheses(self, system: str, condition: Condition) -> Path:
        return self.root / "decode" / system / f"{condition.name}.txt"

    def curve(self, system: str, condition: Condition) -> Path:
        return self.root / "decode" / system / f"{condition.name}.curve.json"

    def chain(self, model: str) -> Path:
        if model != DENOISED:
            return self.root
        return self.root / ("denoised" if self.denoised_audio else "mpe")
