"""Training, decoding and scoring on a folder that build_conditions.py wrote."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from build_conditions import ROOMS, SEEN, SNRS, UNSEEN

from edlasr import NetworkOptions
from edlasr.acoustic.vts import VtsGmm
from edlasr.corpus.datadir import read_datadir
from edlasr.edl.adaptation import adapt
from edlasr.edl.environment import Environment
from edlasr.edl.saved import Saved
from edlasr.edl.settings import AdaptSettings
from edlasr.estimator.training import train
from edlasr.evaluation.tables import Table, markdown_grid
from edlasr.evaluation.wer import score
from edlasr.files import write_text
from edlasr.recognition.clips import Clip, analyse
from edlasr.recognition.decoding import Decoder, transcribe
from edlasr.recognition.model import Model
from edlasr.training.settings import TrainSettings
from edlasr.workers import Workers

Condition = tuple[()] | tuple[str] | tuple[str, int]  # clean, a room, or a noise and its SNR

NOISY, NEVER_MET = list(product(SEEN, SNRS)), list(product(UNSEEN, SNRS))
REVERBERANT = [(room,) for room in ROOMS]
KEPT = "exp"  # in the folder: the models and the error rates that several tables share


@dataclass(frozen=True)
class Conditions:
    folder: Path
    workers: Workers

    def path(self, split: str, condition: Condition = ()) -> Path:
        return self.folder / "_".join(map(str, [split, *condition]))

    def train(self, name: str, settings: TrainSettings, noises: Sequence[Path] = ()) -> Model:
        return train(read_datadir(self.folder / name, True), {}, settings, self.workers, noises=noises)

    def model_file(self, preset: str, name: str = "train_multi") -> Path:
        """With the default settings. It is trained once, and kept."""
        kept = self.folder / KEPT / f"{preset}_{name}.model"
        if not kept.exists():
            Saved(self.train(name, TrainSettings(preset))).save(kept)
        return kept

    def model(self, preset: str, name: str = "train_multi") -> Model:
        return Saved.load(self.model_file(preset, name)).model

    def test_wers(self, system: str, wer: Callable[[Condition], float] | None = None) -> dict[Condition, float]:
        """In every condition. They are found once, and kept."""
        kept, conditions = self.folder / KEPT / f"{system}.json", [(), *NOISY, *NEVER_MET, *REVERBERANT]
        if wer and not kept.exists():
            write_text(kept, json.dumps(list(map(wer, conditions))))
        return dict(zip(conditions, json.loads(kept.read_text()), strict=True))

    def clips(self, model: Model, split: str, condition: Condition = (), part: slice = slice(None)) -> list[Clip]:
        return analyse(model.front_end, read_datadir(self.path(split, condition), True)[part], self.workers)

    def adapt(self, model: Model, clips: Sequence[Clip], settings: AdaptSettings) -> Environment:
        """On the clips whose words all have models."""
        known = [clip for clip in clips if set(clip.words or ()) <= set(model.words)]
        return adapt(model, known, settings, self.workers)

    def wer(self, decoder: Decoder, clips: Sequence[Clip], by_speaker: bool = False) -> float:
        said = {clip.id: " ".join(clip.words or ()) for clip in clips}
        return score(said, transcribe(decoder, clips, by_speaker, self.workers)).wer


def without_network(hybrid: Model) -> Model:
    """The model that the preset `best` would have made."""
    own, settings = hybrid.acoustic, replace(hybrid.settings, preset="best", network=NetworkOptions(), encoder=None)
    return replace(hybrid, settings=settings, acoustic=VtsGmm(own.models, own.cepstra, own.options))


def show(header: Sequence[str], rows: Sequence[Sequence[object]], labels: int = 1) -> None:
    """Print a Markdown table, with floats to one decimal."""
    cells = [[f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    print(markdown_grid(Table("", "", header, cells, labels)), flush=True)
