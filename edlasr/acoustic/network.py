"""The hybrid model's network as decoding runs it: an ONNX graph from log-mel frames to posteriors of HMM states."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from edlasr.archive import require_shapes
from edlasr.arrays import Array, as_float32, offsets
from edlasr.features.frontend import BANDS, ENERGY
from edlasr.features.levels import quiet_level
from edlasr.hmm.topology import Topology

PLANES = 3
STRIDE = 2  # frames for each step of the network
SILENCE_OUTPUT, BACKGROUND_OUTPUT = 0, 1
OUTPUTS_PER_WORD = 8  # neighbouring states share one
SPEECH_RANGE = 4.0  # in log energy: frames this near the loudest make up the mean spectrum
DEPTH = 12.0  # log energies further than this under the loudest frame are cut off
FULL_WEIGHT = 2.5  # of a network that had plenty of data
MIN_LOG_POSTERIOR = -15.0  # so that the network alone cannot rule a state out
EXTERNAL_DATA_KEY = b"location"  # under which an ONNX tensor names its file; protobuf stores text as it is


def network_input(spectrum: Array) -> Array:
    """(frames, BANDS, PLANES): the bands against the loudest frame, against the noise, and against the mean speech."""
    energy = spectrum[:, ENERGY] - spectrum[:, ENERGY].max()
    bands = np.maximum(spectrum[:, :BANDS] - spectrum[:, ENERGY].max(), -DEPTH - 4)
    noise = np.maximum(quiet_level(spectrum) - spectrum[:, ENERGY].max(), -DEPTH - 4)
    loud = as_float32(energy > -SPEECH_RANGE)
    planes = np.empty((len(spectrum), BANDS, PLANES), np.float32)
    planes[..., 0] = np.maximum(bands, -DEPTH) + DEPTH / 2
    planes[..., 1] = np.clip(bands - noise, -2, 6)
    planes[..., 2] = np.maximum(bands - loud @ bands / loud.sum(), -6)
    return planes * np.float32(1 / 3)


def first_outputs(topology: Topology) -> Array:
    """Where the outputs of the background and of each word begin, and then the number of outputs."""
    return BACKGROUND_OUTPUT + offsets([1, *np.minimum(topology.state_counts, OUTPUTS_PER_WORD)])


def outputs_of_states(topology: Topology) -> Array:
    """Which of the network's outputs scores each state."""
    own = [
        first + np.arange(states) * (end - first) // states
        for (first, end), states in zip(pairwise(first_outputs(topology)[1:]), topology.state_counts, strict=True)
    ]
    return np.concatenate([[SILENCE_OUTPUT], *own])


@dataclass(frozen=True, eq=False)
class Network:
    """`graph` is the ONNX model, as bytes. A state's score is weight × the log posterior of its output.

    Dividing by the outputs' priors, as is usual, would favour words over silence and so insert them.
    """

    graph: bytes
    weight: float

    def log_posteriors(self, spectrum: Array) -> Array:
        """(frames, outputs)"""
        planes = network_input(spectrum)
        whole_steps = np.concatenate([planes, planes[len(planes) - len(planes) % STRIDE :]])
        (steps,) = _session(self.graph).run(None, {"planes": whole_steps})
        return np.maximum(steps, np.float32(MIN_LOG_POSTERIOR)).repeat(STRIDE, axis=0)[: len(spectrum)]

    def to_arrays(self) -> dict[str, Array]:
        return {
            "network.onnx": np.frombuffer(self.graph, np.uint8),
            "network.weight": as_float32([self.weight]),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], topology: Topology) -> Network:
        require_shapes([arrays["network.weight"]], [(1,)])
        network = cls(arrays["network.onnx"].tobytes(), float(arrays["network.weight"][0]))
        if EXTERNAL_DATA_KEY in network.graph:
            raise ValueError("its network cannot be run, as it names another file that holds its weights")
        try:
            trial = network.log_posteriors(np.zeros((2 * STRIDE, BANDS + 1), np.float32))
        except Exception as error:  # ONNX Runtime's errors share no other base class
            raise ValueError("its network cannot be run") from error
        require_shapes([trial], [(2 * STRIDE, first_outputs(topology)[-1])])
        return network


@lru_cache(maxsize=4)
def _session(graph: bytes) -> Any:
    """An ONNX graph may name other files that hold its weights. They are looked for under a path that is no folder."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # otherwise it reports to its makers, from its import on
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # its failures are reported here, once
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
