"""Word error rates in percent, on folders that build_conditions.py wrote. Each command prints one table."""

import argparse
import logging
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from random import Random
from statistics import fmean

from build_conditions import SEEN, SNRS
from conditions import KEPT, NEVER_MET, NOISY, REVERBERANT, Condition, Conditions, show, without_network
from kaldi import Kaldi

from edlasr import NetworkOptions, VtsOptions
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.finding import audio_files
from edlasr.corpus.tables import read_table
from edlasr.edl.environment import decoder_in
from edlasr.edl.settings import AdaptSettings
from edlasr.evaluation.wer import score
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.model import Model
from edlasr.recognition.training import train
from edlasr.training.settings import TrainSettings
from edlasr.workers import Workers

MODES = {False: "alone", True: "by speaker"}
PAPER_SNRS = (30, 20, 10)
VOCABULARY_SIZES, SEEDS = (10, 24, 40), 5
FEW_CLIPS = 50
SHORT_EPOCHS = 12  # of the network, where it is trained many times

# Each takes one ingredient out of both training and decoding.
WITHOUT = {
    "nothing": TrainSettings(),
    "discriminative training": TrainSettings(epochs=0),
    "data augmentation": TrainSettings(augment=False),
    "the vocal-tract warp": TrainSettings(vts=VtsOptions(max_warp=0)),
    "the phase exponent": TrainSettings(vts=VtsOptions(phase=1)),
    "estimation on the model of any speech": TrainSettings(vts=VtsOptions(speech_passes=0)),
    "estimation for each finalist": TrainSettings(vts=VtsOptions(finalists=1)),
    "sizes from the data (12 states of 4 Gaussians instead)": TrainSettings(states=12, mixtures=4),
}


def noise(data: Conditions, args: argparse.Namespace) -> None:
    """Every system after multi-condition training, in every condition."""
    rows = []
    for system in args.systems:
        for by_speaker in [False, True][: 1 + args.by_speaker]:
            name = f"{system}, {MODES[by_speaker]}"
            wer = partial(_kaldi_wer, args) if system == "Kaldi" else partial(_own_wer, system)
            wers = data.test_wers(name, partial(wer, data, by_speaker))
            by_snr = [fmean(wers[noise, snr] for noise in SEEN) for snr in SNRS]
            rows.append([name, wers[()], *by_snr, *_means(wers)])
    show(["System", "Clean", *(f"{snr} dB" for snr in SNRS), "Seen noises", "Unseen noises", "Rooms"], rows)


def headline(_: Conditions, args: argparse.Namespace) -> None:
    """From what `noise` has kept for each corpus."""
    rows, systems = [], ("Kaldi", "best", "hybrid")
    for folder in args.conditions:
        for mode in MODES.values():
            if (folder / KEPT / f"best, {mode}.json").exists():
                means = [_means(Conditions(folder, Workers()).test_wers(f"{one}, {mode}")) for one in systems]
                rows.append([folder.name, mode, *(f"{seen:.1f} ({unseen:.1f})" for seen, unseen, _ in means)])
    show(["Corpus", "Decoded", "Tuned Kaldi", *systems[1:]], rows, labels=2)


def _means(wers: dict[Condition, float]) -> list[float]:
    return [fmean(wers[one] for one in group) for group in (NOISY, NEVER_MET, REVERBERANT)]


def _own_wer(preset: str, data: Conditions, by_speaker: bool, condition: Condition) -> float:
    model = data.model(preset)
    return data.wer(Decoder.of(model), data.clips(model, "test", condition), by_speaker)


def _kaldi_wer(args: argparse.Namespace, data: Conditions, by_speaker: bool, condition: Condition) -> float:
    work, test = data.folder / KEPT / f"Kaldi, {MODES[by_speaker]}", data.path("test", condition)
    kaldi = _trained(Kaldi(args.kaldi, work, data.path("train_multi"), *args.kaldi_sizes, True, by_speaker))
    return score(read_table(test / "text"), kaldi.decode(test)).wer


@cache
def _trained(kaldi: Kaldi) -> Kaldi:
    kaldi.train()
    return kaldi


def paper(data: Conditions, _: argparse.Namespace) -> None:
    """The paper's systems, trained on clean speech, with an environment from each matching dev set."""
    plain, cmn, mpe = (
        data.train("train", TrainSettings("paper", **own)) for own in ({}, {"cmn": True}, {"denoise": "mpe-2-g"})
    )
    systems = {"baseline": (plain, None), "cmn": (cmn, None), "vts": (plain, 0), "edl": (plain, 10)}
    systems |= {"mpe": (mpe, None), "mpe+edl": (mpe, 10)}
    rows = []
    for condition in [(), *(one for one in NOISY if one[1] in PAPER_SNRS)]:
        sets = {model: [data.clips(model, split, condition) for split in ("dev", "test")] for model in (plain, mpe)}
        wers = {}
        for name, (model, iterations) in systems.items():
            dev, test = sets[mpe if model is mpe else plain]
            learnt = None if iterations is None else data.adapt(model, dev, AdaptSettings(None, iterations))
            wers[name] = data.wer(decoder_in(model, learnt), test)
        rows.append([_named(condition), *wers.values(), 100 * (1 - wers["edl"] / wers["baseline"])])
    show(["Condition", *systems, "Reduction by edl, %"], rows)


