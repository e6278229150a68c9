"""The hybrid model's network in PyTorch, and its export to ONNX."""

import logging
import warnings

import numpy as np
import onnx
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn
from torch.nn import functional

from edlasr.acoustic.network import PLANES, STRIDE
from edlasr.acoustic.options import NetworkOptions
from edlasr.features.frontend import BANDS

CHANNELS = 16, 32
DILATIONS = 1, 2, 4, 8, 2  # in steps; further layers repeat them


class TimeDelayLayer(nn.Module):
    """x(t) + relu(norm(W [x(t - d), x(t), x(t + d)])), with zeros past the ends."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.linear = nn.Linear(3 * width, width, False)
        self.norm = nn.BatchNorm1d(width)

    def forward(self, steps: Tensor) -> Tensor:
        padded = functional.pad(steps, (0, 0, self.dilation, self.dilation))
        span = 2 * self.dilation
        return steps + self.norm(self.linear(torch.cat([padded[:-span], steps, padded[span:]], 1))).relu_()


class Tdnn(nn.Module):
    """Two convolutions over time and frequency, and then residual time-delay layers at half the frame rate."""

    def __init__(self, outputs: int, options: NetworkOptions) -> None:
        super().__init__()
        first, second = CHANNELS
        self.convolutions = nn.Sequential(
            nn.Conv2d(PLANES, first, (4, 3), (STRIDE, 1), 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(first, second, 3, (1, 2), 1),
            nn.ReLU(inplace=True),
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.projection = nn.Sequential(
            nn.Linear(second * ((BANDS + 1) // 2), options.width, False), nn.BatchNorm1d(options.width)
        )
        self.layers = nn.ModuleList(
            TimeDelayLayer(options.width, DILATIONS[place % len(DILATIONS)]) for place in range(options.layers)
        )
        self.output = nn.Linear(options.width, outputs)

    def forward(self, planes: Tensor, present: Tensor | None = None) -> Tensor:
        """From (frames, BANDS, PLANES) to logits, (frames / STRIDE, outputs).

        Training joins many takes into one sequence. `present` is (steps, 1), and 0 in the gaps between them.
        """
        maps = self.convolutions(planes[None].permute(0, 3, 1, 2))
        steps = self.projection(maps.permute(0, 2, 3, 1).flatten(2).squeeze(0))
        for layer in self.layers:
            steps = layer(steps if present is None else steps * present.to(steps.dtype))
        return self.output(steps)


def to_onnx(network: Tdnn) -> bytes:
    """An ONNX graph for any even number of frames. The exporter's notes, which name source files, are left out."""
    posteriors = nn.Sequential(network.cpu(), nn.LogSoftmax(1))
    example = torch.zeros(50 * STRIDE, BANDS, PLANES)
    frames = STRIDE * torch.export.Dim("steps")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns of packages that this network does not need
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            posteriors.eval(), (example,), input_names=["planes"], dynamic_shapes=[{0: frames}], verbose=False
        )
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)
    return with_half_matrices(program.model_proto)


def with_half_matrices(model: onnx.ModelProto) -> bytes:
    """Stored as float16, which halves the file. The graph casts them back, once, as it is loaded."""
    for tensor in model.graph.initializer:
        if len(tensor.dims) == 2 and tensor.data_type == onnx.TensorProto.FLOAT:
            name = tensor.name
            values = onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, f"{name}.half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    return bytes(model.SerializeToString())
