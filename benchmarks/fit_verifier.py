"""Fit the verifier's weights on dev data, and write them into the package.

Each trial trains a model and listens to many scenes with it. Every hypothesis becomes a row: its measures, and whether
it was right. Models and rows are kept in the cache; remove the rows after a change to listening.
"""

import argparse
import json
import logging
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from conditions import show
from kaldialign import align
from scenes import RATE, Scene
from scipy.special import expit
from sklearn.neural_network import MLPClassifier
from verifier_trials import Trial, scenes_of, trials

from edlasr import NetworkOptions
from edlasr.arrays import Array
from edlasr.corpus.finding import audio_files
from edlasr.corpus.noise import seeded
from edlasr.edl.saved import Saved
from edlasr.estimator.training import train
from edlasr.listening.endpoints import Endpointer, Stretch
from edlasr.listening.hearing import Hearer, Hypothesis
from edlasr.listening.operating_point import Rehearsal, rehearse
from edlasr.listening.settings import RecognizeSettings
from edlasr.listening.stream import SHORT_SECONDS
from edlasr.listening.verification import WEIGHTS, Measures, Verifier
from edlasr.recognition.clips import analyse
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.labelling import to_examples
from edlasr.training.settings import PRESETS, TrainSettings
from edlasr.workers import ONE_WORKER, Workers

NETWORKS, HIDDEN, DECAY, EPOCHS = 8, 32, 0.3, 50  # their log odds are averaged
# What a row counts for. Together with the bias, these set the operating point at the default threshold.
TRUE_WEIGHTS = {
    "clean": 10,
    "noisy": 8,
    "between pauses": 2,
    "bang": 2,
    "rough edges": 2,
    "over talk": 3,
    "over music": 3,
    "gain control": 2,
    "sentences": 2.5,
}
FALSE_WEIGHTS = {
    "talk": 16,
    "sounds": 6,
    "music": 5,
    "generated": 3,
    "bang": 3,
    "hesitation": 8,
    "within talk": 4,
    "over talk": 2,
    "foreign": 0.7,
}
UNKNOWN_WEIGHT, WAKE_WEIGHT = 2.0, 10  # the last is a factor on all false words, where the model has only one
SYNTHETIC_FOREIGN_WEIGHT = 1.0  # those words are in the very voices that the model knows
BIAS = {"best": -1.0, "paper": -0.6, "hybrid": -0.7, "pretrained": -1.3}
FOLDS = 3
NETWORK_EPOCHS = 30  # of a hybrid trial, to save time
MISSED = 0.1  # the share of true words that are left in the backdrop, as those would be that the verifier misses
UNDECIDED = Verifier(np.zeros((len(Measures._fields), 1)), np.zeros(1), np.zeros(1), 0.0)

Rows = dict[str, Array]


def hypotheses_in(scene: Scene, hearer: Hearer, rng: np.random.Generator) -> Iterator[Hypothesis]:
    """As `recognize` finds them, but with the truth in the verifier's place."""
    if len(scene.samples) <= SHORT_SECONDS * RATE:
        yield from hearer.hear(Stretch(scene.samples, 0.0))
        return
    endpointer = Endpointer(hearer.model.front_end)

    def stretches() -> Iterator[Stretch]:
        for tick in endpointer.feed(scene.samples):
            yield from tick.stretches
        yield from endpointer.finish().stretches

    for stretch in stretches():
        for one in hearer.hear(stretch):
            if any(start < (one.start + one.end) / 2 < end for _, start, end in scene.said) and rng.random() > MISSED:
                endpointer.mark_word(one.start, one.end)
            yield one


def verdicts(scene: Scene, found: Sequence[Hypothesis], words: Sequence[str]) -> list[str]:
    """For each hypothesis: "right", "false", "unknown" for a word that the model lacks, or "confused"."""
    result = ["false"] * len(found)
    for span in dict.fromkeys((start, end) for _, start, end in scene.said):
        said = [word for word, *own in scene.said if tuple(own) == span]
        inside = [place for place, one in enumerate(found) if span[0] < (one.start + one.end) / 2 < span[1]]
        if len(said) == 1 and inside:  # the word is the loudest of them
            inside = [
                max(inside, key=lambda place: (words[found[place].word] == said[0], found[place].measures.prominence))
            ]
        pairs = [pair for pair in align(said, [words[found[place].word] for place in inside], "") if pair[1]]
        for place, (truth, heard) in zip(inside, pairs, strict=True):
            if truth:
                result[place] = "right" if truth == heard else "confused" if truth in words else "unknown"
    return result


