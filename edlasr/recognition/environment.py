"""A learnt environment, its file, and learning one from labelled clips."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edlasr.adaptation.cleaning import quiet_level
from edlasr.adaptation.edl import Learnt, learn
from edlasr.adaptation.mce import Example
from edlasr.archive import load_archive, require_shapes, save_archive
from edlasr.arrays import Array
from edlasr.corpus.tables import refuse
from edlasr.errors import UserError
from edlasr.files import PathLike
from edlasr.jobs import Workers
from edlasr.recognition.clips import Clip, Source
from edlasr.recognition.model import Model
from edlasr.recognition.settings import AdaptSettings

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Environment:
    """What EDL learnt, in the `compensation` domain, for the model with this `model_id`."""

    model_id: str
    compensation: str
    learnt: Learnt

    def summary(self, model: Model) -> str:
        learnt = self.learnt
        kept = {"none": "no environment", "start": "the maximum-likelihood start", "mce": "the result of MCE"}[
            learnt.kept
        ]
        if not learnt.held_out:
            return kept
        losses = ", ".join(f"{name} {100 * loss:.1f}%" for name, loss in learnt.held_out.items())
        words = ", ".join(model.spelt(word) for word in learnt.confusable)
        return f"kept {kept} (smoothed error on held-out data: {losses}); confusable words: {words}"

    def spectra(self, model: Model, clips: Sequence[Clip]) -> dict[str, Array]:
        """In dB by mel band, after the last iteration: the noise mean, averaged over the clips, and the channel."""
        offset, channel = model.domain(self.compensation).log_mel(self.learnt.steps[-1])
        noise = np.mean([quiet_level(clip.spectrum) for clip in clips], axis=0) + offset
        return {"noise": noise * 10 / np.log(10), "channel": channel * 10 / np.log(10)}

    def contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        record = {name: value for name, value in vars(self.learnt).items() if name != "steps"}
        steps = {f"steps.{name}": np.stack([step[name] for step in self.learnt.steps]) for name in self.learnt.steps[0]}
        return {"model_id": self.model_id, "compensation": self.compensation, "learnt": record}, steps

    @classmethod
    def from_contents(cls, meta: dict[str, Any], arrays: dict[str, Array], model: Model) -> "Environment":
        if meta["model_id"] != model.id:
            raise UserError("this environment was learnt for another model; run `edlasr adapt` with this one")
        neutral = model.domain(meta["compensation"]).neutral()
        columns = [arrays[f"steps.{name}"] for name in neutral]
        require_shapes(columns, [(max(len(columns[0]), 1), *value.shape) for value in neutral.values()])
        steps = [dict(zip(neutral, step, strict=True)) for step in zip(*columns, strict=True)]
        return cls(model.id, meta["compensation"], Learnt(steps=steps, **meta["learnt"]))

    def save(self, path: PathLike) -> None:
        save_archive(path, "environment", FORMAT, *self.contents())

    @classmethod
    def load(cls, path: PathLike, model: Model) -> "Environment":
        return load_archive(path, "environment", FORMAT, lambda meta, arrays: cls.from_contents(meta, arrays, model))


def adapt(model: Model, clips: Sequence[Clip], settings: AdaptSettings, workers: Workers) -> Environment:
    compensation = settings.compensation or model.adapts_in
    domain = model.domain(compensation)
    if len(clips) < 2:
        raise UserError("adapting needs at least two recordings")
    learnt = learn(domain, examples(model, clips), settings.iterations, settings.words, workers)
    return Environment(model.id, compensation, learnt)


def require_known_words(model: Model, sources: Sequence[Source]) -> None:
    known = set(model.words)
    unknown = {one.word: one.id for one in sources if one.word not in known}
    refuse([f"utterance {key}: the word {word} has no model" for word, key in unknown.items()])


def examples(model: Model, clips: Sequence[Clip]) -> list[Example]:
    numbers = {word: number for number, word in enumerate(model.words)}
    require_known_words(model, clips)
    return [Example(model.fitted(clip.spectrum), numbers[str(clip.word)]) for clip in clips]
