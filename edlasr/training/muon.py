"""Muon (Jordan et al. 2024) in a chosen precision. PyTorch's own is always in bfloat16, which most processors lack."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

# The published settings, which are PyTorch's defaults too.
MOMENTUM = 0.95
QUINTIC = 3.4445, -4.7750, 2.0315
ITERATIONS = 5
MIN_NORM = 1e-7
ADAMW_RMS = 0.2  # the typical size of AdamW's updates


class Muon(torch.optim.Optimizer):
    """Descent along each matrix's Nesterov momentum, orthogonalised in `dtype`, with decoupled weight decay.

    In bfloat16 it equals `torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"`.
    """

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "dtype": dtype})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in group["params"]:
                state = self.state[matrix]
                if not state:
                    state["momentum_buffer"] = torch.zeros_like(matrix)
                momentum = state["momentum_buffer"].lerp_(matrix.grad, 1 - MOMENTUM)
                ahead = matrix.grad.lerp(momentum, MOMENTUM)
                direction = orthogonalised(ahead.to(group["dtype"]))
                scale = ADAMW_RMS * math.sqrt(max(matrix.shape))
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.add_(direction, alpha=-group["lr"] * scale)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values moved near 1, by Newton-Schulz: X ← a X + (b G + c G²) X, where G = X Xᵀ."""
    if matrix.shape[0] > matrix.shape[1]:  # G is smaller the other way round
        return orthogonalised(matrix.T).T
    a, b, c = QUINTIC
    x = matrix / matrix.norm().clamp(min=MIN_NORM)
    for _ in range(ITERATIONS):
        gram = x @ x.T
        polynomial = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        x = torch.addmm(x, polynomial, x, beta=a)
    return x
