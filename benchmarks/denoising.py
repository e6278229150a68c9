"""Speech quality of edlasr's denoisers and their peers, on recordings that come both clean and noisy.

The folder is laid out as NOIZEUS is: `clean/spNN.*`, and `<noise>_<snr>dB/spNN_*.*`.
The defaults were tuned on the first ten sentences, so the others are also reported alone.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import peers

from edlasr import denoise
from edlasr.arrays import Array
from edlasr.corpus.audio import read_audio
from edlasr.corpus.finding import audio_files
from edlasr.evaluation.quality import quality
from edlasr.evaluation.tables import Table, as_markdown
from edlasr.jobs import Workers

TUNED_ON = 10
METHODS = {
    "noisy": lambda samples, _: samples,
    "edlasr, default": denoise,
    "edlasr, mpe-1-g": partial(denoise, method="mpe-1-g"),
    "edlasr, mpe-2-g as published": partial(denoise, preset="paper"),
    "edlasr, lsa": partial(denoise, method="lsa"),
    "logmmse": peers.logmmse,
    "noisereduce": peers.noisereduce,
    "RNNoise": peers.rnnoise,
}


def measure(clean_path: Path) -> Array:
    """The means over one sentence's noisy copies, (methods, 3)."""
    clean, rate = read_audio(clean_path)
    copies = [read_audio(path)[0] for path in sorted(clean_path.parents[1].glob(f"*dB/{clean_path.stem}_*"))]
    return np.mean([[quality(clean, method(one, rate), rate) for method in METHODS.values()] for one in copies], axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    scores = np.array(list(Workers().map(measure, audio_files(parser.parse_args().folder / "clean"), "measuring")))
    scores[:, :, 0] -= scores[:, :1, 0]
    means = np.hstack([scores[TUNED_ON:].mean(axis=0), scores.mean(axis=0)])
    rows = [[name, *map(format, row, [".2f", ".2f", ".3f"] * 2)] for name, row in zip(METHODS, means, strict=True)]
    header = ["method", "SSNR gain", "PESQ", "STOI", "SSNR gain, all", "PESQ, all", "STOI, all"]
    print(as_markdown([Table("Denoising", "The sentences not tuned on, and then all.", header, rows)]))


if __name__ == "__main__":
    main()
