"""Training the hybrid model's network on the GMMs' alignments, with checkpoints."""

import hashlib
import logging
import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from edlasr.acoustic.network import SILENCE_OUTPUT
from edlasr.acoustic.options import NetworkOptions
from edlasr.archive import load_archive, save_archive
from edlasr.arrays import Array
from edlasr.sources import source_digest
from edlasr.training.muon import Muon
from edlasr.training.network_data import Batch, NetworkData
from edlasr.training.network_loss import NO_LABEL, network_loss
from edlasr.training.tdnn import Tdnn, to_onnx
from edlasr.workers import progress

MATRIX_RATE, OTHER_RATE, WEIGHT_DECAY = 0.011, 0.005, 0.03  # Muon trains the hidden matrices, and AdamW the rest
WARM_UP = 0.05  # the rates rise over this share of the steps, and then fall to 0 in a straight line
# MMI teaches the logits to offset its loop's costs for a word, which decoding does not charge. A bias on silence undoes
# that. In fewer steps than these the offset is only partly learnt, and the whole bias would delete words.
SILENCE_BIAS, FULL_BIAS_STEPS = 2.2, 1200
CHECKPOINT_FORMAT, CHECKPOINT_SECONDS = 1, 20

log = logging.getLogger(__name__)


def train_network(
    data: NetworkData, first_output: Array, steps: int, options: NetworkOptions, threads: int, checkpoint: Path | None
) -> bytes:
    """The trained network as an ONNX graph. A `checkpoint` of the very same job is resumed, and removed at the end."""
    with _torch_for_training(threads, data.seed):
        trainer = _Trainer(first_output, options)
        job = _job_digest(data, steps, options)
        done = 0
        if checkpoint and checkpoint.exists():
            done = load_archive(checkpoint, "checkpoint", CHECKPOINT_FORMAT, lambda *found: trainer.resume(job, *found))
        log.info(
            "network: %d steps on the %s%s", steps, trainer.device.type.upper(), f", from step {done}" if done else ""
        )
        saved = time.monotonic()
        losses = []
        for step, batch in enumerate(progress(_batches(data, range(done, steps)), "network", steps - done), done):
            losses.append(trainer.step(batch, min((step + 1) / (WARM_UP * steps), (steps - step) / steps)))
            if (step + 1) % math.ceil(steps / 10) == 0:
                log.info("network: step %d of %d, cross-entropy %.3f", step + 1, steps, np.mean(losses))
                losses = []
            if checkpoint and time.monotonic() - saved > CHECKPOINT_SECONDS:
                save_archive(
                    checkpoint, "checkpoint", CHECKPOINT_FORMAT, {"job": job, "step": step + 1}, trainer.state()
                )
                saved = time.monotonic()
        bias = SILENCE_BIAS * min(steps / FULL_BIAS_STEPS, 1) if options.mmi else 0
        with torch.no_grad():
            trainer.network.output.bias[SILENCE_OUTPUT] += bias
        graph = to_onnx(trainer.network)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return graph


@contextmanager
def _torch_for_training(threads: int, seed: int) -> Iterator[None]:
    """PyTorch's threads and random state are the caller's again afterwards."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng([]), torch.backends.cudnn.flags(enabled=True, deterministic=True):
            torch.random.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)


def _batches(data: NetworkData, steps: range) -> Iterator[Batch]:
    """Each is made while the one before it is in use."""
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(data.batch, steps.start)
        for step in steps:
            batch = coming.result()
            coming = maker.submit(data.batch, step + 1)
            yield batch


def _job_digest(data: NetworkData, steps: int, options: NetworkOptions) -> str:
    digest = hashlib.sha256(repr((source_digest(__name__), steps, options, data.seed, data.varies)).encode())
    for array in [*(part for one in data.takes for part in one), *data.recorded, *data.augmenter.noises]:
        digest.update(array.tobytes())
    return digest.hexdigest()


class _Trainer:
    def __init__(self, first_output: Array, options: NetworkOptions) -> None:
        self.first_output = first_output
        self.uses_mmi = options.mmi
        network = Tdnn(int(first_output[-1]), options)
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.network = network.to(self.device)
        # Without hardware for it, bfloat16 is far slower than float32.
        native = torch.cpu.get_capabilities()
        self.in_bfloat16 = self.device.type == "cpu" and bool(native.get("avx512_bf16") or native.get("amx_bf16"))
        muon_dtype = torch.bfloat16 if self.in_bfloat16 or self.device.type == "cuda" else torch.float32
        hidden = [one for name, one in network.named_parameters() if one.ndim == 2 and not name.startswith("output")]
        others = [one for one in network.parameters() if all(one is not matrix for matrix in hidden)]
        self.optimisers = [
            Muon(hidden, MATRIX_RATE, WEIGHT_DECAY, muon_dtype),
            torch.optim.AdamW(others, OTHER_RATE, (0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True),
        ]

    def step(self, batch: Batch, rate_share: float) -> float:
        planes, outputs = (torch.from_numpy(one).to(self.device) for one in batch)
        with torch.autocast(self.device.type, torch.bfloat16, self.in_bfloat16):
            logits = self.network(planes, (outputs != NO_LABEL)[:, None])
        logits = logits.float()
        loss = network_loss(logits.detach().cpu().numpy(), batch.outputs, self.first_output, self.uses_mmi)
        self.network.zero_grad()
        logits.backward(torch.from_numpy(loss.gradient).to(self.device))
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * rate_share
            optimiser.step()
        return loss.cross_entropy

    def state(self) -> dict[str, Array]:
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        for number, optimiser in enumerate(self.optimisers):
            for place, moments in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{place}/{name}": value for name, value in moments.items()}
        return {name: value.cpu().numpy() for name, value in tensors.items()}

    def resume(self, job: str, meta: dict[str, Any], arrays: dict[str, Array]) -> int:
        """The number of steps that are done: none if the checkpoint is of another job."""
        if meta["job"] != job:
            return 0
        parts: dict[str, Any] = {}
        for name, value in arrays.items():
            owner, key = name.split("/", 1)
            parts.setdefault(owner, {})[key] = torch.from_numpy(value)
        self.network.load_state_dict(parts["network"])
        for number, optimiser in enumerate(self.optimisers):
            state: dict[int, dict[str, Any]] = {}
            for key, value in parts[str(number)].items():
                place, name = key.split("/")
                like = optimiser.param_groups[0]["params"][int(place)] if value.ndim else value
                state.setdefault(int(place), {})[name] = torch.empty_like(like).copy_(
                    value
                )  # in the same memory layout
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return int(meta["step"])
