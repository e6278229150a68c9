"""Word error rates on a folder of conditions (see conditions.py)."""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from conditions import Conditions, show

from edlasr import VtsOptions
from edlasr.evaluation.significance import p_value
from edlasr.jobs import Workers
from edlasr.recognition.decoding import Decoder
from edlasr.training.settings import AdaptSettings, TrainSettings

PAPER_SNRS = (30, 20, 10)

# Each takes one ingredient out of both training and decoding.
WITHOUT = {
    "nothing": TrainSettings(),
    "discriminative training": TrainSettings(epochs=0),
    "varying the takes": TrainSettings(augment=False),
    "the vocal-tract warp": TrainSettings(vts=VtsOptions(max_warp=0)),
    "the phase term": TrainSettings(vts=VtsOptions(phase=1)),
    "re-estimating on any speech": TrainSettings(vts=VtsOptions(speech_passes=0)),
    "re-estimating for each finalist": TrainSettings(vts=VtsOptions(finalists=1)),
    "sizes from the data (12 x 4)": TrainSettings(states=12, mixtures=4),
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
            learnt = None if iterations is None else data.adapt(model, dev, AdaptSettings(None, iterations))
            wers[name] = data.score(Decoder.of(model, None, learnt), test).wer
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
            learnt = data.adapt(model, data.clips(model, "dev", condition), AdaptSettings())
            before = data.score(Decoder.of(model), test)
            after = before if learnt.learnt.theta is None else data.score(Decoder.of(model, None, learnt), test)
            scores = {"alone": before, "alone, ENV": after}
            if training == "train_multi":
                scores["by speaker"] = data.score(Decoder.of(model), test, by_speaker=True)
            worse += after.errors > before.errors and p_value(before, after) < 0.05
            for name, one in scores.items():
                wers[name][condition] = one.wer
        for name, own in wers.items():
            by_snr = [fmean(own[one] for one in data.noisy if one[1] == snr) for snr in snrs]
            rows.append([f"{training}, {name}", own[()], *by_snr, fmean(by_snr), worse if "ENV" in name else ""])
    show("The default system", ["system", "clean", *(f"{snr} dB" for snr in snrs), "mean in noise", "worse"], rows)


def ingredients(data: Conditions) -> None:
    """On dev data: alternate halves of each noisy set."""
    rows = []
    for name, settings in WITHOUT.items():
        model = data.train("train_multi", settings)
        sets = (data.clips(model, "dev", one, slice(i % 2, None, 2)) for i, one in enumerate(data.noisy))
        rows.append([name, fmean(data.score(Decoder.of(model), clips).wer for clips in sets)])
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
