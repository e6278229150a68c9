"""Draw misses against false words an hour for an English model, beside PocketSphinx's keyword search."""

import argparse
from pathlib import Path

import numpy as np
import peers

from edlasr.corpus.audio import read_audio
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.finding import named_recordings
from edlasr.evaluation.tradeoff import Tradeoff, measure_tradeoff, tradeoff_plot
from edlasr.jobs import ONE_WORKER
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.saved import Saved
from edlasr.recognition.settings import RecognizeSettings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("background", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    model, utterances, background = (
        Saved.load(args.model).model,
        read_datadir(args.data, True),
        named_recordings(args.background),
    )
    ours = measure_tradeoff(Decoder.of(model), utterances, background, ONE_WORKER)

    search = peers.pocketsphinx_keywords(model.words)
    best = [max(search(*one.read()), key=lambda found: found[1], default=("", 0)) for one in utterances]
    right = [score for (word, score), one in zip(best, utterances, strict=True) if (word,) == one.words]
    false = [score for path in background for _, score in search(*read_audio(path))]
    curves = {"edlasr": ours, "PocketSphinx": Tradeoff(np.array(right), ours.words, np.array(false), ours.hours)}
    args.output.write_bytes(tradeoff_plot(curves, {"default": RecognizeSettings.threshold}).png)
    for name, curve in curves.items():
        allowed = np.sort(curve.false)[::-1][min(int(40 * curve.hours), len(curve.false) - 1)]
        print(f"{name}: {curve.misses(np.nextafter(allowed, np.inf)):.1f}% missed at 40 false words an hour")


if __name__ == "__main__":
    main()
