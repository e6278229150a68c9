"""A recognition experiment as its reports see it, and its two files: results.json and setup.json."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

from pydantic import BeforeValidator

from edlasr.evaluation.tables import speech_label
from edlasr.report.json_files import json_bytes, read_json
from edlasr.report.layout import Condition
from edlasr.report.outputs import RESULTS, SETUP
from edlasr.report.provenance import Provenance
from edlasr.report.systems import COVERED, DENOISED

NOISY = ("noise", "recorded")  # the kinds of condition that make up "in noise"
_PARTS = {"environment": "used", "mce": "kept", "curves": "accuracy_by_iteration"}  # of a Result, each with a key of it


@dataclass(frozen=True)
class LearntRoom:
    t60: float
    level: float


@dataclass(frozen=True)
class UsedEnvironment:
    """What a system decoded with, in a few words, and the room in it."""

    used: str
    learnt_room: LearntRoom | None


@dataclass(frozen=True)
class MceOutcome:
    """How much of MCE's training cross-validation kept, and the words that it trained on."""

    kept: str
    share: float
    held_out: dict[str, float]
    confusable: list[str]


@dataclass(frozen=True)
class Curves:
    """The content of a .curve.json file. `spectra` is empty if no environment was used."""

    accuracy_by_iteration: dict[str, list[float]]
    accuracy_used: float | None
    spectra: dict[str, list[float]]


@dataclass(frozen=True)
class Result:
    """One system's score in one condition, for one seed. docs/report.md explains each field."""

    system: str
    role: str
    noise: str
    snr: float | None
    kind: str
    seed: int
    errors: int
    words: int
    wer: float
    interval: tuple[float, float]
    p_against: dict[str, float]
    isolated: bool
    synthetic: bool
    audio: str
    confusions: list[tuple[str, str, int]]
    environment: UsedEnvironment | None = None
    mce: MceOutcome | None = None
    curves: Curves | None = None

    @property
    def condition(self) -> Condition:
        return Condition(self.noise, self.snr)

    @property
    def label(self) -> str:
        """What tables call the condition."""
        return self.condition.label(self.kind)

    def flat(self) -> dict[str, Any]:
        """The row of results.json, where the fields of the parts stand beside the others."""
        row = asdict(self)
        for part in _PARTS:
            row |= row.pop(part) or {}
        if self.snr is not None and self.snr == int(self.snr):
            row["snr"] = int(self.snr)
        return row


def _with_parts(row: Any) -> Any:
    """The inverse of `Result.flat`: each part that the row has picks its own fields from it."""
    return row | {part: row for part, key in _PARTS.items() if key in row} if isinstance(row, dict) else row


@dataclass(frozen=True)
class ReportedSystem:
    """A system that has all its hypotheses.

    `role`, `model`, `environment` and `control` are as in `System`, and all but the first are None for a system that
    is not built in. Such a one has the `command` that decoded it, if that was logged. `style` picks the colour.
    """

    role: str
    summary: str
    style: int
    model: str | None = None
    environment: str | None = None
    control: str | None = None
    command: str | None = None

    def stands_in_for(self, other: ReportedSystem) -> bool:
        """Whether this is the other system with its covering noise, but without its denoiser."""
        return (self.model, other.model) == (COVERED, DENOISED) and self.environment == other.environment


@dataclass(frozen=True)
class Setup(Provenance):
    """The content of setup.json. `warnings` name the systems that were left out, and hypotheses that were missing."""

    facts: dict[str, str]
    systems: dict[str, ReportedSystem]
    featured: tuple[str, float | None]
    denoiser: str | None
    warnings: list[str]
    published: bool = False


@dataclass(frozen=True)
class Results:
    """There is a row for every seed, condition and system. Conditions go by their labels."""

    rows: Sequence[Result]
    setup: Setup

    @classmethod
    def read(cls, folder: Path) -> Results:
        rows = read_json(folder / RESULTS, list[Annotated[Result, BeforeValidator(_with_parts)]])
        return cls(rows, read_json(folder / SETUP, Setup))

    def files(self) -> dict[str, bytes]:
        lines = ",\n".join(json.dumps(row.flat(), ensure_ascii=False) for row in self.rows)
        return {RESULTS: f"[\n{lines}\n]\n".encode(), SETUP: json_bytes(asdict(self.setup))}

    @property
    def systems(self) -> list[str]:
        return list(self.setup.systems)

    @cached_property
    def seeds(self) -> list[int]:
        return list(dict.fromkeys(row.seed for row in self.rows))

    @property
    def speech(self) -> str:
        """What titles add if the speech is synthetic."""
        return speech_label(self.rows[0].synthetic)

    def conditions(self, *kinds: str) -> dict[str, Condition]:
        """The conditions of these kinds, or of all, by label."""
        return {row.label: row.condition for row in self.rows if not kinds or row.kind in kinds}

    def row(self, condition: str, system: str, seed: int) -> Result:
        return self._index[condition, system, seed]

    @cached_property
    def _index(self) -> dict[tuple[str, str, int], Result]:
        return {(row.label, row.system, row.seed): row for row in self.rows}

    def wers(self, conditions: Iterable[str], system: str) -> list[float]:
        """For each seed, the mean word error rate over these conditions."""
        conditions = list(conditions)
        return [fmean(self.row(one, system, seed).wer for one in conditions) for seed in self.seeds]

    def mean_wer(self, conditions: Iterable[str], system: str) -> float:
        return fmean(self.wers(conditions, system))

    @cached_property
    def featured(self) -> dict[str, Result]:
        """Each system's row in the condition that is shown in detail, for the first seed."""
        condition = Condition(*self.setup.featured)
        return {row.system: row for row in self.rows if row.condition == condition and row.seed == self.seeds[0]}

    @property
    def featured_label(self) -> str:
        return self.featured[self.systems[0]].label + (f", seed {self.seeds[0]}" if len(self.seeds) > 1 else "")

    @property
    def headline_conditions(self) -> list[str]:
        """The conditions that the finding opens with: those in noise, or else the rooms, or else clean speech."""
        return list(self.conditions(*NOISY) or self.conditions("room") or self.conditions())

    @property
    def headline_system(self) -> str:
        """The system that the finding opens with: the first with EDL and a control, or else the best."""
        if pairs := self.edl_pairs():
            return pairs[0][0]
        return min(self.systems, key=lambda system: self.mean_wer(self.headline_conditions, system))

    def edl_pairs(self, control: str | None = None) -> list[tuple[str, str]]:
        """Each system with EDL, and the same model with no environment, or with the environment `control`."""
        systems = self.setup.systems
        return [
            (name, other)
            for name, own in systems.items()
            for other, theirs in systems.items()
            if own.environment == "learnt" and theirs.model == own.model and theirs.environment == control
        ]

    def style(self, system: str) -> int:
        """What picks the system's colour and marker in every plot."""
        return self.setup.systems[system].style
