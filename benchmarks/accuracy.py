"""Word error rates in percent, on folders that build_conditions.py wrote. Each command prints one table."""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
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
from edlasr.edl.folds import folds_by_speaker
from edlasr.edl.settings import ADDITIONS, AdaptSettings
from edlasr.evaluation.choosing import best_on_dev, scores_on
from edlasr.evaluation.wer import score
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.labelling import examples_for
from edlasr.recognition.model import Model
from edlasr.training.settings import TrainSettings
from edlasr.workers import Workers

MODES = {False: "alone", True: "by speaker"}
PAPER_SNRS = (30, 20, 10, 5)
ABLATED = [("babble", 10), ("cockpit", 20), ("street", 30)]
COVER = {"cover": True}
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
    conditions = [(), *(one for one in NOISY if one[1] in PAPER_SNRS)]
    plain, cmn, cover = (data.train("train", TrainSettings("paper", **own)) for own in ({}, {"cmn": True}, COVER))
    mpe = _denoising_model(data, conditions)
    systems = {
        "baseline": (plain, None),
        "cmn": (cmn, None),
        "vts": (plain, AdaptSettings(method="vts")),
        "as published": (plain, AdaptSettings(published=True)),
        "edl": (plain, AdaptSettings()),
        "cover": (cover, None),
        "mpe": (mpe, None),
        "mpe+edl": (mpe, AdaptSettings()),
    }
    rows = {}
    for condition in conditions:
        clips, row = cache(partial(data.clips, condition=condition)), []
        for model, settings in systems.values():
            source = model if model.front_end.options else plain
            learnt = settings and data.adapt(model, clips(source, "dev"), settings)
            row.append(data.wer(decoder_in(model, learnt), clips(source, "test")))
        rows[condition] = row
    lines = [[_named(condition), *row] for condition, row in rows.items()]
    for name, snrs in ("mean at 10 dB", [10]), ("mean at 30, 20 and 10 dB", [30, 20, 10]):
        lines.append([name, *map(fmean, zip(*(rows[one] for one in product(SEEN, snrs)), strict=True))])
    show(["Condition", *systems], lines)


def _denoising_model(data: Conditions, conditions: Sequence[Condition]) -> Model:
    """With or without the covering noise, as dev decides."""
    models = [data.train("train", TrainSettings("paper", denoise="mpe-2-g", cover=cover)) for cover in (False, True)]
    sets = [read_datadir(data.path("dev", one), True) for one in conditions]
    return models[best_on_dev([scores_on(Decoder.of(model), sets, data.workers) for model in models])]


def additions(data: Conditions, _: argparse.Namespace) -> None:
    """From EDL as published to the default, on dev: each half of its speakers is scored after adapting on the other."""
    plain, cover, mpe = (
        data.train("train", TrainSettings("paper", **own)) for own in ({}, COVER, {"denoise": "mpe-2-g"})
    )
    order = [name for name in ADDITIONS if name != "denoiser"]
    systems: dict[str, tuple[Model, AdaptSettings | None]] = {"no environment": (plain, None)}
    for count, name in enumerate(["as published", *(f"+ {name}" for name in order)]):
        systems[name] = plain, AdaptSettings(published=True, add=order[:count])
    systems["+ 40 words: the default"] = plain, AdaptSettings()
    systems["+ the covering noise"] = cover, AdaptSettings()
    systems["+ MPE at full strength"] = mpe, AdaptSettings(omit=["denoiser"])
    systems["+ denoiser: its strength is learnt"] = mpe, AdaptSettings()
    clips = cache(lambda model, condition: data.clips(model, "dev", condition))

    def wer(model: Model, settings: AdaptSettings | None, condition: Condition) -> float:
        own = clips(model, condition)
        halves = [[own[place] for place in fold] for fold in folds_by_speaker(examples_for(model, own), 2)]
        return fmean(
            data.wer(decoder_in(model, settings and data.adapt(model, seen, settings)), unseen)
            for seen, unseen in (halves, halves[::-1])
        )

    rows = {name: [wer(*system, condition) for condition in ABLATED] for name, system in systems.items()}
    show(["System", *map(_named, ABLATED), "Mean"], [[name, *row, fmean(row)] for name, row in rows.items()])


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
    tables = {one.__name__: one for one in (noise, headline, paper, additions, environments, ingredients, network)}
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
