"""Noise-robust recognition of small vocabularies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edlasr.errors import UserError

if TYPE_CHECKING:
    from edlasr.acoustic.options import NetworkOptions
    from edlasr.compensation.options import VtsOptions
    from edlasr.enhance.denoiser import denoise
    from edlasr.enhance.noise_model import NoiseModel
    from edlasr.estimator.recognizer import Recognizer
    from edlasr.features.export import mfcc

__all__ = ["NetworkOptions", "NoiseModel", "Recognizer", "UserError", "VtsOptions", "denoise", "mfcc"]

_HOMES = {
    "NetworkOptions": "acoustic.options",
    "NoiseModel": "enhance.noise_model",
    "Recognizer": "estimator.recognizer",
    "VtsOptions": "compensation.options",
    "denoise": "enhance.denoiser",
    "mfcc": "features.export",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts without numpy, numba or scikit-learn."""
    if name not in _HOMES:
        raise AttributeError(f"module 'edlasr' has no attribute {name!r}")
    return getattr(import_module(f"edlasr.{_HOMES[name]}"), name)
