"""The folder that the accuracy benchmarks read: Kaldi data directories for one corpus.

`train` is clean and `train_multi` is multi-condition. `dev` and `test` are clean, and each has noisy copies named
`dev_<noise>_<snr>` and `test_<noise>_<snr>`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edlasr.arrays import Array
from edlasr.corpus.datadir import read_datadir
from edlasr.evaluation.tables import Table, as_markdown
from edlasr.jobs import Workers
from edlasr.recognition.clips import Clip, Source, analyse
from edlasr.recognition.decoding import Decoder, transcribe
from edlasr.recognition.model import Model
from edlasr.recognition.settings import TrainSettings
from edlasr.recognition.training import train


@dataclass(frozen=True)
class Conditions:
    folder: Path
    workers: Workers

    @property
    def noisy(self) -> list[tuple[str, int]]:
        names = (path.name.split("_") for path in self.folder.glob("test_*_*"))
        return sorted(((noise, int(snr)) for _, noise, snr in names), key=lambda one: (one[0], -one[1]))

    def train(self, name: str, settings: TrainSettings) -> Model:
        return train(read_datadir(self.folder / name, True), {}, settings, self.workers)

    def clips(
        self, model: Model, split: str, condition: Sequence[object] = (), part: slice = slice(None)
    ) -> list[Clip]:
        utterances = read_datadir(self.folder / "_".join(map(str, [split, *condition])), True)
        return analyse(model.front_end, utterances[part], self.workers)

    def wrong(self, decoder: Decoder, clips: Sequence[Source], by_speaker: bool = False) -> Array:
        heard = transcribe(decoder, clips, by_speaker, self.workers)
        return np.array([heard[one.id] != one.word for one in clips])


def show(title: str, header: Sequence[str], rows: Sequence[Sequence[object]], note: str = "") -> None:
    cells = [[f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    print(as_markdown([Table(title, note, header, cells)]), flush=True)