def vocabularies(data: Conditions, _: argparse.Namespace) -> None:
    """`vts`; `edl` at 10 dB. Each seed draws the words, takes the next noise, and seeds the training."""
    training, rows = read_datadir(data.path("train"), True), []
    words = sorted({one.words for one in training})
    for size in VOCABULARY_SIZES:
        pairs = []
        for seed in range(SEEDS):
            chosen, condition = set(Random(seed).sample(words, min(size, len(words)))), (SEEN[seed % len(SEEN)], 10)
            takes = [one for one in training if one.words in chosen]
            model = train(takes, {}, TrainSettings("paper", seed=seed), data.workers)
            dev, test = ([c for c in data.clips(model, s, condition) if c.words in chosen] for s in ("dev", "test"))
            learnt = (data.adapt(model, dev, one) for one in (AdaptSettings(iterations=0), AdaptSettings(seed=seed)))
            pairs.append([data.wer(decoder_in(model, one), test) for one in learnt])
        rows.append([size, *(f"{vts:.1f}; {edl:.1f}" for vts, edl in pairs)])
    show(["Words", *(f"Seed {seed}, {SEEN[seed % len(SEEN)]}" for seed in range(SEEDS))], rows)


def environments(data: Conditions, _: argparse.Namespace) -> None:
    """`best`, trained on clean speech, in each room and at 5 dB, with environments from the dev sets."""
    model, rows = data.model("best", "train"), []
    for condition in [*REVERBERANT, *((noise, 5) for noise in SEEN)]:
        dev, test = (data.clips(model, split, condition) for split in ("dev", "test"))
        learnt = [data.adapt(model, clips, AdaptSettings()) for clips in (Random(0).sample(dev, FEW_CLIPS), dev)]
        rows.append([_named(condition), *(data.wer(decoder_in(model, one), test) for one in (None, *learnt))])
    show(["Condition", "No environment", f"From {FEW_CLIPS} clips", "From the dev set"], rows)


def ingredients(data: Conditions, _: argparse.Namespace) -> None:
    """Of `best`, after multi-condition training."""
    rows = [[name, _dev_wer(data, data.train("train_multi", settings))] for name, settings in WITHOUT.items()]
    show(["Without", "Dev WER in the seen noises"], rows)


def network(data: Conditions, args: argparse.Namespace) -> None:
    """The two scores of `hybrid`, apart and together; and shorter trainings that each differ in one ingredient."""
    model, short = data.model("hybrid"), TrainSettings("hybrid", network=NetworkOptions(epochs=SHORT_EPOCHS))
    alone = replace(model.acoustic, network=replace(model.acoustic.network, weight=100))
    models = {
        "the default": model,
        "the GMMs alone": without_network(model),
        "the network almost alone (a weight of 100)": replace(model, acoustic=alone),
        f"{SHORT_EPOCHS} epochs": data.train("train_multi", short),
        "those, without MMI": data.train("train_multi", replace(short, network=replace(short.network, mmi=False))),
        "those, without augmentation": data.train("train_multi", replace(short, augment=False)),
    }
    if args.noise_dir:
        models["those, with --noise-dir"] = data.train("train_multi", short, audio_files(args.noise_dir))
    show(["System", "Dev WER in the seen noises"], [[name, _dev_wer(data, one)] for name, one in models.items()])


def _dev_wer(data: Conditions, model: Model) -> float:
    """On alternate halves of each noisy set."""
    sets = (data.clips(model, "dev", one, slice(i % 2, None, 2)) for i, one in enumerate(NOISY))
    return fmean(data.wer(Decoder.of(model), clips) for clips in sets)


def _named(condition: Condition) -> str:
    return f"{condition[0]}, {condition[1]} dB" if len(condition) == 2 else "".join(condition) or "clean"


def main() -> None:
    tables = {one.__name__: one for one in (noise, headline, paper, vocabularies, environments, ingredients, network)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("conditions", type=Path, nargs="+", help="several only for `headline`")
    parser.add_argument("--systems", nargs="+", default=["Kaldi", "best", "hybrid"], help="for `noise`")
    parser.add_argument("--by-speaker", action="store_true", help="for `noise`: also adapt to each speaker")
    parser.add_argument("--kaldi", type=Path, default=Path("kaldi"), metavar="PREFIX", help="holds bin/gmm-est")
    parser.add_argument("--kaldi-sizes", type=int, nargs=2, default=[12, 10], metavar=("STATES", "GAUSSIANS"))
    parser.add_argument("--noise-dir", type=Path, help="for `network`: recordings to train with")
    parser.add_argument("--jobs", type=int, default=Workers().count)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    tables[args.table](Conditions(args.conditions[0], Workers(args.jobs)), args)


if __name__ == "__main__":
    main()
