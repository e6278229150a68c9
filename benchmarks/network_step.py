"""The time of one training step of the default network on one thread, with and without bfloat16 instructions.

Run it on a processor that has them. The data is a folder of lone words that build_conditions.py wrote.
"""

import argparse
import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

from edlasr import NetworkOptions, Recognizer
from edlasr.corpus.datadir import read_datadir

ONLY_AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}


def step_seconds(data: Path, only_avx2: bool) -> float:
    """The median over two epochs of the dev set. It needs a new process, as PyTorch picks its kernels once."""
    if only_avx2:
        os.environ.update(ONLY_AVX2)
    import torch

    from edlasr.training.network import _Trainer

    def timed_step(*arguments: Any) -> float:
        began = time.thread_time()
        loss = step(*arguments)
        seconds.append(time.thread_time() - began)
        return loss

    step = _Trainer.step
    seconds: list[float] = []
    takes = read_datadir(data / "dev", True)
    recognizer = Recognizer("hybrid", epochs=0, network=NetworkOptions(epochs=2))
    capabilities = {} if only_avx2 else torch.cpu.get_capabilities()
    with patch.object(_Trainer, "step", timed_step), patch("torch.cpu.get_capabilities", return_value=capabilities):
        recognizer.fit([one.read() for one in takes], [one.words[0] for one in takes])
    return median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    print("| Processor | One step |\n| --- | --: |")
    for name, only_avx2 in ("with bfloat16", False), ("held to AVX2, in float32", True):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print(f"| {name} | {1000 * process.submit(step_seconds, args.data, only_avx2).result():.0f} ms |")


if __name__ == "__main__":
    main()
