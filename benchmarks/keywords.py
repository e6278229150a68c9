"""Draw misses against false words an hour for an English model, beside PocketSphinx's keyword search."""

import argparse
from pathlib import Path

import numpy as np
import peers
from conditions import Conditions, show

from edlasr.audio.reading import read_audio
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.finding import named_recordings
from edlasr.evaluation.tradeoff import Tradeoff, measure_tradeoff, tradeoff_plot
from edlasr.files import write_bytes
from edlasr.listening.settings import RecognizeSettings
from edlasr.recognition.decoding import Decoder
from edlasr.workers import Workers

PLOT = Path(__file__).resolve().parents[1] / "docs" / "tradeoff.png"
FALSE_PER_HOUR = (10, 40, 160)


def misses_at(curve: Tradeoff, per_hour: float) -> float:
    """At the lowest threshold that gives no more false words than this. PocketSphinx's scores are no probabilities."""
    ranked = np.append(np.sort(curve.false)[::-1], -np.inf)
    return curve.misses(np.nextafter(ranked[min(int(per_hour * curve.hours), len(curve.false))], np.inf))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conditions", type=Path, help="a folder that build_conditions.py wrote")
    parser.add_argument("background", type=Path, nargs="+", help="recordings that hold none of the words")
    parser.add_argument("-o", "--output", type=Path, default=PLOT, help="by default, the manual's plot")
    args = parser.parse_args()
    data, background = Conditions(args.conditions, Workers()), named_recordings(args.background)
    model, utterances = data.model("best"), read_datadir(data.path("test"), True)
    ours = measure_tradeoff(Decoder.of(model), utterances, background, data.workers)

    search = peers.pocketsphinx_keywords(model.words)
    best = [max(search(*one.read()), key=lambda found: found[1], default=("", 0)) for one in utterances]
    right = [score for (word, score), one in zip(best, utterances, strict=True) if (word,) == one.words]
    false = [score for path in background for _, score in search(*read_audio(path))]
    curves = {"edlasr": ours, "PocketSphinx": Tradeoff(np.array(right), ours.words, np.array(false), ours.hours)}
    write_bytes(args.output, tradeoff_plot(curves, {"default": RecognizeSettings.threshold}).png)
    rows = [[name, *(misses_at(curve, rate) for rate in FALSE_PER_HOUR)] for name, curve in curves.items()]
    show(["Words missed or wrong, %", *(f"At {rate} false words an hour" for rate in FALSE_PER_HOUR)], rows)


if __name__ == "__main__":
    main()
