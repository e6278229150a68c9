"""experiment.json: what a recipe set out to do. With the files that its jobs wrote, it is all that a report needs."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from edlasr.errors import UserError
from edlasr.report.json_files import read_json
from edlasr.report.layout import CLEAN, Condition, Layout

DESCRIPTION = "experiment.json"


@dataclass(frozen=True)
class Description:
    """An experiment, as far as it is known before any job runs.

    Attributes
    ----------
    recipe
        The name of the recipe.
    command
        Shell text that repeats the experiment. It writes its own config file.
    config
        All settings, as a config file.
    code
        A digest of the recipe's script, and one of the code of each command that it runs.
    synthetic
        Whether the speech is synthetic.
    corpus
        Where the speech is from, in a sentence, with any name and credit that the settings give.
    facts
        More sentences, by topic: the training, the noise, the rooms, EDL, the seeds.
    seeds
        The first has its files in the experiment's folder.
    conditions
        Each with its kind: `clean`, `noise`, `recorded` or `room`.
    featured
        The condition in which EDL's progress and the errors are shown.
    denoiser
        The setting `denoise`.
    denoised_system
        What the system `mpe` is called behind that denoiser, as `lsa` or `custom`.
    published
        Whether EDL ran as its paper has it, so that the report gives the paper's figures too.
    """

    recipe: str
    command: str
    config: str
    code: dict[str, str]
    synthetic: bool
    corpus: str = ""
    facts: dict[str, str] = field(default_factory=dict)
    seeds: list[int] = field(default_factory=list)
    conditions: list[tuple[Condition, str]] = field(default_factory=list)
    featured: Condition | None = None
    denoiser: str | None = None
    denoised_system: str = "mpe"
    published: bool = False

    @property
    def shown(self) -> Condition:
        """The featured condition, or else clean speech."""
        return self.featured or CLEAN

    def layouts(self, folder: Path) -> dict[int, Layout]:
        """The files of each seed."""
        return {seed: Layout(folder).of_seed(seed, self.seeds[0]) for seed in self.seeds}

    def as_json(self) -> bytes:
        return TypeAdapter(Description).dump_json(self, indent=1) + b"\n"

    @classmethod
    def read(cls, folder: Path) -> Description:
        path = folder / DESCRIPTION
        if not path.is_file():
            raise UserError(f"{folder}: not an experiment, as it has no {DESCRIPTION}; `edlasr recipe` makes one")
        return read_json(path, cls)
