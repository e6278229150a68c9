"""Models of one word, as wake words: how many strangers' takes wake them, and how often talk and sounds do."""

import argparse
from pathlib import Path

import numpy as np
from conditions import KEPT, show

from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.finding import audio_files
from edlasr.edl.saved import Saved
from edlasr.estimator.training import train
from edlasr.evaluation.tradeoff import measure_tradeoff
from edlasr.listening.settings import RecognizeSettings
from edlasr.recognition.decoding import Decoder
from edlasr.training.settings import TrainSettings
from edlasr.workers import Workers

HEARD = 0.95


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="+", type=Path, metavar="FOLDER/WORD", help="in what build_conditions.py wrote")
    parser.add_argument("--presets", nargs="+", default=["best", "pretrained"])
    parser.add_argument("--background", type=Path, nargs="+", default=[Path("talk"), Path("sounds")])
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    args = parser.parse_args()
    background = [path for folder in args.background for path in audio_files(folder / args.split)]
    rows, default = [], RecognizeSettings.threshold
    for word in args.words:
        takes = {
            split: [one for one in read_datadir(word.parent / split, True) if one.words == (word.name,)]
            for split in ("train", args.split)
        }
        for preset in args.presets:
            if not (kept := word.parent / KEPT / f"{preset}, only {word.name}.model").exists():
                Saved(train(takes["train"], {}, TrainSettings(preset), Workers())).save(kept)
            found = measure_tradeoff(Decoder.of(Saved.load(kept).model), takes[args.split], background, Workers())
            confidences = np.sort(np.pad(found.right, (0, found.words - len(found.right))))
            lowest = confidences[int((1 - HEARD) * found.words)]
            figures = 100 - found.misses(default), found.false_per_hour(default), found.false_per_hour(lowest)
            rows.append([str(word), preset, *figures])
    show(["Word", "Preset", "Heard, %", "False wakes an hour", f"With {HEARD:.0%} heard"], rows, labels=2)


if __name__ == "__main__":
    main()
