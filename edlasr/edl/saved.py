"""All that a MODEL file holds: a model and, if it was saved from Python after adapting, its environment."""

from dataclasses import dataclass
from typing import Any

from edlasr.arrays import Array
from edlasr.edl.environment import Environment
from edlasr.files import PathLike
from edlasr.recognition.model import Model
from edlasr.recognition.model_file import load_model, save_model


@dataclass(frozen=True, eq=False)
class Saved:
    """`labels` is what Python called each word, where that was not text."""

    model: Model
    environment: Environment | None = None
    labels: list[Any] | None = None

    def save(self, path: PathLike) -> None:
        record, steps = self.environment.contents() if self.environment else (None, {})
        save_model(path, self.model, {"environment": record, "labels": self.labels}, steps)

    @classmethod
    def load(cls, path: PathLike) -> Saved:
        def build(model: Model, meta: dict[str, Any], arrays: dict[str, Array]) -> Saved:
            record = meta["environment"]
            return cls(model, record and Environment.from_contents(record, arrays, model), meta["labels"])

        return load_model(path, build)

    def enrolled(self, model: Model) -> Saved:
        """With the model that enrolment made of this one. The environment stays, and so do labels that still fit."""
        environment = self.environment and self.environment.extended_to(model)
        return Saved(model, environment, self.labels if model.words == self.model.words else None)
