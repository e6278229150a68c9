"""Speech quality of edlasr's denoisers and their peers, on recordings that come both clean and noisy.

The folder is laid out as NOIZEUS is: `clean/spNN.*`, and `<noise>_<snr>dB/spNN_*.*`.
The defaults were tuned on the first ten sentences, so only the others are measured.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import peers
from conditions import show

from edlasr import denoise
from edlasr.arrays import Array
from edlasr.audio.reading import read_audio
from edlasr.corpus.finding import audio_files
from edlasr.enhance.a_priori import AMPLITUDE_SCALE, GAIN_FLOOR, HARMONICS, LOG_SNRS, APrioriGain, mpe_table
from edlasr.enhance.frames import Framing, apply_rules
from edlasr.evaluation.quality import quality
from edlasr.workers import Workers

TUNED_ON = 10

Method = Callable[[Array, int], Array]


def a_priori(table: Array, harmonics: float = HARMONICS) -> Method:
    """The default denoiser with another table of gains, or another weight on its regenerated harmonics."""

    def method(samples: Array, rate: int) -> Array:
        framing = Framing(rate, fourier=True)
        rule = partial(APrioriGain, framing, True, table, harmonics)
        return np.concatenate(list(apply_rules([samples[:, None]], framing, rule)))[:, 0]

    return method


def wiener_table(amplitude_scale: float) -> Array:
    snrs = amplitude_scale**2 * np.exp(LOG_SNRS)
    return np.maximum(snrs / (1 + snrs), GAIN_FLOOR, dtype=np.float32)[None]


TABLES: dict[str, dict[str, Method]] = {
    "peers": {
        "edlasr, default": denoise,
        "edlasr, mpe-1-g": partial(denoise, method="mpe-1-g"),
        "edlasr, mpe-2-g as published": partial(denoise, preset="paper"),
        "edlasr, lsa": partial(denoise, method="lsa"),
        "logmmse": peers.logmmse,
        "noisereduce": peers.noisereduce,
        "RNNoise": peers.rnnoise,
    },
    "ingredients": {
        "MPE gain, with harmonic regeneration (the default)": denoise,
        "Wiener gain on the same estimate": a_priori(wiener_table(1)),
        "Wiener gain on that estimate, scaled down as for MPE": a_priori(wiener_table(AMPLITUDE_SCALE)),
        "MPE gain, without harmonic regeneration": a_priori(mpe_table(None), 0),
        "MPE gain with no a priori estimate, as published": partial(denoise, preset="paper"),
    },
}


def measure(table: str, clean_path: Path) -> Array:
    """The means over one sentence's noisy copies, (methods, 3), with those of the copies themselves first."""
    clean, rate = read_audio(clean_path)
    copies = [read_audio(path)[0] for path in sorted(clean_path.parents[1].glob(f"*dB/{clean_path.stem}_*"))]
    outputs = ([one, *(method(one, rate) for method in TABLES[table].values())] for one in copies)
    return np.mean([[quality(clean, one, rate) for one in own] for own in outputs], axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    sentences = audio_files(args.folder / "clean")[TUNED_ON:]
    means = np.mean(list(Workers().map(partial(measure, args.table), sentences, "measuring")), axis=0)
    means[:, 0] -= means[0, 0]
    names = ["the noisy speech", *TABLES[args.table]]
    rows = [
        [name, *map(format, row, [".2f", ".2f", ".3f"], strict=True)] for name, row in zip(names, means, strict=True)
    ]
    show(["Method", "SSNR gain, dB", "PESQ", "STOI"], rows)


if __name__ == "__main__":
    main()
