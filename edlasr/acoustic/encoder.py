"""Whisper's encoder (Radford et al. 2023) in numpy. It runs on just the clip, without padding that to 30 s."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from edlasr.archive import require_shapes
from edlasr.arrays import Array, as_float32
from edlasr.features.whisper import ALL_BANDS, encoder_input

STRIDE = 2  # frames for each step of the output
HEAD_WIDTH = 64  # of each attention head, in every size of Whisper
WINDOW_FRAMES = 1000  # longer audio is encoded in equal parts of at most this many
LAYERS_USED = 2  # the last ones; two gave a fifth fewer errors on dev than the last alone
_PREFIX = "encoder."


def shapes_of(width: int, layers: int) -> dict[str, tuple[int, ...]]:
    """The weights by their names in the published model. Each matrix is (outputs, inputs)."""
    matrices = {"conv1": (width, ALL_BANDS, 3), "conv2": (width, width, 3), "layer_norm": (width,)}
    for layer in range(layers):
        own = {f"self_attn.{part}_proj": (width, width) for part in ("q", "k", "v", "out")}
        own |= {"fc1": (4 * width, width), "fc2": (width, 4 * width)}
        matrices |= {f"layers.{layer}.{name}": shape for name, shape in own.items()}
        matrices |= {f"layers.{layer}.{name}_layer_norm": (width,) for name in ("self_attn", "final")}
    biases = {f"{name}.bias": shape[:1] for name, shape in matrices.items() if not name.endswith("k_proj")}
    return {f"{name}.weight": shape for name, shape in matrices.items()} | biases


@dataclass(frozen=True, eq=False)
class Encoder:
    """`weights` are float16, as Whisper was published, under the names of `shapes_of`."""

    weights: Mapping[str, Array]

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Encoder:
        width = len(arrays[f"{_PREFIX}layer_norm.weight"])
        layers = sum(name.startswith(_PREFIX) and name.endswith("fc1.weight") for name in arrays)
        shapes = shapes_of(width, layers)
        weights = {name: arrays[_PREFIX + name] for name in shapes}
        require_shapes(weights.values(), list(shapes.values()))
        if width % HEAD_WIDTH or not width or not layers:
            raise ValueError(f"the encoder's width is no multiple of {HEAD_WIDTH}, or it has no layer")
        return cls({name: array.astype(np.float16, copy=False) for name, array in weights.items()})

    def to_arrays(self) -> dict[str, Array]:
        return {_PREFIX + name: array for name, array in self.weights.items()}

    def __getstate__(self) -> dict[str, object]:
        return {"weights": self.weights}  # workers get the float16 weights alone

    @property
    def width(self) -> int:
        return len(self.weights["layer_norm.weight"])

    @property
    def dimensions(self) -> int:
        return LAYERS_USED * self.width

    def encode(self, fine: Array) -> Array:
        """(steps, dimensions) for fine log-mel frames: the last layers, normalised and averaged over three steps."""
        size = STRIDE * math.ceil(len(fine) / math.ceil(len(fine) / WINDOW_FRAMES) / STRIDE)
        parts = (encoder_input(fine[start : start + size]) for start in range(0, len(fine), size))
        layers = [np.hstack([*map(_normalised, self.hidden_states(part)[-LAYERS_USED:])]) for part in parts]
        steps = np.concatenate([layers[0][:1], *layers, layers[-1][-1:]])
        return (steps[:-2] + steps[1:-1] + steps[2:]) / 3

    def hidden_states(self, frames: Array) -> list[Array]:
        """The input to the first layer, and each layer's output, for Whisper's own input of (frames, ALL_BANDS)."""
        x = _gelu(self._convolve("conv2", _gelu(self._convolve("conv1", frames, 1)), STRIDE))
        states = [x + _positions(self.width)[: len(x)]]
        for layer in range(sum(name.endswith("fc1.weight") for name in self.weights)):
            name = f"layers.{layer}."
            x = states[-1]
            x = x + self._attend(f"{name}self_attn.", self._layer_norm(f"{name}self_attn_layer_norm", x))
            hidden = _gelu(self._linear(f"{name}fc1", self._layer_norm(f"{name}final_layer_norm", x)))
            states.append(x + self._linear(f"{name}fc2", hidden))
        return states

    @cached_property
    def _float32(self) -> dict[str, Array]:
        """With each matrix as (inputs, outputs)."""
        return {
            name: np.ascontiguousarray(as_float32(array).reshape(len(array), -1).T if array.ndim > 1 else array, "f4")
            for name, array in self.weights.items()
        }

    def _linear(self, name: str, x: Array) -> Array:
        result = x @ self._float32[f"{name}.weight"]
        result += self._float32.get(f"{name}.bias", 0)
        return result

    def _convolve(self, name: str, x: Array, stride: int) -> Array:
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(1, 1), (0, 0)]), 3, axis=0)[::stride]
        return self._linear(name, windows.reshape(len(windows), -1))

    def _layer_norm(self, name: str, x: Array) -> Array:
        return _normalised(x) * self._float32[f"{name}.weight"] + self._float32[f"{name}.bias"]

    def _attend(self, name: str, x: Array) -> Array:
        """softmax(Q Kᵀ / √d) V, for each head."""
        queries, keys, values = (
            self._linear(f"{name}{part}_proj", x).reshape(len(x), -1, HEAD_WIDTH).swapaxes(0, 1) for part in "qkv"
        )
        scores = queries @ keys.swapaxes(1, 2) * np.float32(HEAD_WIDTH**-0.5)
        shares = np.exp(np.maximum(scores - scores.max(axis=2, keepdims=True), -40))
        mixed = shares @ values / shares.sum(axis=2, keepdims=True)
        return self._linear(f"{name}out_proj", mixed.swapaxes(0, 1).reshape(x.shape))


def _normalised(x: Array) -> Array:
    centred = x - x.mean(axis=1, keepdims=True)
    return centred / np.sqrt(np.vecdot(centred, centred)[:, None] / x.shape[1] + 1e-5)


def _gelu(x: Array) -> Array:
    """x Φ(x) ≈ ½ x (1 + tanh(√(2/π) (x + 0.044715 x³))). It works in place, as the arrays are large."""
    inner = x * x
    inner *= 0.0356774
    inner += 0.7978846
    inner *= x
    np.tanh(inner, out=inner)
    inner += 1
    x *= 0.5
    x *= inner
    return x


@lru_cache(maxsize=2)
def _positions(width: int) -> Array:
    angles = np.outer(np.arange(WINDOW_FRAMES // STRIDE), np.geomspace(1, 1e-4, width // 2))
    return as_float32(np.hstack([np.sin(angles), np.cos(angles)]))
