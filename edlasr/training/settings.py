"""Every choice that users have in training, with its default. Flags, YAML and Python all come here."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from edlasr.acoustic.options import NetworkOptions
from edlasr.compensation.options import VtsOptions
from edlasr.enhance.settings import require_front_end_method
from edlasr.errors import UserError, require_choice, require_number, require_whole

PRESETS = ("best", "paper", "hybrid", "pretrained")
COMPENSATIONS = ("none", "feature", "model")
MAX_WORDS = 10_000
MAX_STATES = 100
MAX_MIXTURES = 64


@dataclass(frozen=True)
class TrainSettings:
    """The options of `edlasr train`. `Recognizer` describes them. Where one is None, the preset chooses."""

    preset: str = "best"
    states: int | None = None
    mixtures: int | None = None
    denoise: str | None = None
    cmn: bool = False
    cover: bool | None = None
    baum_welch: int | None = None
    epochs: int | None = None
    augment: bool = True
    lm_weight: float = 13.0
    word_penalty: float = 0.0
    vts: VtsOptions = field(default_factory=VtsOptions)
    network: NetworkOptions = field(default_factory=NetworkOptions)
    seed: int = 0
    encoder: str | None = None

    def __post_init__(self) -> None:
        require_choice("preset", self.preset, PRESETS)
        require_front_end_method(self.denoise)
        if self.cmn and self.preset != "paper":
            raise UserError("cmn goes with the preset paper; the others estimate the channel itself")
        if self.epochs and self.preset == "paper":
            raise UserError("epochs go with the other presets; paper has no discriminative training")
        weight_alone = NetworkOptions(weight=self.network.weight if self.preset == "pretrained" else None)
        if self.network != weight_alone and self.preset != "hybrid":
            raise UserError("the options of the network go with the preset hybrid; pretrained takes only its weight")
        if self.encoder is not None and self.preset != "pretrained":
            raise UserError("an encoder goes with the preset pretrained")
        require_whole("seed", self.seed, 0, 2**32 - 1)
        require_number("lm_weight", self.lm_weight, 0, 1000)
        require_number("word_penalty", self.word_penalty, -1000, 10_000)
        limits = {"states": (1, MAX_STATES), "mixtures": (1, MAX_MIXTURES), "baum_welch": (0, 100), "epochs": (0, 1000)}
        for name, (least, most) in limits.items():
            if getattr(self, name) is not None:
                require_whole(name, getattr(self, name), least, most)

    @property
    def front_end_options(self) -> dict[str, Any]:
        """The fields of `FrontEnd` that these settings decide."""
        denoises = self.denoise is not None
        cover = denoises if self.cover is None else self.cover
        keeps_input = denoises and self.preset == "paper"
        return {
            "denoise": self.denoise,
            "cover": cover,
            "keeps_input": keeps_input,
            "fine": self.preset == "pretrained",
        }

    def require_installed(self) -> None:
        """What training needs beyond edlasr's own dependencies."""
        if self.preset == "hybrid" and not all(map(find_spec, ("torch", "onnxscript"))):
            raise UserError("training the preset hybrid needs PyTorch: install edlasr with its `hybrid` extra")
        if self.preset == "pretrained" and not all(map(find_spec, ("huggingface_hub", "safetensors"))):
            raise UserError("training the preset pretrained needs edlasr's `pretrained` extra")
