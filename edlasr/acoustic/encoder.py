"""Whisper's encoder (Radford et al. 2023) in numpy. It runs on just the clip, without padding that to 30 s."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise, starmap

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edlasr.archive import require_shapes
from edlasr.arrays import Array, as_float32, offsets
from edlasr.compiled import ONE, fast_exp, kernel
from edlasr.features.whisper import ALL_BANDS, encoder_input

STRIDE = 2  # frames for each step of the output
HEAD_WIDTH = 64  # of each attention head, in every size of Whisper
WINDOW_FRAMES = 1000  # longer audio is encoded in equal parts of at most this many
LAYERS_USED = 2  # the last ones; two gave a fifth fewer errors on dev than the last alone
GELU_LINEAR, GELU_CUBIC, MAX_EXPONENT = np.float32(1.5957691), np.float32(0.0713548), np.float32(40)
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

    def encode(self, clips: Sequence[Array]) -> list[Array]:
        """For each clip's fine log-mel frames, (steps, dimensions): the last layers, normalised and smoothed."""
        parts = [_parts(clip) for clip in clips]
        encoded: list[Array] = []
        for batch in _batches([part for own in parts for part in own]):
            layers = np.hstack([*map(_normalised, self.hidden_states(batch)[-LAYERS_USED:])])
            encoded += np.split(layers, offsets([math.ceil(len(part) / STRIDE) for part in batch])[1:-1])
        return [_smoothed(encoded[first:end]) for first, end in pairwise(offsets(list(map(len, parts))))]

    def hidden_states(self, inputs: Sequence[Array]) -> list[Array]:
        """The input to the first layer, and each layer's output, for Whisper's own inputs of (frames, ALL_BANDS).

        The inputs' steps lie end to end, so that they share each pass over the weights. Each attends only to itself.
        """
        embedded = self._convolve("conv2", self._convolve("conv1", inputs, 1), STRIDE)
        states = [np.concatenate([x + _positions(self.width)[: len(x)] for x in embedded])]
        bounds = offsets(list(map(len, embedded)))
        for layer in range(sum(name.endswith("fc1.weight") for name in self.weights)):
            name = f"layers.{layer}."
            x = states[-1]
            x = x + self._attend(f"{name}self_attn.", self._layer_norm(f"{name}self_attn_layer_norm", x), bounds)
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

    def _convolve(self, name: str, inputs: Sequence[Array], stride: int) -> list[Array]:
        """Over three frames, and through the GELU."""
        windows = [sliding_window_view(np.pad(x, [(1, 1), (0, 0)]), 3, axis=0)[::stride] for x in inputs]
        rows = np.concatenate([one.reshape(len(one), -1) for one in windows])
        return np.split(_gelu(self._linear(name, rows)), offsets(list(map(len, windows)))[1:-1])

    def _layer_norm(self, name: str, x: Array) -> Array:
        return _normalised(x) * self._float32[f"{name}.weight"] + self._float32[f"{name}.bias"]

    def _attend(self, name: str, x: Array, bounds: Array) -> Array:
        """softmax(Q Kᵀ / √d) V, for each head, within each pair of `bounds`."""
        queries, keys, values = (
            self._linear(f"{name}{part}_proj", x).reshape(len(x), -1, HEAD_WIDTH).swapaxes(0, 1) for part in "qkv"
        )
        queries *= np.float32(HEAD_WIDTH**-0.5)
        mixed = np.empty_like(values)
        for own in starmap(slice, pairwise(bounds)):
            scores = queries[:, own] @ keys[:, own].swapaxes(1, 2)
            scores -= scores.max(axis=2, keepdims=True)
            shares = np.exp(np.maximum(scores, -40, out=scores), out=scores)
            mixed[:, own] = shares @ values[:, own] / shares.sum(axis=2, keepdims=True)
        return self._linear(f"{name}out_proj", mixed.swapaxes(0, 1).reshape(x.shape))


def _parts(fine: Array) -> list[Array]:
    size = STRIDE * math.ceil(len(fine) / math.ceil(len(fine) / WINDOW_FRAMES) / STRIDE)
    return [encoder_input(fine[start : start + size]) for start in range(0, len(fine), size)]


def _batches(parts: Sequence[Array]) -> list[list[Array]]:
    """Runs of parts that have about WINDOW_FRAMES together."""
    numbers = offsets(list(map(len, parts)))[:-1] // WINDOW_FRAMES
    return [[parts[place] for place in np.flatnonzero(numbers == number).tolist()] for number in np.unique(numbers)]


def _smoothed(parts: Sequence[Array]) -> Array:
    """Joined, and averaged over three steps."""
    steps = np.concatenate([parts[0][:1], *parts, parts[-1][-1:]])
    return (steps[:-2] + steps[1:-1] + steps[2:]) / 3


def _normalised(x: Array) -> Array:
    centred = x - x.mean(axis=1, keepdims=True)
    return centred / np.sqrt(np.vecdot(centred, centred)[:, None] / x.shape[1] + 1e-5)


@kernel
def _gelu(x: Array) -> Array:
    """x Φ(x) ≈ x / (1 + exp(-2 √(2/π) (x + 0.044715 x³))), in place."""
    for row in range(len(x)):
        for column in range(x.shape[1]):
            value = x[row, column]
            exponent = -value * (GELU_LINEAR + GELU_CUBIC * value * value)
            x[row, column] = value / (ONE + fast_exp(min(max(exponent, -MAX_EXPONENT), MAX_EXPONENT)))
    return x


@lru_cache(maxsize=2)
def _positions(width: int) -> Array:
    angles = np.outer(np.arange(WINDOW_FRAMES // STRIDE), np.geomspace(1, 1e-4, width // 2))
    return as_float32(np.hstack([np.sin(angles), np.cos(angles)]))