def listen(args: argparse.Namespace, preset: str, trial: Trial) -> Rows:
    stored, kept = (args.cache / f"{preset}, {trial.name}.{suffix}" for suffix in ("model", "npz"))
    if not stored.exists():
        heard = [path for folder in (args.talk, args.sounds) for path in audio_files(folder / "dev")[::2]]
        settings = TrainSettings(preset, network=NetworkOptions(epochs=NETWORK_EPOCHS if preset == "hybrid" else None))
        background = heard if trial.recorded_background else ()
        Saved(train(trial.train, {}, settings, ONE_WORKER, background)).save(stored)
    if not kept.exists():
        model = replace(Saved.load(stored).model, verifier_bias=0.0)
        hearer, rng = Hearer(Decoder.of(model), UNDECIDED), seeded(0, trial.name)
        words, rows, said, seconds = hearer.model.words, [], Counter(), Counter()
        for kind, scene in scenes_of(trial, args, rng):
            found = list(hypotheses_in(scene, hearer, seeded(0, len(rows))))
            said[kind] += sum(word in words for word in scene.words)
            seconds[kind] += len(scene.samples) / RATE
            for one, verdict in zip(found, verdicts(scene, found, words), strict=True):
                rows.append((kind, verdict, one.posteriors[one.word], one.measures))
        columns = dict(
            zip(["kind", "verdict", "posterior", "measures"], map(np.array, zip(*rows, strict=True)), strict=True)
        )
        totals = {"kinds": list(said), "said": list(said.values()), "seconds": list(seconds.values())}
        examples = to_examples(analyse(model.front_end, trial.train, ONE_WORKER), model.numbers)
        rehearsal = rehearse(model, UNDECIDED, examples, ONE_WORKER)
        np.savez(kept, **columns, **totals, **rehearsal._asdict(), names=Measures._fields)
    loaded = dict(np.load(kept))
    places = [loaded["names"].tolist().index(name) for name in Measures._fields]
    return loaded | {
        name: loaded[name].reshape(-1, len(loaded["names"]))[:, places] for name in ("measures", *Rehearsal._fields)
    }


def rehearsal_of(rows: Rows) -> Rehearsal:
    return Rehearsal(*([Measures(*one) for one in rows[name]] for name in Rehearsal._fields))


def centred(verifier: Verifier, parts: Sequence[Rows]) -> Verifier:
    """With the median of these trials' midpoints as the usual one."""
    midpoints = [own.midpoint(verifier) for own in map(rehearsal_of, parts) if own.words]
    return replace(verifier, usual_midpoint=float(np.median(midpoints)))


def joined_rows(chosen: Sequence[Trial], parts: Sequence[Rows]) -> Rows:
    rows = {name: np.concatenate([one[name] for one in parts]) for name in ("kind", "verdict", "posterior", "measures")}
    numbers = np.repeat(np.arange(len(parts)), [len(one["kind"]) for one in parts])
    return rows | {"trial": numbers, "corpus": np.array([one.corpus for one in chosen])[numbers]}


def weights_of(rows: Rows) -> Array:
    """Telling one known word from another is not the verifier's job."""
    kinds, verdicts = rows["kind"], rows["verdict"]
    true, false = (np.array([table.get(kind, 1) for kind in kinds], float) for table in (TRUE_WEIGHTS, FALSE_WEIGHTS))
    false[verdicts == "unknown"] = UNKNOWN_WEIGHT
    false[(kinds == "foreign") & (rows["corpus"] == "synthetic")] = SYNTHETIC_FOREIGN_WEIGHT
    false[rows["measures"][:, Measures._fields.index("log_vocabulary")] == 0] *= WAKE_WEIGHT
    return np.where(verdicts == "right", true, false) * (verdicts != "confused")


