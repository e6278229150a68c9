"""Everyday talk, sounds and music, as the encoder hears them. `benchmarks/fit_everyday.py` finds the centroids."""

import hashlib
from pathlib import Path

import numpy as np

from edlasr.acoustic.encoder import Encoder
from edlasr.arrays import Array

EVERYDAY = Path(__file__).with_name("everyday.npz")


def everyday_centroids(encoder: Encoder) -> Array:
    """(centroids, dimensions) of the encoder's output. Only the default encoder has any."""
    with np.load(EVERYDAY) as arrays:
        return arrays.get(centroids_name(encoder), np.zeros((0, encoder.dimensions)))


def centroids_name(encoder: Encoder) -> str:
    return "centroids_" + hashlib.sha256(encoder.weights["conv1.weight"].tobytes()).hexdigest()[:16]
