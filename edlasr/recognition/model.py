"""A trained recogniser."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from edlasr.adaptation.cascade import Acoustics
from edlasr.adaptation.distortion import Prior
from edlasr.adaptation.feature_vts import CleanSpeech, FeatureVts
from edlasr.adaptation.mce import Domain
from edlasr.adaptation.model_vts import ModelVts
from edlasr.archive import require_shapes
from edlasr.arrays import Array
from edlasr.corpus.samples import require_rate
from edlasr.errors import UserError
from edlasr.features.cepstra import CEPSTRA, FEATURES, Cepstra
from edlasr.features.frontend import BANDS, FrontEnd, fft_size
from edlasr.hmm.models import WordModels, single
from edlasr.hmm.training import stretch
from edlasr.recognition.settings import TrainSettings

LONGEST_WORD_MARGIN = 1.3


@dataclass(frozen=True, eq=False)
class Model:
    """`words` are Kaldi tokens, in the order of `hmms`; `spellings` has those that users write differently.

    A `best` model has `acoustics`, whose words are the `hmms`. A `paper` model has `clean_speech` instead.
    """

    settings: TrainSettings
    front_end: FrontEnd
    cepstra: Cepstra
    words: tuple[str, ...]
    spellings: Mapping[str, str]
    hmms: WordModels
    acoustics: Acoustics | None = None
    clean_speech: CleanSpeech | None = None

    @property
    def adapts_in(self) -> str:
        return "feature" if self.acoustics is None else "model"

    def spelt(self, word: int) -> str:
        return self.spellings.get(self.words[word], self.words[word])

    def domain(self, compensation: str) -> Domain:
        if compensation not in ("none", self.adapts_in):
            other = "best" if self.acoustics is None else "paper"
            raise UserError(
                f"a `{self.settings.preset}` model cannot compensate in the {compensation} domain; "
                f"use `{self.adapts_in}`, or train with --preset {other}"
            )
        if self.acoustics is not None and compensation == "model":
            return ModelVts(self.acoustics, self.cepstra)
        return FeatureVts(self.hmms, self.cepstra, self.clean_speech)

    def fitted(self, spectrum: Array) -> Array:
        """The clip, slowed if it has fewer frames than some word has states, so that every word can be scored."""
        return stretch(spectrum, self._most_states)

    @cached_property
    def _most_states(self) -> int:
        return int(np.diff(self.hmms.first_state).max())

    @cached_property
    def longest_word(self) -> float:
        """How many frames the longest word may be expected to last."""
        frames = np.add.reduceat(1 / (1 - self.hmms.stay), self.hmms.first_state[:-1])
        return LONGEST_WORD_MARGIN * float(frames.max())

    @cached_property
    def id(self) -> str:
        """What an environment knows its model by."""
        return hashlib.sha256(repr(self.words).encode() + self.hmms.means.tobytes()).hexdigest()[:16]

    def contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        parts: dict[str, Any] = {"hmms": self.hmms, "clean_speech": self.clean_speech}
        if self.acoustics is not None:
            parts |= {name: getattr(self.acoustics, name) for name in ("speech", "sketch", "prior")}
        meta = {name: asdict(getattr(self, name)) for name in ("settings", "cepstra")}
        arrays = {
            f"{name}.{f.name}": getattr(part, f.name) for name, part in parts.items() if part for f in fields(part)
        }
        arrays["filterbank"] = self.front_end.filterbank
        if self.acoustics is not None:
            arrays["drift"] = self.acoustics.drift
        return {**meta, "rate": self.front_end.rate, "words": self.words, "spellings": dict(self.spellings)}, arrays

    @classmethod
    def from_contents(cls, meta: dict[str, Any], arrays: dict[str, Array]) -> "Model":
        def part(kind: Any, name: str) -> Any:
            return kind(*(arrays[f"{name}.{field.name}"] for field in fields(kind)))

        def hmms(name: str, words: int) -> WordModels:
            models: WordModels = part(WordModels, name)
            models.check(FEATURES)
            if models.word_count != words:
                raise ValueError("the words do not match their models")
            return models

        denoise = meta["settings"]["denoise"]
        denoise = denoise and denoise.removesuffix("mm")  # format 1 may name a GMM method, but ran the Gaussian one
        settings, words = TrainSettings(**meta["settings"] | {"denoise": denoise}), tuple(map(str, meta["words"]))
        main, acoustics, clean = hmms("hmms", len(words)), None, None
        if settings.preset == "best":
            prior = part(Prior, "prior")
            require_shapes(vars(prior).values(), [(CEPSTRA,), (CEPSTRA,), (FEATURES,)])
            require_shapes([arrays["drift"]], [main.means.shape])
            acoustics = Acoustics(hmms("speech", 1), hmms("sketch", len(words)), main, prior, single(arrays["drift"]))
        else:
            clean = part(CleanSpeech, "clean_speech")
            require_shapes(vars(clean).values(), [(len(clean.means), BANDS)] * 2 + [(len(clean.means),)])
        require_shapes([arrays["filterbank"]], [(BANDS, fft_size(require_rate(meta["rate"])) // 2 + 1)])
        front_end, cepstra = FrontEnd(meta["rate"], settings.denoise, arrays["filterbank"]), Cepstra(**meta["cepstra"])
        return cls(settings, front_end, cepstra, words, dict(meta["spellings"]), main, acoustics, clean)
