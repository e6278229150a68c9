"""Word error rates on a folder of conditions (see conditions.py)."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean

from conditions import Conditions, show

from edlasr import VtsOptions
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.finding import audio_files
from edlasr.jobs import Workers
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.model import Model
from edlasr.recognition.training import train
from edlasr.training.settings import AdaptSettings, TrainSettings

PAPER_SNRS = (30, 20, 10)
VOCABULARY_SIZES, SEEDS = (10, 24, 40), 5
FEW_CLIPS = 50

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


def vocabularies(data: Conditions) -> None:
    """`edl` against its control at 10 dB. Each seed draws the words, takes the next noise, and seeds the training."""
    noises, rows = sorted({name for name, _ in data.noisy}), []
    training = read_datadir(data.folder / "train", True)
    words = sorted({one.words for one in training})
    for size in VOCABULARY_SIZES:
        pairs = []
        for seed in range(SEEDS):
            chosen, condition = set(Random(seed).sample(words, min(size, len(words)))), (noises[seed % len(noises)], 10)
            takes = [one for one in training if one.words in chosen]
            model = train(takes, {}, TrainSettings("paper", seed=seed), data.workers)
            dev, test = ([c for c in data.clips(model, s, condition) if c.words in chosen] for s in ("dev", "test"))
            learnt = (data.adapt(model, dev, one) for one in (AdaptSettings(iterations=0), AdaptSettings(seed=seed)))
            pairs.append([data.score(Decoder.of(model, None, one), test).wer for one in learnt])
        rows.append([size, *(f"{vts:.1f}; {edl:.1f}" for vts, edl in pairs)])
    header = ["words", *(f"seed {seed}, {noises[seed % len(noises)]}" for seed in range(SEEDS))]
    show("vts; edl", header, rows)


def noise(data: Conditions, presets: Sequence[str], training: str) -> None:
    """Each utterance alone, by SNR and in each room; and by speaker, after multi-condition training."""
    rows, snrs = [], sorted({snr for _, snr in data.noisy}, reverse=True)
    for preset in presets:
        model = data.train(training, TrainSettings(preset))
        sets = {condition: data.clips(model, "test", condition) for condition in [(), *data.noisy, *data.rooms]}
        for by_speaker in [False, True][: 1 + (training == "train_multi")]:
            wers = {one: data.score(Decoder.of(model), clips, by_speaker).wer for one, clips in sets.items()}
            by_snr = [fmean(wers[one] for one in data.noisy if one[1] == snr) for snr in snrs]
            name = f"{preset}, {'by speaker' if by_speaker else 'alone'}"
            rows.append([name, wers[()], *by_snr, fmean(by_snr), *(wers[room] for room in data.rooms)])
    header = ["system", "clean", *(f"{snr} dB" for snr in snrs), "mean in noise", *(room for (room,) in data.rooms)]
    show(f"Trained on {training}", header, rows)


def environments(data: Conditions) -> None:
    """The default system, trained on clean speech, in each room and at 5 dB, with environments from the dev sets."""
    model, rows = data.train("train", TrainSettings()), []
    for condition in [*data.rooms, *(one for one in data.noisy if one[1] == 5)]:
        dev, test = (data.clips(model, split, condition) for split in ("dev", "test"))
        learnt = [data.adapt(model, clips, AdaptSettings()) for clips in (Random(0).sample(dev, FEW_CLIPS), dev)]
        wers = [data.score(Decoder.of(model, None, one), test).wer for one in (None, *learnt)]
        rows.append([" ".join(map(str, condition)), *wers, learnt[-1].used])
    show("Environments", ["condition", "no ENV", f"ENV from {FEW_CLIPS} clips", "ENV from dev", "kept"], rows)


def ingredients(data: Conditions) -> None:
    rows = [[name, _dev_wer(data, data.train("train_multi", settings))] for name, settings in WITHOUT.items()]
    show("What each ingredient is worth", ["without", "mean dev WER in noise"], rows)


def network(data: Conditions) -> None:
    """The two scores of the hybrid preset, apart and together."""
    model, rows = data.train("train_multi", TrainSettings("hybrid")), []
    for name, weight in ("the GMMs alone", 0), ("the network's scores all but alone", 100):
        acoustic = replace(model.acoustic, network=replace(model.acoustic.network, weight=weight))
        rows.append([name, _dev_wer(data, replace(model, acoustic=acoustic))])
    rows.append(["both, by default", _dev_wer(data, model)])
    show("What each ingredient is worth", ["system", "mean dev WER in noise"], rows)


def _dev_wer(data: Conditions, model: Model) -> float:
    """On alternate halves of each noisy set."""
    sets = (data.clips(model, "dev", one, slice(i % 2, None, 2)) for i, one in enumerate(data.noisy))
    return fmean(data.score(Decoder.of(model), clips).wer for clips in sets)


def main() -> None:
    tables = {table.__name__: table for table in (paper, vocabularies, environments, ingredients, network)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["noise", *tables])
    parser.add_argument("conditions", type=Path)
    parser.add_argument("--presets", nargs="+", default=["best"], help="for the table `noise`")
    parser.add_argument("--train", default="train_multi", help="likewise: the set to train on")
    parser.add_argument("--noise-dir", type=Path, help="as for `edlasr train`")
    parser.add_argument("--models", type=Path, help="a folder that keeps the trained models between runs")
    parser.add_argument("--jobs", type=int, default=Workers().count)
    args = parser.parse_args()
    noises = audio_files(args.noise_dir) if args.noise_dir else []
    data = Conditions(args.conditions, Workers(args.jobs), args.models, noises)
    if args.table == "noise":
        noise(data, args.presets, args.train)
    else:
        tables[args.table](data)


if __name__ == "__main__":
    main()
