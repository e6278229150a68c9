"""A learnt environment, its file, and decoding in it. Nothing here learns, so decoding does not depend on MCE."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edlasr.archive import load_archive, require_shapes, save_archive
from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.compensation.room import decay_rate
from edlasr.errors import UserError
from edlasr.features.levels import DB
from edlasr.files import PathLike
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.model import Model

FORMAT = 4
# How the names begin of the parameters that each format added, in either domain.
ADDED_IN_FORMAT = {
    2: ("floor_", "room_", "means_", "variances_", "typical_"),
    3: ("own_noise", "noise_level", "averaging", "moreno_", "denoiser_", "from_input", "map", "typical_"),
    4: ("head_offsets",),
}
MIN_ROOM_DB = -15.0  # a fainter tail is not worth reporting


@dataclass(frozen=True, eq=False)
class Learnt:
    """`steps` is θ at the start and after each iteration. `trained_on` numbers the examples that MCE saw.

    `kept` is "none"; "start"; "mce", which uses a `share` of the way from the first step to the last; or "vts", which
    uses the `control`. `held_out` has the cross-validated loss of each candidate.
    """

    kept: str
    steps: list[Parameters]
    confusable: list[int]
    trained_on: list[int]
    held_out: dict[str, float]
    share: float = 1.0
    control: Parameters | None = None

    @property
    def theta(self) -> Parameters | None:
        """The parameters to use. None is no environment."""
        if self.kept in ("none", "vts"):
            return self.control
        return self.part_way(self.share if self.kept == "mce" else 0.0)

    def part_way(self, share: float) -> Parameters:
        first, last = self.steps[0], self.steps[-1]
        return {name: (1 - share) * first[name] + share * last[name] for name in first}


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
        return {"none": "none", "start": "ML start", "vts": "ML VTS", "mce": mce}[learnt.kept]

    def summary(self, model: Model) -> str:
        parts = [f"kept: {self.used}"]
        learnt = self.learnt
        if room := self.room():
            parts.append(f"room: T60 {room['t60']:.2f} s, level {room['level']:.0f} dB")
        if learnt.held_out:
            losses = ", ".join(f"{name} {100 * loss:.1f}%" for name, loss in learnt.held_out.items())
            parts.append(f"cross-validated smoothed error: {losses}")
        if learnt.confusable:
            parts.append(f"confusable words: {', '.join(map(model.spelt, learnt.confusable))}")
        return "; ".join(parts)

    def room(self) -> dict[str, float] | None:
        """The reverberation time and level of the θ that is used, if it has a room and the clips showed one."""
        if not self.reverberant:
            return None
        theta = self.learnt.theta
        if theta is None or "room_level" not in theta or theta["room_level"].mean() * DB < MIN_ROOM_DB:
            return None
        t60 = decay_rate(np.exp(theta["room_decay"].mean()))
        return {"t60": float(t60), "level": float(theta["room_level"].mean() * DB)}

    def extended_to(self, model: Model) -> Environment:
        """For the model that enrolment made of its own. Parameters of any new words take their neutral values."""
        neutral = model.acoustic.neutral_environment()

        def extended(theta: Parameters) -> Parameters:
            return {name: np.concatenate([value, neutral[name][len(value) :]]) for name, value in theta.items()}

        return replace(
            self, model_id=model.id, learnt=replace(self.learnt, steps=list(map(extended, self.learnt.steps)))
        )

    def contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        record = {name: value for name, value in vars(self.learnt).items() if name not in ("steps", "control")}
        first, *later = self.learnt.steps
        steps = {}
        for name, value in first.items():  # what MCE does not move is stored once; the noise gives the count
            is_constant = name != "noise" and all(np.array_equal(value, step[name]) for step in later)
            steps[f"steps.{name}"] = value[None] if is_constant else np.stack([value, *(step[name] for step in later)])
        control = {f"control.{name}": value for name, value in (self.learnt.control or {}).items()}
        return vars(self) | {"learnt": record}, steps | control

    @classmethod
    def from_contents(cls, meta: dict[str, Any], arrays: dict[str, Array], model: Model) -> Environment:
        if meta["model_id"] != model.id:
            raise UserError("this environment was learnt for another model; run `edlasr adapt` with this one")
        model.require_compensation(meta["compensation"])
        neutral = model.acoustic.neutral_environment()
        count = len(arrays["steps.noise"])
        for added in ADDED_IN_FORMAT.values():  # in an older file, these take the values that change nothing
            later = {f"steps.{name}": value for name, value in neutral.items() if name.startswith(added)}
            if all(key not in arrays for key in later if not key.startswith("steps.typical_")):
                arrays = {key: value[None] for key, value in later.items()} | arrays
        stored = (arrays[f"steps.{name}"] for name in neutral)
        columns = [np.broadcast_to(one, (count, *one.shape[1:])) if len(one) == 1 else one for one in stored]
        require_shapes(columns, [(max(count, 1), *value.shape) for value in neutral.values()])
        steps = [dict(zip(neutral, step, strict=True)) for step in zip(*columns, strict=True)]
        reverberant = bool(meta.get("reverberant", True))  # for a file that does not say, θ alone decides
        control = None
        if meta["learnt"]["kept"] == "vts":
            control = {name: arrays[f"control.{name}"] for name in neutral}
            require_shapes(list(control.values()), [value.shape for value in neutral.values()])
        learnt = Learnt(steps=steps, control=control, **meta["learnt"])
        return cls(model.id, meta["compensation"], learnt, reverberant)

    def save(self, path: PathLike) -> None:
        save_archive(path, "environment", FORMAT, *self.contents())

    @classmethod
    def load(cls, path: PathLike, model: Model) -> Environment:
        return load_archive(path, "environment", FORMAT, lambda meta, arrays: cls.from_contents(meta, arrays, model))


def decoder_in(model: Model, environment: Environment | None, compensation: str | None = None) -> Decoder:
    """The environment, or else the model, chooses the compensation if none is named."""
    if environment is None:
        return Decoder.of(model, compensation)
    if compensation not in (None, environment.compensation):
        raise UserError(f"the environment is for {environment.compensation} compensation, not {compensation}")
    theta = environment.learnt.theta
    return Decoder.of(model) if theta is None else Decoder.of(model, environment.compensation, theta)