def fit(rows: Rows, chosen: Array, used: Array, bias: float = 0.0, count: int = NETWORKS) -> Verifier:
    """On the `chosen` rows. Measures that are not `used`, or are the same in all of them, get weights of 0."""
    weights = weights_of(rows)
    chosen = chosen & (weights > 0)
    measures, right = rows["measures"][chosen], rows["verdict"][chosen] == "right"
    centre, deviation = measures.mean(axis=0), measures.std(axis=0)
    scale = np.where(used & (deviation > 0), 1 / np.maximum(deviation, 1e-9), 0)
    options = {
        "alpha": DECAY,
        "learning_rate_init": 0.01,
        "batch_size": 1024,
        "max_iter": EPOCHS,
        "n_iter_no_change": EPOCHS,
    }
    networks = [
        MLPClassifier((HIDDEN,), "tanh", random_state=seed, **options).fit(
            (measures - centre) * scale, right, weights[chosen]
        )
        for seed in range(count)
    ]
    hidden = np.hstack([one.coefs_[0] for one in networks]) * scale[:, None]
    return Verifier(
        hidden_weights=hidden,
        hidden_bias=np.hstack([one.intercepts_[0] for one in networks]) - centre @ hidden,
        output_weights=np.hstack([one.coefs_[1][:, 0] for one in networks]) / count,
        output_bias=float(np.mean([one.intercepts_[1] for one in networks])) + bias,
    )


def log_odds_of(verifier: Verifier, measures: Array) -> Array:
    return np.array([verifier.log_odds(Measures(*one)) for one in measures])


def ablation(rows: Rows) -> dict[str, float]:
    """How much the cross-entropy on held-out trials rises without each measure, in percent.

    The few trials on strings are split by rows, as no other trial could stand in for them.
    """
    on_strings = rows["measures"][:, Measures._fields.index("trained_on_strings")] > 0
    folds, signs = (
        np.where(on_strings, np.arange(len(on_strings)) // 200, rows["trial"]) % FOLDS,
        np.where(rows["verdict"] == "right", -1, 1),
    )

    def loss(used: Array) -> float:
        log_odds = np.zeros(len(folds))
        for fold in range(FOLDS):
            log_odds[folds == fold] = log_odds_of(
                fit(rows, folds != fold, used, count=1), rows["measures"][folds == fold]
            )
        return float(np.average(np.logaddexp(0, signs * log_odds), weights=weights_of(rows)))

    names = np.array(Measures._fields)
    whole = loss(names != "")
    return {
        name: 100 * (loss(names != name) / whole - 1) if rows["measures"][:, names == name].std() else 0.0
        for name in names
    }


def left_out_corpora(rows: Rows, parts: Sequence[Rows], bias: float) -> None:
    """The words that the search got right and the verifier then drops, when it was fitted without their corpus."""
    corpora, table = rows["corpus"], []
    for corpus in "arabic", "english", "fsdd":
        verifier = fit(rows, corpora != corpus, np.ones(len(Measures._fields), bool), bias)
        verifier = centred(verifier, [parts[trial] for trial in np.unique(rows["trial"][corpora != corpus])])
        biases = np.array([rehearsal_of(one).bias(verifier) for one in parts])
        log_odds = log_odds_of(verifier, rows["measures"]) + biases[rows["trial"]]
        dropped = rows["posterior"] * expit(log_odds) < RecognizeSettings.threshold
        is_right = (corpora == corpus) & (rows["verdict"] == "right")
        table.append(
            [
                corpus,
                *(100 * float(dropped[is_right & (rows["kind"] == kind)].mean()) for kind in ("clean", "rough edges")),
            ]
        )
    show(["Corpus left out of the fit", "Dropped, %: clean", "With a click and a cut"], table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["fit", "ablation", "left_out"], help="the last two only print a table")
    for name in "arabic", "english", "an4", "fsdd", "talk", "sounds", "music", "noises":
        parser.add_argument(f"--{name}", type=Path, default=Path(name))
    parser.add_argument("--cache", type=Path, default=Path("exp/verifier"))
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=PRESETS)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.filterwarnings("ignore", module="sklearn")  # the networks get a fixed number of epochs
    args.cache.mkdir(parents=True, exist_ok=True)
    worth = []
    for preset in args.presets:
        chosen = trials(args, preset)
        parts = list(Workers().map(partial(listen, args, preset), chosen, "listening"))
        rows = joined_rows(chosen, parts)
        if args.job == "fit":
            everything = np.ones(len(rows["kind"]), bool), np.ones(len(Measures._fields), bool)
            fitted = {preset: centred(fit(rows, *everything, BIAS[preset]), parts).as_stored()}
            WEIGHTS.write_text(json.dumps(json.loads(WEIGHTS.read_text()) | fitted) + "\n")
        elif args.job == "ablation":
            worth.append(ablation(rows))
        else:
            left_out_corpora(rows, parts, BIAS[preset])
    if worth:
        show(["Without", *args.presets], [[name, *(own[name] for own in worth)] for name in Measures._fields])


if __name__ == "__main__":
    main()
