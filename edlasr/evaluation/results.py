"""A recognition experiment as its reports see it: the rows of results.json, and the description in setup.json."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from edlasr.evaluation.tables import Row, distinct, speech_label
from edlasr.files import read_text

NOISY = ("noise", "recorded")  # the kinds of condition that make up "in noise"


def condition_label(row: Row) -> str:
    name = str(row["noise"])
    if row["snr"] is not None:
        return f"{name} {row['snr']:g} dB"
    return f"{name} (room)" if row.get("kind") == "room" and "room" not in name.lower() else name


@dataclass(frozen=True)
class Results:
    """There is a row for every seed, condition and system. Conditions go by their labels."""

    rows: Sequence[Row]
    setup: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> "Results":
        return cls(*(json.loads(read_text(folder / name)) for name in ("results.json", "setup.json")))

    @cached_property
    def systems(self) -> list[str]:
        return distinct(self.rows, "system")

    @cached_property
    def seeds(self) -> list[int]:
        return distinct(self.rows, "seed")

    @property
    def speech(self) -> str:
        """What titles add if the speech is synthetic."""
        return speech_label(self.rows[0])

    def conditions(self, *kinds: str) -> dict[str, Row]:
        """A row of each condition of these kinds, or of all."""
        return {condition_label(row): row for row in self.rows if not kinds or row["kind"] in kinds}

    def row(self, condition: str, system: str, seed: int) -> Row:
        return self._index[condition, system, seed]

    @cached_property
    def _index(self) -> dict[tuple[str, str, int], Row]:
        return {(condition_label(row), row["system"], row["seed"]): row for row in self.rows}

    def wers(self, conditions: Iterable[str], system: str) -> list[float]:
        """For each seed, the mean over these conditions."""
        conditions = list(conditions)
        return [fmean(self.row(one, system, seed)["wer"] for one in conditions) for seed in self.seeds]

    @cached_property
    def featured(self) -> list[Row]:
        """Each system's row in the condition that is shown in detail, for the first seed."""
        place = (*self.setup["featured"], self.seeds[0])
        return [row for row in self.rows if (row["noise"], row["snr"], row["seed"]) == place]

    @property
    def featured_label(self) -> str:
        return condition_label(self.featured[0]) + (f", seed {self.seeds[0]}" if len(self.seeds) > 1 else "")

    def edl_pairs(self, control: str | None = None) -> list[tuple[str, str]]:
        """Each system with EDL, and the same model with no environment, or with the environment `control`."""
        systems = self.setup["systems"]
        return [
            (name, other)
            for name, own in systems.items()
            for other, theirs in systems.items()
            if own["environment"] == "learnt" and (theirs["model"], theirs["environment"]) == (own["model"], control)
        ]

    def style(self, system: str) -> int:
        """What picks the system's colour and marker, in every plot of every experiment."""
        return int(self.setup["systems"][system]["style"])
