"""Fit the weights of the verifier, edlasr/recognition/verifier.json, on dev data.

Several models listen to their own words in many scenes, and to what is not theirs: talk, sounds, words left out of
training and other corpora's words. Each hypothesis is labelled by whether that word was said there. Listening uses the
present weights to tell recent talk, so after a change of measures, run this twice.
"""

import argparse
import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from conditions import Conditions, without_network
from kaldialign import align
from pretrained import takes_of
from scenes import NOT_SPEECH, RATE, Scene, after_bang, joined, not_speech, recordings, within_talk
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from edlasr.arrays import Array
from edlasr.corpus import synth
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.finding import audio_files
from edlasr.corpus.noise import seeded
from edlasr.corpus.utterance import Utterance, Waveform
from edlasr.edl.saved import Saved
from edlasr.features.frontend import FRAMES_PER_SECOND, FrontEnd
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.endpoints import Endpointer
from edlasr.recognition.listening import Hypothesis, Listener
from edlasr.recognition.model import Model
from edlasr.recognition.settings import RecognizeSettings
from edlasr.recognition.stream import SHORT_SECONDS
from edlasr.recognition.training import train
from edlasr.recognition.verification import GMM_MEASURES, WEIGHTS, Measures, Verifier
from edlasr.training.settings import PRESETS, TrainSettings
from edlasr.workers import ONE_WORKER, Workers

CLIPS = 200  # in each kind of scene
NETWORKS, HIDDEN, DECAY = 8, 12, 0.1  # their log odds are averaged
KIND_WEIGHTS = {
    "said": 3.0,
    "unknown": 1.0,
    "talk": 3.0,
    "sounds": 4.0,
    "generated": 3.0,
}  # of a false word
TRUE_WEIGHTS, QUIET_DB = (2.6, 0.6), (24, 34)  # of a true word that stands this far above the noise
FEW_TAKES_WEIGHT = 2.0
# The fit meets far more false words than a listener does, which leaves true words underconfident. So its log odds are
# stretched about the operating point, which then lies at the default threshold.
OPERATING_LOG_ODDS, STRETCH = -1.1, 2.2
THRESHOLD = logit(RecognizeSettings.threshold)
MORE_ACCEPTED = 1.02  # the true words of `hybrid` over those of `best`: with this margin no corpus misses more
OF_THE_MODEL = ["log_vocabulary", "log_mixture_size", "has_recorded_background", "network_trust"]
SYNTHETIC_WORDS = ["open", "close", "left", "right", "louder", "softer", "cancel", "next", "go", "stop", "bat", "cat"]
FILLERS = ["we", "should", "never", "have", "it", "in", "the", "garden", "after", "lunch", "and", "you", "know", "that"]
OWNERS = (
    "george",
    "lucas",
    "nicolas",
)  # of FSDD; jackson is a stranger to them, and the other two are left for testing

Take = Utterance | Waveform
Row = tuple[str, bool, Measures]  # of a hypothesis: the kind of scene, whether it is right, and its measures


@dataclass(frozen=True)
class Trial:
    """One model's takes to train on, and to listen to. `foreign` words are in no such model."""

    name: str
    train: Sequence[Take]
    dev: Sequence[Take]
    foreign: Sequence[Take]
    recorded_background: bool = False
    clips: int = CLIPS


