"""The conditions of a recognition experiment by name, and where each of its files goes."""

import re
from dataclasses import dataclass
from pathlib import Path

HELD_OUT = ("dev", "test")  # in the order of a noise's halves
SEEDS = "seeds"  # holds a folder for each seed after the first
FRONT_END_HOMES = ("mpe", "denoised", "cover")  # each for a front end other than the plain one
HOMES = (".", *FRONT_END_HOMES)  # hold models/ and env/


@dataclass(frozen=True)
class Condition:
    """Clean speech, a noise at an SNR, a room, or a set that was recorded in noise. Only the second has an `snr`."""

    noise: str
    snr: float | None = None

    @property
    def name(self) -> str:
        """The condition as a file name. Whatever a user calls a noise, this stays inside its folder."""
        safe = re.sub(r"[^\w.-]", lambda found: f"%{ord(found[0]):02X}", self.noise)
        return safe if self.snr is None else f"{safe}_{self.snr:g}"

    def label(self, kind: str | None) -> str:
        """The condition as tables show it."""
        if self.snr is not None:
            return f"{self.noise} {self.snr:g} dB"
        return f"{self.noise} (room)" if kind == "room" and "room" not in self.noise.lower() else self.noise


CLEAN = Condition("clean")


@dataclass(frozen=True)
class Layout:
    """The files of one seed."""

    root: Path

    def of_seed(self, seed: int, first_seed: int) -> Layout:
        return self if seed == first_seed else Layout(self.root / SEEDS / str(seed))

    def data(self, split: str, condition: Condition = CLEAN) -> Path:
        return self.root / "data" / (split if condition == CLEAN else f"{split}_{condition.name}")

    def models(self) -> list[Path]:
        return [path for home in HOMES for path in sorted((self.root / home / "models").glob("[!.]*.model"))]

    def systems(self) -> list[str]:
        """The names of the folders in decode/."""
        return [path.name for path in (self.root / "decode").glob("[!.]*") if path.is_dir()]

    def environment(self, system: str, condition: Condition) -> Path | None:
        """The system's environment, if it has one."""
        paths = (self.root / home / "env" / system / f"{condition.name}.env" for home in HOMES)
        return next((path for path in paths if path.is_file()), None)

    def hypotheses(self, system: str, condition: Condition) -> Path:
        return self.root / "decode" / system / f"{condition.name}.txt"

    def curves(self, system: str, condition: Condition) -> Path:
        return self.root / "decode" / system / f"{condition.name}.curve.json"
