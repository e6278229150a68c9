"""The denoising recipe's settings, and what its script is told of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import FiniteFloat

from edlasr.corpus.noise import choose_noises
from edlasr.enhance.settings import published_methods
from edlasr.errors import UserError, require_whole
from edlasr.experiment.config import ConfigPath, OneOrMore
from edlasr.experiment.script import Variables
from edlasr.report.layout import Condition

DEFAULT_NOISES = ("cockpit", "car", "street")
SENTENCES = "sentences.txt"  # in the experiment, if there is no recorded speech


@dataclass(frozen=True)
class DenoisingSettings:
    """conf/default.yaml describes these, and holds their defaults."""

    speech: ConfigPath | None
    noise_dir: ConfigPath | None
    noises: OneOrMore[str] | None
    snrs: OneOrMore[FiniteFloat]
    realisations: int
    seed: int
    epsilon: float | None
    tau: int | None
    sentences: list[str]

    def __post_init__(self) -> None:
        require_whole("realisations", self.realisations, 1, 1000)
        require_whole("seed", self.seed, 0, 2**32 - 1)
        published_methods(self.epsilon, self.tau)  # refuses a bad value before any job runs
        if not self.snrs or self.noises == []:
            raise UserError("snrs and noises cannot be empty")


@dataclass(frozen=True)
class Denoising:
    settings: DenoisingSettings
    folder: Path

    @cached_property
    def noises(self) -> dict[Condition, str | Path]:
        """Each with its recording, or the name under which it is generated."""
        chosen = choose_noises(self.settings.noise_dir, self.settings.noises, DEFAULT_NOISES)
        return {Condition(name): recording or name for name, recording in chosen.items()}

    @property
    def texts(self) -> dict[str, list[str]]:
        """The lines of each file that the script expects in the experiment."""
        return {} if self.settings.speech else {SENTENCES: self.settings.sentences}

    def variables(self) -> Iterator[Variables]:
        settings = self.settings
        names = [noise.name for noise in self.noises]
        values = {
            "exp": str(self.folder),
            "seed": str(settings.seed),
            "speech": str(settings.speech or self.folder / SENTENCES),
            "noises": " ".join(names),
            "pictured": names[-1],
        }
        common = [*(f"--snr={snr}" for snr in settings.snrs), f"--realisations={settings.realisations}"]
        if settings.epsilon is not None:
            common.append(f"--epsilon={settings.epsilon}")
        if settings.tau is not None:
            common.append(f"--tau={settings.tau}")
        yield Variables(values, {noise.name: [f"--noise={source}", *common] for noise, source in self.noises.items()})