def trials(args: argparse.Namespace) -> list[Trial]:
    def sets(folder: Path, name: str) -> tuple[list[Utterance], list[Utterance]]:
        return read_datadir(folder / name, True), read_datadir(folder / "dev", True)

    def without(takes: Sequence[Utterance], step: int, first: int) -> list[Utterance]:
        left_out = sorted({one.words for one in takes})[first::step]
        return [one for one in takes if one.words not in left_out]

    (arabic, arabic_dev), (english, english_dev) = sets(args.arabic, "train"), sets(args.english, "train")
    digits = [
        Utterance(path.stem, str(path), (path.stem[0],), path.stem.split("_")[1]) for path in audio_files(args.fsdd)
    ]
    voices = [
        [
            Waveform(word, (clip, RATE), (word,))
            for word, clip in zip(SYNTHETIC_WORDS, synth.speak(SYNTHETIC_WORDS, voice, "en", 1), strict=True)
        ]
        for voice in range(100, 130)
    ]
    chosen = [
        Trial("arabic", without(sets(args.arabic, "train_multi")[0], 4, 1), arabic_dev, english_dev, clips=400),
        Trial("arabic", without(arabic, 4, 2), arabic_dev, english_dev, recorded_background=True, clips=400),
        Trial("arabic", without(arabic[:1000], 2, 1), arabic_dev, english_dev),
        Trial("english", sets(args.english, "train_multi")[0], english_dev, arabic_dev, clips=400),
        Trial("english", without(english, 3, 0), english_dev, arabic_dev, recorded_background=True),
        Trial("an4", *sets(args.an4, "train"), arabic_dev, clips=100),
        Trial(
            "synthetic",
            [one for own in voices[:12] for one in own[:9]],
            [one for own in voices[12:] for one in own],
            english_dev,
            clips=100,
        ),
        Trial(
            "fsdd",
            without([one for one in digits if one.speaker in OWNERS], 5, 0),
            [one for one in digits if one.speaker == "jackson"],
            arabic_dev,
            clips=100,
        ),
    ]
    for number, owner in enumerate(OWNERS):  # five takes of each word by one person
        own = [one for one in digits if one.speaker == owner]
        first, rest = ([one for one in own if (int(one.id.split("_")[2]) < 5) == early] for early in (True, False))
        chosen.append(Trial("fsdd", without(first, 5, number), rest, arabic_dev, number == 0, clips=100))
    for speaker in sorted({one.speaker for one in arabic_dev})[:2]:  # and three takes, with pauses around them
        own = sorted((one for one in arabic_dev if one.speaker == speaker), key=lambda one: one.words or ())
        first, rest = ([one for place, one in enumerate(own) if (place % 5 < 3) == early] for early in (True, False))
        chosen.append(Trial("arabic", without(first, 3, 0), rest, english_dev, clips=80))
    for name, takes, dev, foreign in (
        ("english", english, english_dev, arabic_dev),
        ("arabic", arabic, arabic_dev, english_dev),
    ):
        few = sorted({one.words for one in takes})[5::6][:3]
        chosen.append(
            Trial(name, *([one for one in own if one.words in few] for own in (takes, dev)), foreign, clips=100)
        )
    pairs = [[one for own in part for one in own[3:5]] for part in (voices[:8], voices[8:])]
    chosen.append(Trial("synthetic", *pairs, [one for own in voices[8:] for one in own[5:]], clips=100))
    for first in 0, 6:
        parts = [
            [one for own in part for one in own[first : first + 6]] for part in (voices[first : first + 9], voices[15:])
        ]
        chosen.append(Trial("synthetic", *parts, arabic_dev, clips=100))
    return chosen


def hybrid_trials(args: argparse.Namespace) -> list[Trial]:
    """A network takes minutes to train, and its measures have only four weights, so these are few."""
    folders = {"arabic": args.arabic, "english": args.english, "an4": args.an4}
    dev = {name: read_datadir(folder / "dev", True) for name, folder in folders.items()}
    return [
        Trial(name, read_datadir(folder / "train_multi", True), dev[name], dev[foreign], clips=clips)
        for (name, folder), foreign, clips in zip(
            folders.items(), ("english", "arabic", "arabic"), (400, 400, 100), strict=True
        )
    ]


