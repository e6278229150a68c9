"""The MODEL file: a model and, if it was saved from Python after adapting, its environment."""

from dataclasses import dataclass
from typing import Any

from edlasr.archive import load_archive, save_archive
from edlasr.arrays import Array
from edlasr.files import PathLike
from edlasr.recognition.environment import Environment
from edlasr.recognition.model import Model

FORMAT = 2


@dataclass(frozen=True, eq=False)
class Saved:
    """`labels` is what Python called each word, where that was not text."""

    model: Model
    environment: Environment | None = None
    labels: list[Any] | None = None

    def save(self, path: PathLike) -> None:
        meta, arrays = self.model.contents()
        record, steps = self.environment.contents() if self.environment else (None, {})
        save_archive(path, "model", FORMAT, meta | {"environment": record, "labels": self.labels}, arrays | steps)

    @classmethod
    def load(cls, path: PathLike) -> "Saved":
        def build(meta: dict[str, Any], arrays: dict[str, Array]) -> "Saved":
            meta = _from_format_1(meta) if meta["version"] == 1 else meta
            model, record = Model.from_contents(meta, arrays), meta["environment"]
            return cls(model, record and Environment.from_contents(record, arrays, model), meta["labels"])

        return load_archive(path, "model", FORMAT, build)


def _from_format_1(meta: dict[str, Any]) -> dict[str, Any]:
    """Format 1 did not store the options of VTS. It could name a GMM denoiser, but ran the Gaussian one."""
    vts = {
        "phase": 0.5,
        "max_warp": 0.25,
        "speech_passes": 2,
        "shortlist": 6,
        "shortlist_beam": 70.0,
        "finalists": 3,
        "finalist_beam": 25.0,
    }
    denoise = meta["settings"]["denoise"]
    return meta | {"settings": meta["settings"] | {"vts": vts, "denoise": denoise and denoise.removesuffix("mm")}}
