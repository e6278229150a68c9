"""The kind of acoustic model that each preset gives."""

from edlasr.acoustic.hybrid import Hybrid
from edlasr.acoustic.plain import PlainGmm
from edlasr.acoustic.pretrained import Pretrained
from edlasr.acoustic.protocol import AcousticModel
from edlasr.acoustic.vts import VtsGmm

KINDS: dict[str, type[AcousticModel]] = {"best": VtsGmm, "paper": PlainGmm, "hybrid": Hybrid, "pretrained": Pretrained}