def pretrained_trials(args: argparse.Namespace) -> list[Trial]:
    """What that preset is for: one voice, a few takes, and typed words and sentences, each heard by strangers."""
    tasks = [("arabic", "1 people", "english"), ("english", "5 takes", "arabic"), ("english", "typed", "arabic")]
    tasks.append(("an4", "typed", "arabic"))
    dev = {name: read_datadir(getattr(args, name) / "dev", True) for name in ("arabic", "english", "an4")}
    return [
        Trial(name, takes_of(Conditions(getattr(args, name), ONE_WORKER), task), dev[name], dev[foreign], clips=100)
        for name, task, foreign in tasks
    ]


def scenes_of(trial: Trial, args: argparse.Namespace, rng: np.random.Generator) -> Iterator[tuple[str, Scene]]:
    talk, sounds = (
        recordings(folder / "dev")[trial.recorded_background :: 1 + trial.recorded_background]
        for folder in (args.talk, args.sounds)
    )
    noises = [np.array_split(noise, 2)[0] for noise in recordings(args.noises)]
    known = {word for one in trial.train for word in one.words or ()}

    def sample(takes: Sequence[Take], count: int) -> list[Scene]:
        return [Scene.of(takes[index]) for index in rng.permutation(len(takes))[:count]]  # type: ignore[arg-type]

    def noisy(scene: Scene, lowest: float, highest: float) -> Scene:
        return scene.in_noise(noises[rng.integers(len(noises))], rng.uniform(lowest, highest), rng)

    def kind(scene: Scene) -> str:
        return "said" if known & set(scene.words) else "unknown"

    for scene in sample(trial.dev, trial.clips):
        yield kind(scene), scene
        yield kind(scene), noisy(scene.padded(0.2, 0.2), 4, 16)
    for scene in sample(trial.dev, trial.clips // 2):
        yield kind(scene), noisy(scene.padded(1.5, 1), 10, 45)
    own = [one for one in trial.dev if known & set(one.words or ())]
    for scene in sample(own, trial.clips // 5):
        yield "said", noisy(after_bang(scene, rng.uniform(0.15, 0.6), rng.uniform(0, 20), rng), 15, 45)
        yield "said", scene.padded(1, 1).in_noise(talk[rng.integers(len(talk))], rng.uniform(8, 20), rng)
    for _ in range(trial.clips // 6 if trial.name != "an4" else 0):
        speaker = own[rng.integers(len(own))].speaker
        words = [one.trimmed() for one in sample([one for one in own if one.speaker == speaker], rng.integers(2, 5))]
        yield "said", noisy(joined(words, rng.uniform(0.03, 0.3, len(words))).padded(0.4, 0.4), 12, 45)
    for _ in range(trial.clips // 40):
        words = sample(own, 10)
        yield "said", noisy(joined(words, rng.uniform(0.1, 0.8, len(words))), 10, 40)
        for scene in sample(own, 3):  # a command soon after talk
            before = talk[rng.integers(len(talk))][-2 * RATE :]
            before = before * np.abs(scene.samples).max() / np.abs(before).max()
            yield "said", noisy(joined([Scene(before), scene], [rng.uniform(0.5, 2.5), 0.5]), 20, 45)
    for scene in sample(own, trial.clips // 3 if trial.name != "an4" else 0):
        yield "talk", noisy(within_talk(scene, talk[rng.integers(len(talk))], rng), 20, 50)
    if trial.name == "synthetic":  # sentences in the voices of the words, with and without one of them
        for voice in range(110, 170):
            words = [*rng.choice(FILLERS, rng.integers(3, 9)), *rng.choice(sorted(known), rng.integers(2))]
            yield "talk", Scene(synth.speak([" ".join(rng.permutation(words))], voice, "en", 1)[0])
    for scene in sample(trial.foreign, trial.clips // 4):
        yield "unknown", noisy(Scene(scene.samples), 10, 45)
    for name, found in ("talk", talk), ("sounds", sounds):
        for index in rng.permutation(len(found))[: max(trial.clips // 2, 50)]:
            yield name, noisy(Scene(found[index]), 8, 30) if rng.random() < 0.25 else Scene(found[index])
    for number in range(trial.clips // 2):
        yield "generated", not_speech(NOT_SPEECH[number % len(NOT_SPEECH)], noises[rng.integers(len(noises))], rng)


def model_of(trial: Trial, preset: str, args: argparse.Namespace) -> Model:
    heard = [path for folder in (args.talk, args.sounds) for path in audio_files(folder / "dev")[::2]]
    return train(trial.train, {}, TrainSettings(preset), ONE_WORKER, heard if trial.recorded_background else ())


def stretches(front_end: FrontEnd, samples: Array) -> list[tuple[float, Array]]:
    """What `recognize` would search: each stretch's time and samples."""
    if len(samples) <= SHORT_SECONDS * RATE:
        return [(0.0, samples)]
    endpointer = Endpointer(front_end)
    return [(frame / FRAMES_PER_SECOND, own) for frame, own in [*endpointer.feed(samples), *endpointer.finish()]]


def listen(args: argparse.Namespace, job: tuple[int, Trial, str], gmms_alone: bool = False) -> list[Row]:
    """With `gmms_alone`, a hybrid model listens as the `best` model within it."""
    number, trial, preset = job
    stored = args.cache / f"{preset}_{number}.model"
    if not stored.exists():
        Saved(model_of(trial, preset, args)).save(stored)
    model = Saved.load(stored).model
    decoder, rows = Decoder.of(without_network(model) if gmms_alone else model), []
    for kind, scene in scenes_of(trial, args, seeded(0, number)):
        listener = Listener(decoder, RATE, RecognizeSettings())
        found = [
            one
            for start, samples in stretches(decoder.model.front_end, scene.samples)
            for one in listener.hypotheses(samples, start)
        ]
        heard = [decoder.model.words[one.word] for one in found]
        labels = _labels(scene, heard, found) if kind == "said" else [False] * len(found)
        rows += [(kind, label, one.measures) for label, one in zip(labels, found, strict=True) if label is not None]
    return rows


def _labels(scene: Scene, heard: Sequence[str], found: Sequence[Hypothesis]) -> list[bool | None]:
    """True for a right word and False for an insertion. Telling one word from another is not the verifier's job."""
    if len(scene.said) > 1 and heard:
        return [said == word or (None if said else False) for said, word in align(scene.words, heard, "") if word]
    said, start, end = scene.said[0]
    inside = [start < (one.start + one.end) / 2 < end for one in found]
    right = [within and word == said for within, word in zip(inside, heard, strict=True)]
    return [own or (None if within and not any(right) else False) for own, within in zip(right, inside, strict=True)]


def weights_of(kinds: Array, right: Array, measures: Array) -> Array:
    """Noise blurs every measure, and so does a model of few takes. True words then count for more, so that about as
    few are missed; and such a model is hardly asked to tell unknown words from its own.
    """
    prominence, log_mixture_size = (
        measures[:, Measures._fields.index(name)] for name in ("prominence", "log_mixture_size")
    )
    few_takes = log_mixture_size < np.log(3)
    true = np.maximum(np.interp(prominence, QUIET_DB, TRUE_WEIGHTS), few_takes * FEW_TAKES_WEIGHT)
    false = np.array([KIND_WEIGHTS[kind] for kind in kinds]) * np.where(few_takes & (kinds == "unknown"), 0.25, 1)
    return np.where(right, true, false)


def fit(measures: Array, right: Array, weights: Array) -> Verifier:
    centre, scale = measures.mean(axis=0), measures.std(axis=0) + 1e-6
    networks = [
        MLPClassifier(
            (HIDDEN,),
            "tanh",
            alpha=DECAY,
            learning_rate_init=0.005,
            batch_size=256,
            max_iter=60,
            n_iter_no_change=60,
            random_state=seed,
        ).fit((measures - centre) / scale, right, weights)
        for seed in range(NETWORKS)
    ]
    hidden = np.hstack([one.coefs_[0] for one in networks]) / scale[:, None]
    return Verifier(
        hidden_weights=hidden,
        hidden_bias=np.hstack([one.intercepts_[0] for one in networks]) - centre @ hidden,
        output_weights=np.hstack([one.coefs_[1][:, 0] for one in networks]) / NETWORKS * STRETCH,
        output_bias=(np.mean([one.intercepts_[1] for one in networks]) - OPERATING_LOG_ODDS) * STRETCH + THRESHOLD,
    )


def fit_network_weights(measures: Array, right: Array, weights: Array, accepted: int) -> Array:
    """By logistic regression beside the GMMs' log odds. The bias then lets `accepted` true words through."""
    gmm_odds, network = Verifier.for_preset("best").log_odds(measures), measures[:, GMM_MEASURES:]
    regression = LogisticRegression(max_iter=1000).fit(np.column_stack([gmm_odds, network[:, 1:]]), right, weights)
    slopes = regression.coef_[0, 1:] / regression.coef_[0, 0]
    needed_bias = (THRESHOLD - gmm_odds - network[:, 1:] @ slopes)[right] / network[right, 0]
    return np.array([np.quantile(needed_bias, min(accepted / right.sum(), 1)), *slopes])


def fit_on_all(measures: Array, right: Array, weights: Array) -> Verifier:
    """With the network's measures in the hidden layer too. So few trials cannot show what the model's sizes mean."""
    is_used = ~np.isin(Measures._fields, OF_THE_MODEL)
    verifier = fit(measures[:, is_used], right, weights)
    hidden = np.zeros((len(is_used), verifier.hidden_weights.shape[1]))
    hidden[is_used] = verifier.hidden_weights
    return replace(verifier, hidden_weights=hidden)


def rows_of(args: argparse.Namespace, preset: str, gmms_alone: bool = False) -> Iterator[Array]:
    """The columns of all the trials' rows."""
    chosen = {"hybrid": hybrid_trials, "pretrained": pretrained_trials}.get(preset, trials)(args)
    jobs = [(number, trial, preset) for number, trial in enumerate(chosen)]
    by_trial = Workers().map(partial(listen, args, gmms_alone=gmms_alone), jobs, "listening")
    return map(np.array, zip(*(row for own in by_trial for row in own), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "arabic", "english", "an4":
        parser.add_argument(f"--{name}", type=Path, required=True, help="a folder of conditions")
    for name in "talk", "sounds":
        parser.add_argument(f"--{name}", type=Path, required=True, help="holds a folder `dev` of recordings")
    for name in "fsdd", "noises":
        parser.add_argument(f"--{name}", type=Path, required=True, help="a folder of recordings")
    parser.add_argument("--cache", type=Path, required=True, help="keeps the trained models between runs")
    parser.add_argument("--presets", nargs="+", default=PRESETS)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")  # the networks get a fixed number of epochs
    stored = json.loads(WEIGHTS.read_text())
    for preset in args.presets:
        kinds, right, measures = rows_of(args, preset)
        weights = weights_of(kinds, right, measures)
        if preset == "hybrid":
            _, gmm_right, gmm_measures = rows_of(args, preset, gmms_alone=True)
            accepted = np.count_nonzero(Verifier.for_preset("best").log_odds(gmm_measures[gmm_right]) >= THRESHOLD)
            fitted = {"network_weights": fit_network_weights(measures, right, weights, round(accepted * MORE_ACCEPTED))}
        elif preset == "pretrained":
            fitted = vars(fit_on_all(measures, right, weights))
        else:
            fitted = vars(fit(measures[:, :GMM_MEASURES], right, weights))
        stored[preset] = {name: np.round(values, 5).tolist() for name, values in fitted.items()}
        WEIGHTS.write_text(json.dumps(stored) + "\n")
        Verifier.for_preset.cache_clear()


if __name__ == "__main__":
    main()
