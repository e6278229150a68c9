"""Log-mel energies to 39 MFCCs: 13 static coefficients, their deltas and their delta-deltas."""

from dataclasses import dataclass

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import ZERO, kernel
from edlasr.features.frontend import BANDS, COLUMNS

CEPSTRA = 13
FEATURES = 3 * CEPSTRA
REACH = 2  # frames on each side that a delta spans
_COSINES = np.cos(np.pi / BANDS * np.outer(np.arange(CEPSTRA), np.arange(BANDS) + 0.5))
DCT = (_COSINES / np.linalg.norm(_COSINES, axis=1)[:, None]).astype(np.float32)  # its transpose undoes it

_WITH_C0 = np.vstack([DCT.T, np.zeros((1, CEPSTRA), np.float32)])
_WITH_ENERGY = _WITH_C0.copy()
_WITH_ENERGY[:, 0] = np.arange(BANDS + 1) == BANDS


@dataclass(frozen=True)
class Cepstra:
    """A linear map from spectra to features.

    The first coefficient is log energy, or c0, which model-domain VTS needs to return to the mel bands.
    """

    c0: bool = False
    cmn: bool = False

    def features(self, spectrum: Array) -> Array:
        """(frames, 39), from the spectrum's bands and energy."""
        static = spectrum[:, :COLUMNS] @ (_WITH_C0 if self.c0 else _WITH_ENERGY)
        return _add_deltas(static - static.mean(axis=0) if self.cmn else static)

    def backpropagate(self, gradient: Array) -> Array:
        """Turn a gradient with respect to the features into one with respect to the spectrum."""
        static = _fold_deltas(gradient.copy())
        return (static - static.mean(axis=0) if self.cmn else static) @ (_WITH_C0 if self.c0 else _WITH_ENERGY).T


@kernel
def _add_deltas(static: Array) -> Array:
    """Regression deltas, with the first and last frames repeated past the ends."""
    count = len(static)
    features = np.full((count, FEATURES), ZERO)
    for t in range(count):
        for i in range(CEPSTRA):
            features[t, i] = static[t, i]
    for source in (0, CEPSTRA):
        for k in range(1, REACH + 1):
            weight = np.float32(3 * k / (REACH * (REACH + 1) * (2 * REACH + 1)))
            for t in range(count):
                later = features[min(t + k, count - 1), source:]
                earlier = features[max(t - k, 0), source:]
                target = features[t, source + CEPSTRA :]
                for i in range(CEPSTRA):
                    target[i] += weight * (later[i] - earlier[i])
    return features


@kernel
def _fold_deltas(gradient: Array) -> Array:
    """The transpose of `_add_deltas`. It uses `gradient` as scratch space."""
    count = len(gradient)
    for target in (CEPSTRA, 0):
        for k in range(1, REACH + 1):
            weight = np.float32(3 * k / (REACH * (REACH + 1) * (2 * REACH + 1)))
            for t in range(count):
                later = gradient[min(t + k, count - 1), target:]
                earlier = gradient[max(t - k, 0), target:]
                source = gradient[t, target + CEPSTRA :]
                for i in range(CEPSTRA):
                    later[i] += weight * source[i]
                    earlier[i] -= weight * source[i]
    return gradient[:, :CEPSTRA]
