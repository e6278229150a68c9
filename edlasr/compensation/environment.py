"""The environment θ in the model domain: the prior of each utterance's distortion, and offsets to its estimate."""

import numpy as np

from edlasr.arrays import Array, as_float32
from edlasr.compensation.distortion import Prior
from edlasr.compensation.model_set import PRIOR_SHAPES
from edlasr.compensation.model_vts import Distortion
from edlasr.features.cepstra import CEPSTRA, FEATURES

Parameters = dict[str, Array]  # θ, in either domain

OFFSET_SIZES = {"noise": CEPSTRA, "log_noise_variance": FEATURES, "channel": CEPSTRA, "log_phase": 1}


def neutral_environment(prior: Prior) -> Parameters:
    """The θ that changes nothing."""
    own = {f"prior_{name}": as_float32(getattr(prior, name)) for name in PRIOR_SHAPES}
    return own | {name: np.zeros(size, np.float32) for name, size in OFFSET_SIZES.items()}


def prior_of(theta: Parameters) -> Prior:
    return Prior(**{name: theta[f"prior_{name}"] for name in PRIOR_SHAPES})


def with_offsets(distortion: Distortion, theta: Parameters) -> Distortion:
    return Distortion(
        noise=distortion.noise + theta["noise"],
        noise_variance=distortion.noise_variance * np.exp(theta["log_noise_variance"]),
        channel=distortion.channel + theta["channel"],
        warp=distortion.warp,
        phase=distortion.phase * float(np.exp(theta["log_phase"][0])),
    )
