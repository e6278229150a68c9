"""A learnt environment, its file, and learning one from labelled clips."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edlasr.archive import load_archive, require_shapes, save_archive
from edlasr.arrays import Array
from edlasr.compensation.room import decay_rate, is_reverberant
from edlasr.corpus.tables import refuse
from edlasr.errors import UserError
from edlasr.features.levels import DB, quiet_level
from edlasr.files import PathLike
from edlasr.hmm.bigram import Bigram
from edlasr.hmm.search import NO_PATH, stretch
from edlasr.jobs import Workers
from edlasr.recognition.clips import Clip, Source
from edlasr.recognition.model import Model, graph_of
from edlasr.recognition.training import to_examples
from edlasr.training.edl import Learnt, learn
from edlasr.training.examples import Example
from edlasr.training.mce import Objective
from edlasr.training.presets import PRESETS
from edlasr.training.settings import AdaptSettings

FORMAT = 2
SINCE_FORMAT_2 = "floor_", "room_", "means_", "variances_", "typical_"  # how the names of those parameters begin
MIN_ROOM_DB = -15.0  # a fainter tail is not worth reporting


@dataclass(frozen=True, eq=False)
class Environment:
    """What EDL learnt, in the `compensation` domain, for the model with this `model_id`.

    θ may hold a tail that serves recognition in noise alone. `reverberant` says whether the clips showed a room, and
    affects only what is reported.
    """

    model_id: str
    compensation: str
    learnt: Learnt
    reverberant: bool

    @property
    def used(self) -> str:
        """What decoding uses, in a few words."""
        learnt = self.learnt
        mce = "MCE" if learnt.share == 1 else f"{learnt.share:.0%} of MCE"
        return {"none": "none", "start": "ML start", "mce": mce}[learnt.kept]

    def summary(self, model: Model) -> str:
        parts, learnt = [f"kept: {self.used}"], self.learnt
        if room := self.room():
            parts.append(f"room: T60 {room['t60']:.2f} s, level {room['level']:.0f} dB")
        if learnt.held_out:
            losses = ", ".join(f"{name} {100 * loss:.1f}%" for name, loss in learnt.held_out.items())
            parts.append(f"cross-validated smoothed error: {losses}")
        if learnt.confusable:
            parts.append(f"confusable words: {', '.join(map(model.spelt, learnt.confusable))}")
        return "; ".join(parts)

    def spectra(self, model: Model, clips: Sequence[Clip]) -> dict[str, Array]:
        """Of the θ that is used, in dB by mel band: the noise mean, averaged over the clips, and the channel."""
        if (theta := self.learnt.theta) is None:
            return {}
        offset, channel = objective_of(model, []).log_mel(theta)
        noise = np.mean([quiet_level(clip.spectrum) for clip in clips], axis=0) + offset
        return {"noise": noise * DB, "channel": channel * DB}

    def room(self) -> dict[str, float] | None:
        """The reverberation time and level of the θ that is used, if it has a room and the clips showed one."""
        if not self.reverberant:
            return None
        theta = self.learnt.theta
        if theta is None or "room_level" not in theta or theta["room_level"].mean() * DB < MIN_ROOM_DB:
            return None
        t60 = decay_rate(np.exp(theta["room_decay"].mean()))
        return {"t60": float(t60), "level": float(theta["room_level"].mean() * DB)}

    def contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        record = {name: value for name, value in vars(self.learnt).items() if name != "steps"}
        steps = {f"steps.{name}": np.stack([step[name] for step in self.learnt.steps]) for name in self.learnt.steps[0]}
        return vars(self) | {"learnt": record}, steps

    @classmethod
    def from_contents(cls, meta: dict[str, Any], arrays: dict[str, Array], model: Model) -> "Environment":
        if meta["model_id"] != model.id:
            raise UserError("this environment was learnt for another model; run `edlasr adapt` with this one")
        model.require_compensation(meta["compensation"])
        neutral = model.acoustic.neutral_environment()
        count = len(arrays["steps.noise"])
        later = {f"steps.{name}": value for name, value in neutral.items() if name.startswith(SINCE_FORMAT_2)}
        if later.keys().isdisjoint(arrays):  # format 1: these take the values that change nothing
            arrays = arrays | {key: np.stack([value] * count) for key, value in later.items()}
        columns = [arrays[f"steps.{name}"] for name in neutral]
        require_shapes(columns, [(max(count, 1), *value.shape) for value in neutral.values()])
        steps = [dict(zip(neutral, step, strict=True)) for step in zip(*columns, strict=True)]
        reverberant = bool(meta.get("reverberant", True))  # for a file that does not say, θ alone decides
        return cls(model.id, meta["compensation"], Learnt(steps=steps, **meta["learnt"]), reverberant)

    def save(self, path: PathLike) -> None:
        save_archive(path, "environment", FORMAT, *self.contents())

    @classmethod
    def load(cls, path: PathLike, model: Model) -> "Environment":
        return load_archive(path, "environment", FORMAT, lambda meta, arrays: cls.from_contents(meta, arrays, model))


def adapt(model: Model, clips: Sequence[Clip], settings: AdaptSettings, workers: Workers) -> Environment:
    compensation = settings.compensation or model.acoustic.environment_domain
    model.require_compensation(compensation)
    if len(clips) < 2:
        raise UserError("adapting needs at least two recordings")
    examples = examples_for(model, clips)
    if not any(one.words for one in examples):
        raise UserError("adapting needs transcripts with words in them")
    learnt = learn(objective_of(model, examples), examples, settings, workers)
    return Environment(model.id, compensation, learnt, is_reverberant([clip.spectrum for clip in clips]))


def objective_of(model: Model, examples: Sequence[Example]) -> Objective:
    """Competitors come from the model's own graph, or from a bigram of the examples if it cannot say them all."""
    graph, transcripts = model.graph, [one.words for one in examples]
    if any(graph.weight_of(words) < NO_PATH for words in set(transcripts)):
        graph = graph_of(Bigram.of(transcripts, len(model.words)), len(model.words), model.settings)
    return PRESETS[model.settings.preset].objective(model.acoustic, graph)


def require_known_words(model: Model, sources: Sequence[Source]) -> None:
    unknown = {word: one.id for one in sources for word in one.words or () if word not in model.numbers}
    refuse([f"utterance {key}: the word {word} has no model" for word, key in unknown.items()])


def examples_for(model: Model, clips: Sequence[Clip]) -> list[Example]:
    """Each has enough frames for its transcript, and for any one word."""
    require_known_words(model, clips)
    counts = model.topology.state_counts
    return [
        replace(one, spectrum=stretch(one.spectrum, max(counts.max(), counts[list(one.words)].sum())))
        for one in to_examples(clips, model.numbers)
    ]
