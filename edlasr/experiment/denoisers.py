"""Any denoiser in front of the recogniser.

A model file can name only the Gaussian MPE methods, and never a user's code. The others are run over every data
directory, and an ordinary model is trained on what comes out.
"""

import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, ValidationInfo

from edlasr.arrays import Array
from edlasr.audio.reading import wav_bytes
from edlasr.audio.samples import resample, to_float
from edlasr.audio.silence import Gaps
from edlasr.corpus.datadir import read_datadir, write_datadir
from edlasr.corpus.tables import read_spellings
from edlasr.corpus.utterance import MIN_CLIP_SECONDS, Utterance
from edlasr.enhance.denoiser import Denoiser, cover
from edlasr.enhance.settings import FRONT_END_METHODS, METHODS, MPE_METHODS, DenoiseSettings, require_front_end_method
from edlasr.errors import UserError, blame
from edlasr.experiment.config import beside_config
from edlasr.features.frontend import MIN_SOUND_SECONDS, MODEL_RATE
from edlasr.files import read_text, write_bytes
from edlasr.jobs import Workers, batched, subsample

RIVALS = tuple(method for method in METHODS if method not in MPE_METHODS)
CUSTOM = "custom"  # what the systems behind a user's function are called
LENGTH_SLACK_SECONDS = 0.1  # framing may cost a denoiser this much of its input, or add it
BNMF_CLIPS = 60  # of the training set, as its clean speech
CHUNK_SIZE = 100

Enhancer = Callable[[Array, int], Array]


@dataclass(frozen=True)
class UserFunction:
    """`function(samples, rate)` in a Python file. It is loaded where it is called, so it can go to any worker."""

    path: Path
    function: str

    @classmethod
    def named(cls, name: str | None) -> "UserFunction | None":
        """None unless the name has the form `file.py:function`."""
        path, _, function = (name or "").rpartition(":")
        return cls(Path(path), function) if path.endswith(".py") and function.isidentifier() else None

    def __str__(self) -> str:
        return f"{self.path}:{self.function}"

    def load(self) -> Callable[..., Any]:
        module = self._guarded(_module, self.path, read_text(self.path))
        if not callable(found := getattr(module, self.function, None)):
            raise UserError(f"{self.path}: has no function called {self.function}")
        return found

    def __call__(self, samples: Array, rate: int) -> Array:
        result = self._guarded(self.load(), samples.copy(), rate)
        with blame(self):
            try:
                cleaned = to_float(result)
            except (ValueError, TypeError, RuntimeError) as error:
                cause = error if isinstance(result, np.ndarray) else f"it returned {type(result).__name__}"
                raise UserError(f"must return an array of samples: {cause}") from error
            if cleaned.size != len(cleaned) or abs(len(cleaned) - len(samples)) > LENGTH_SLACK_SECONDS * rate:
                raise UserError(
                    f"was given {len(samples)} samples and returned the shape {cleaned.shape}; "
                    "it must keep the length, the rate and the one channel"
                )
        return np.pad(cleaned.ravel(), (0, len(samples)))[: len(samples)]

    def _guarded(self, work: Callable[..., Any], *arguments: object) -> Any:
        """Whatever goes wrong in the user's code becomes one message, with the last line of the file that it met."""
        try:
            return work(*arguments)
        except (Exception, SystemExit) as error:
            lines = [one.lineno for one in traceback.extract_tb(error.__traceback__) if one.filename == str(self.path)]
            place = f"{self.path}, line {lines[-1]}" if lines else str(self)
            raise UserError(f"{place}: the denoiser failed with {type(error).__name__}: {error}") from error


@cache
def _module(path: Path, source: str) -> ModuleType:
    """From the text, as cached bytecode can miss a quick edit. Like a script, it may import the files beside it."""
    module = ModuleType("edlasr_user_denoiser")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(source, path, "exec"), vars(module))
    return module


def _checked_name(name: str, info: ValidationInfo) -> str:
    if own := UserFunction.named(name):
        return str(replace(own, path=beside_config(own.path, info)))
    if name in MPE_METHODS:
        require_front_end_method(name)
    elif name not in RIVALS:
        raise UserError(f"cannot be {name!r}; choose from: {', '.join(FRONT_END_METHODS + RIVALS)}, FILE.py:FUNCTION")
    return name


DenoiserName = Annotated[str, AfterValidator(_checked_name)]  # a file is relative to the config file


def family_of(name: str) -> str:
    """What the systems behind this denoiser are called."""
    return "mpe" if name in MPE_METHODS else name if name in RIVALS else CUSTOM


def enhancer_for(name: str, train: Path) -> Enhancer:
    """BNMF learns clean speech from the data directory `train`, and the noise from each utterance's pauses."""
    if own := UserFunction.named(name):
        return own
    if name != "bnmf":
        return Denoiser(DenoiseSettings(name))
    speech = [one.read() for one in subsample(read_datadir(train, True), BNMF_CLIPS)]
    denoiser = Denoiser(DenoiseSettings(name), speech=speech)
    denoiser(*speech[0])  # learns its dictionary once, before it is sent to the workers
    return denoiser


def denoise_datadir(enhance: Enhancer, source: Path, target: Path, workers: Workers) -> None:
    chunks = batched(list(enumerate(read_datadir(source, True))), CHUNK_SIZE)
    pieces = workers.map(partial(_denoise, enhance, target), chunks, "denoising")
    with blame(source):
        utterances = [one for piece in pieces for one in piece]
    write_datadir(target, utterances, read_spellings(source))


def _denoise(enhance: Enhancer, folder: Path, numbered: Sequence[tuple[int, Utterance]]) -> list[Utterance]:
    """As the front end treats MPE, so that the comparison is fair: gaps closed, a peak of 1, and then its cover."""
    done = []
    for number, utterance in numbered:
        samples, rate = utterance.read()
        samples = Gaps.find(samples, rate, MIN_SOUND_SECONDS).close(samples)
        samples = samples - samples.mean()
        with blame(f"utterance {utterance.id}"):
            cleaned = resample(enhance(samples / max(np.abs(samples).max(), 1e-12), rate), rate, MODEL_RATE)
        path = folder / "wav" / f"{number:06d}.wav"
        cleaned = np.pad(cleaned, (0, max(round(MIN_CLIP_SECONDS * MODEL_RATE) - len(cleaned), 0)))
        write_bytes(path, wav_bytes(cleaned + np.resize(cover(), len(cleaned)), MODEL_RATE))
        done.append(replace(utterance, source=str(path)))
    return done
