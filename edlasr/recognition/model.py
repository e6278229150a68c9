"""A trained recogniser."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from edlasr.acoustic.kinds import KINDS
from edlasr.acoustic.options import NetworkOptions
from edlasr.acoustic.protocol import AcousticModel
from edlasr.archive import require_shapes
from edlasr.arrays import Array
from edlasr.audio.samples import require_rate
from edlasr.compensation.options import VtsOptions
from edlasr.errors import UserError
from edlasr.features.cepstra import FEATURES, Cepstra
from edlasr.features.frontend import BANDS, FrontEnd, fft_size
from edlasr.gmm.mixture import Mixture
from edlasr.hmm.bigram import Bigram
from edlasr.hmm.graph import WordGraph, Words, one_word_of
from edlasr.hmm.topology import Topology
from edlasr.training.settings import TrainSettings

# Training on lone words never met an insertion, so those models need more holding back.
CONNECTED_WORD_COST, ISOLATED_WORD_COST = 45.0, 150.0


@dataclass(frozen=True, eq=False)
class Model:
    """`words` are Kaldi tokens, in the acoustic model's order; `spellings` has those that users write differently.

    There is no `bigram` if every training transcript was one word. `background` is fitted to any recordings of other
    speech and sounds that training was given. `verifier_bias` is added to the log odds of each word in listening.
    """

    settings: TrainSettings
    front_end: FrontEnd
    words: tuple[str, ...]
    spellings: Mapping[str, str]
    acoustic: AcousticModel
    bigram: Bigram | None
    background: Mixture | None = None
    verifier_bias: float = 0.0

    @property
    def topology(self) -> Topology:
        return self.acoustic.word_models.topology

    @cached_property
    def graph(self) -> WordGraph:
        return graph_of(self.bigram, len(self.words), self.settings)

    @property
    def word_cost(self) -> float:
        """What each word costs in a grammar or a free loop, which have no bigram to charge for it."""
        return self.settings.word_penalty + (CONNECTED_WORD_COST if self.bigram else ISOLATED_WORD_COST)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def numbered(self, tokens: Sequence[str] | None) -> Words:
        return tuple(self.numbers[token] for token in tokens or ())

    def transcript(self, string: Words) -> str:
        return " ".join(self.words[word] for word in string)

    def spelt(self, word: int) -> str:
        return self.spellings.get(self.words[word], self.words[word])

    def require_compensation(self, compensation: str) -> None:
        if compensation not in self.acoustic.compensations:
            other = next(preset for preset, kind in KINDS.items() if compensation in kind.compensations)
            raise UserError(
                f"a `{self.settings.preset}` model cannot compensate in the {compensation} domain; "
                f"use `{self.acoustic.environment_domain}`, or train with --preset {other}"
            )

    @cached_property
    def id(self) -> str:
        """What an environment knows its model by."""
        return hashlib.sha256(repr(self.words).encode() + self.acoustic.word_models.means.tobytes()).hexdigest()[:16]

    def contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        meta = {
            "settings": asdict(self.settings),
            "cepstra": asdict(self.acoustic.cepstra),
            "rate": self.front_end.rate,
            "words": self.words,
            "spellings": dict(self.spellings),
            "verifier_bias": self.verifier_bias,
        }
        arrays = self.acoustic.to_arrays() | {"filterbank": self.front_end.filterbank}
        arrays |= self.background.to_arrays("background") if self.background else {}
        return meta, arrays | ({"bigram": self.bigram.counts} if self.bigram else {})

    @classmethod
    def from_contents(cls, meta: dict[str, Any], arrays: dict[str, Array]) -> Model:
        stored = meta["settings"]
        words = tuple(map(str, meta["words"]))
        rate = require_rate(meta["rate"])
        options = {"vts": VtsOptions(**stored["vts"]), "network": NetworkOptions(**stored.get("network", {}))}
        settings = TrainSettings(**stored | options)
        require_shapes([arrays["filterbank"]], [(BANDS, fft_size(rate) // 2 + 1)])
        bigram = Bigram(arrays["bigram"], len(words)) if "bigram" in arrays else None
        if bigram:
            bigram.check()
        return cls(
            settings=settings,
            front_end=FrontEnd(rate, arrays["filterbank"], **settings.front_end_options),
            words=words,
            spellings={str(token): str(word) for token, word in meta["spellings"].items()},
            acoustic=KINDS[settings.preset].from_arrays(arrays, len(words), Cepstra(**meta["cepstra"]), settings.vts),
            bigram=bigram,
            background=Mixture.from_arrays(arrays, "background", FEATURES) if "background.means" in arrays else None,
            verifier_bias=float(meta.get("verifier_bias", 0)),
        )


def graph_of(bigram: Bigram | None, word_count: int, settings: TrainSettings) -> WordGraph:
    """What a model decodes when it is given no grammar."""
    return bigram.graph(settings.lm_weight, settings.word_penalty) if bigram else one_word_of(word_count)
