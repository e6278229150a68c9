"""Word error rates on a folder of conditions (see conditions.py)."""

import argparse
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import numpy as np
from conditions import Conditions, show

from edlasr.evaluation.significance import mcnemar
from edlasr.jobs import ONE_WORKER, Workers
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.environment import adapt
from edlasr.recognition.settings import AdaptSettings, TrainSettings

PAPER_SNRS = (30, 20, 10)

# Each takes one ingredient out of both training and decoding: by a setting, or by replacing a constant.
WITHOUT = {
    "nothing": (TrainSettings(), None),
    "discriminative training": (TrainSettings(epochs=0), None),
    "varying the takes": (TrainSettings(), ("augment.Augmenter.vary", lambda _, spectrum, rng: spectrum)),
    "the vocal-tract warp": (TrainSettings(), ("distortion.MOST_WARP", 0.0)),
    "the phase term": (TrainSettings(), ("distortion.PHASE", 1.0)),
    "re-estimating on any speech": (TrainSettings(), ("cascade.SPEECH_PASSES", 0)),
    "re-estimating for each finalist": (TrainSettings(), ("cascade.FINALISTS", 1)),
    "sizes from the data (12 x 4)": (TrainSettings(states=12, mixtures=4), None),
}


def paper(data: Conditions) -> None:
    """The paper's systems, trained on clean speech, with an environment from each matching dev set."""
    plain, cmn, mpe = (
        data.train("train", TrainSettings("paper", **own)) for own in ({}, {"cmn": True}, {"denoise": "mpe-2-g"})
    )
    systems = {"baseline": (plain, None), "cmn": (cmn, None), "vts": (plain, 0), "edl": (plain, 10)}
    systems |= {"mpe": (mpe, None), "mpe+edl": (mpe, 10)}
    rows = []
    for condition in [(), *(one for one in data.noisy if one[1] in PAPER_SNRS)]:
        sets = {model: [data.clips(model, split, condition) for split in ("dev", "test")] for model in (plain, mpe)}
        wers = {}
        for name, (model, iterations) in systems.items():
            dev, test = sets[mpe if model is mpe else plain]
            learnt = None if iterations is None else adapt(model, dev, AdaptSettings(None, iterations), data.workers)
            wers[name] = 100 * data.wrong(Decoder.of(model, None, learnt), test).mean()
        rows.append(
            [" ".join(map(str, condition)) or "clean", *wers.values(), 100 * (1 - wers["edl"] / wers["baseline"])]
        )
    show("The paper's systems", ["condition", *systems, "reduction"], rows)


def best(data: Conditions) -> None:
    """The default system. The last column counts the sets that an environment made significantly worse."""
    rows, snrs = [], sorted({snr for _, snr in data.noisy}, reverse=True)
    for training in "train_multi", "train":
        model = data.train(training, TrainSettings())
        wers, worse = defaultdict(dict), 0
        for condition in [(), *data.noisy]:
            test = data.clips(model, "test", condition)
            learnt = adapt(model, data.clips(model, "dev", condition), AdaptSettings(), data.workers)
            wrong = {"alone": data.wrong(Decoder.of(model), test)}
            wrong["alone, ENV"] = data.wrong(Decoder.of(model, None, learnt), test)
            if training == "train_multi":
                wrong["by speaker"] = data.wrong(Decoder.of(model), test, by_speaker=True)
            before, after = (set(np.flatnonzero(wrong[name])) for name in ("alone", "alone, ENV"))
            worse += len(after) > len(before) and mcnemar(before, after) < 0.05
            for name, errors in wrong.items():
                wers[name][condition] = 100 * errors.mean()
        for name, own in wers.items():
            by_snr = [fmean(own[one] for one in data.noisy if one[1] == snr) for snr in snrs]
            rows.append([f"{training}, {name}", own[()], *by_snr, fmean(by_snr), worse if "ENV" in name else ""])
    show("The default system", ["system", "clean", *(f"{snr} dB" for snr in snrs), "mean in noise", "worse"], rows)


def ingredients(data: Conditions) -> None:
    """On dev data: alternate halves of each noisy set. It runs in one process, which the replaced constants need."""
    data, rows = Conditions(data.folder, ONE_WORKER), []
    for name, (settings, replaced) in WITHOUT.items():
        with patch(f"edlasr.adaptation.{replaced[0]}", replaced[1]) if replaced else nullcontext():
            model = data.train("train_multi", settings)
            sets = (data.clips(model, "dev", one, slice(i % 2, None, 2)) for i, one in enumerate(data.noisy))
            rows.append([name, fmean(100 * data.wrong(Decoder.of(model), clips).mean() for clips in sets)])
    show("What each ingredient is worth", ["without", "mean dev WER in noise"], rows)


def main() -> None:
    tables = {table.__name__: table for table in (paper, best, ingredients)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("conditions", type=Path)
    parser.add_argument("--jobs", type=int, default=Workers().count)
    args = parser.parse_args()
    tables[args.table](Conditions(args.conditions, Workers(args.jobs)))


if __name__ == "__main__":
    main()
