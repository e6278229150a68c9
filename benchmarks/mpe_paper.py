"""The MPE paper's comparison: the denoising recipe's results, averaged in the ways that the paper's claims need."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from conditions import show

from edlasr.evaluation.tables import Row, distinct

NOISES, SNRS, HIGH_SNRS = ("cockpit", "street"), (0, 5, 10, 15), (10, 15)
REALISATIONS = 2
COLUMNS = {  # the measure, and the noises and SNRs that it is averaged over
    "SSNR gain, dB": ("ssnr_gain", NOISES, SNRS),
    "SSNR gain above 5 dB": ("ssnr_gain", NOISES, HIGH_SNRS),
    "PESQ": ("pesq", NOISES, SNRS),
    "PESQ, cockpit": ("pesq", ["cockpit"], SNRS),
    "PESQ, street": ("pesq", ["street"], SNRS),
    "STOI": ("stoi", NOISES, SNRS),
    "STOI above 5 dB": ("stoi", NOISES, HIGH_SNRS),
}


def run_recipe(speech: Path, noise_dir: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as work:
        config, exp = Path(work) / "config.yaml", Path(work) / "exp"
        config.write_text(json.dumps({"noises": NOISES, "snrs": SNRS, "realisations": REALISATIONS}))
        options = ["--speech", speech, "--noise-dir", noise_dir, "--config", config, "--exp", exp]
        subprocess.run([sys.executable, "-m", "edlasr", "recipe", "denoising", *options], stdout=sys.stderr, check=True)
        return json.loads((exp / "results.json").read_text())


def cell(rows: list[Row], system: str, column: str) -> str:
    measure, noises, snrs = COLUMNS[column]
    own = [row[measure] for row in rows if row["system"] == system and row["noise"] in noises and row["snr"] in snrs]
    return format(fmean(own), ".3f" if measure == "stoi" else ".2f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a folder of clean sentences")
    parser.add_argument("noise_dir", type=Path, help=f"has {' and '.join(NOISES)}")
    args = parser.parse_args()
    rows = run_recipe(args.speech, args.noise_dir)
    cells = [[system, *(cell(rows, system, column) for column in COLUMNS)] for system in distinct(rows, "system")]
    show(["Method", *COLUMNS], cells)


if __name__ == "__main__":
    main()
