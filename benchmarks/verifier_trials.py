"""The models and the scenes that the verifier is fitted on. All are made of training and dev data."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scenes
from conditions import Conditions
from enrolment import fsdd
from pretrained import takes_of
from scenes import RATE, Scene, joined, levelled, recordings

from edlasr.corpus import synth
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.noise import through_channel
from edlasr.corpus.tables import to_token
from edlasr.corpus.utterance import Utterance, Waveform
from edlasr.workers import ONE_WORKER

SYNTHETIC_WORDS = ["open", "close", "left", "right", "louder", "softer", "cancel", "next", "go", "stop", "bat", "cat"]
UNKNOWN_WORDS = ["purple", "table", "seventy", "come here", "river", "jump", "morning", "cheese", "radio", "thanks"]

HESITATIONS = ["uh", "um", "er", "ah"]
SHORT_WORDS = "on off low now new more up down back top map hat red home run one two four nine all call".split()  # noqa: SIM905
LONG_WORDS = ["kitchen", "volume", "turn on", "number", "twenty one", "morning light", "under", "little", "switch off"]
FILLERS = ["we", "should", "never", "have", "it", "in", "the", "garden", "after", "lunch", "and", "you", "know", "that"]
OWNERS, STRANGER = ("george", "lucas", "nicolas"), "jackson"  # of FSDD; its other two speakers are left for testing
FULL_CLIPS, TYPED_TRIALS = 300, 8

type Take = Utterance | Waveform


@dataclass(frozen=True)
class Trial:
    """One model's takes to train on, and to listen to. `foreign` words are in no such model."""

    name: str
    train: Sequence[Take]
    dev: Sequence[Take]
    foreign: Sequence[Take]
    clips: int = 100  # in each kind of scene
    recorded_background: bool = False

    @property
    def corpus(self) -> str:
        return self.name.split()[0]


def _without(takes: Sequence[Take], step: int, first: int) -> list[Take]:
    left_out = sorted({one.words for one in takes})[first::step]
    return [one for one in takes if one.words not in left_out]


def _only(takes: Sequence[Take], *words: str) -> list[Take]:
    return [one for one in takes if one.words[0] in words]


def trials(args: argparse.Namespace, preset: str) -> list[Trial]:
    """`pretrained` has what it is for: few takes, and typed words. A network is slow to train, so `hybrid` has few."""

    def takes(corpus: str, task: str) -> list[Utterance]:
        if task in ("train", "dev"):
            return read_datadir(getattr(args, corpus) / task, True)
        return takes_of(Conditions(getattr(args, corpus), ONE_WORKER), task)

    arabic, english = takes("arabic", "train"), takes("english", "train")
    arabic_dev, english_dev, an4_dev = (takes(corpus, "dev") for corpus in ("arabic", "english", "an4"))
    voices = [
        [
            Waveform(word, (clip, RATE), (word,), str(voice))
            for word, clip in zip(SYNTHETIC_WORDS, synth.speak(SYNTHETIC_WORDS, voice, "en", 1), strict=True)
        ]
        for voice in range(100, 130)
    ]
    unknown = [
        Waveform("unknown", (clip, RATE), ("unknown",))
        for voice in range(130, 136)
        for clip in synth.speak(UNKNOWN_WORDS, voice, "en", 1)
    ]
    digits = fsdd(args.fsdd)

    def synthetic(words: slice, trained: int) -> Trial:
        train, dev = ([one for own in part for one in own[words]] for part in (voices[:trained], voices[trained:]))
        others = [one for own in voices[trained:] for one in own if one not in dev]
        return Trial(f"synthetic {words.start} to {words.stop}", train, dev, others + unknown + arabic_dev[::30])

    def typed(seed: int) -> Trial:
        """Four short words and two long ones, in ten voices. Twenty others are the strangers."""
        rng = np.random.default_rng(seed)
        words = [
            *rng.choice(SHORT_WORDS, 4, replace=False).tolist(),
            *rng.choice(LONG_WORDS, 2, replace=False).tolist(),
        ]
        own = [
            Waveform(word, (clip, RATE), (to_token(word),), str(voice))
            for voice in range(200 + 31 * seed, 230 + 31 * seed)
            for word, clip in zip(words, synth.speak(words, voice, "en", 1), strict=True)
        ]
        return Trial(f"synthetic typed {seed}", own[:60], own[60:], unknown, 120)

    def synthetic_strings() -> Trial:
        script = synth.random_strings(SYNTHETIC_WORDS[:7], 16, 10, 5, 1)
        own = [
            Waveform(" ".join(words), (clip, RATE), tuple(words), str(voice))
            for voice, strings in enumerate(script, 100)
            for words, clip in zip(strings, synth.speak(list(map(" ".join, strings)), voice, "en", 1), strict=True)
        ]
        return Trial("synthetic strings", own[:100], own[100:], arabic_dev, 60)

    def owner(number: int) -> Trial:
        own = digits[OWNERS[number]]
        return Trial(f"fsdd {OWNERS[number]}", _without(own[:50], 5, number), own[50:], arabic_dev, 100, number == 1)

    def wake(corpus: str, word: str, count: int) -> Trial:
        train, dev = (arabic, arabic_dev) if corpus == "arabic" else (english, english_dev)
        return Trial(f"{corpus} {word}", _only(train, word)[:count], _only(dev, word), dev[::7], 60)

    if preset == "pretrained":
        return [
            Trial("arabic one", _without(takes("arabic", "1 people"), 4, 1), arabic_dev, english_dev),
            Trial("arabic four", _without(takes("arabic", "4 people"), 2, 1), arabic_dev, english_dev),
            Trial("english five", takes("english", "5 takes"), english_dev, arabic_dev),
            Trial("english typed", _without(takes("english", "typed"), 3, 0), english_dev, arabic_dev),
            Trial("english many", _without(english, 2, 0), english_dev, arabic_dev),
            Trial("an4 typed", takes("an4", "typed"), an4_dev, arabic_dev, 60),
            wake("english", "happy", 20),
            owner(0),
        ]
    if preset == "hybrid":
        return [
            Trial("arabic", _without(arabic[:1600], 3, 1), arabic_dev, english_dev, 200),
            Trial("english", _without(english[::2], 4, 0), english_dev, arabic_dev, 200),
            Trial("an4", takes("an4", "train")[::3], an4_dev, arabic_dev, 60),
            *map(owner, range(len(OWNERS))),
            synthetic(slice(0, 6), 9),
        ]
    chosen = [
        Trial("arabic multi", takes("arabic", "train_multi"), arabic_dev, english_dev, FULL_CLIPS),
        Trial("english multi", takes("english", "train_multi"), english_dev, arabic_dev, FULL_CLIPS),
        Trial("arabic", _without(arabic, 4, 2), arabic_dev, english_dev, 200),
        Trial("english", _without(english, 3, 0), english_dev, arabic_dev, 200),
        Trial("arabic half", _without(arabic[:1000], 2, 1), arabic_dev, english_dev, 100, True),
        Trial("an4", takes("an4", "train"), an4_dev, arabic_dev, 60),
        Trial("fsdd", _without([one for name in OWNERS for one in digits[name]], 5, 0), digits[STRANGER], arabic_dev),
        synthetic_strings(),
        *map(typed, range(TYPED_TRIALS if preset == "best" else TYPED_TRIALS // 2)),
        *map(owner, range(len(OWNERS))),
        *(
            synthetic(slice(*words), trained)
            for words, trained in [((0, 9), 12), ((3, 5), 8), ((0, 6), 9), ((6, 12), 9)]
        ),
        *(wake(*own) for own in [("english", "happy", 150), ("english", "zero", 30), ("arabic", "start", 70)]),
    ]
    for corpus, train, dev in ("english", english, english_dev), ("arabic", arabic, arabic_dev):
        few = [words[0] for words in sorted({one.words for one in train})[1::4][:4]]
        chosen.append(Trial(f"{corpus} few", _only(train, *few), _only(dev, *few), dev[::3]))
    for speaker in sorted({one.speaker for one in arabic_dev})[:2]:  # three takes, with pauses around them
        own = sorted((one for one in arabic_dev if one.speaker == speaker), key=lambda one: one.words)
        first, rest = ([one for place, one in enumerate(own) if (place % 5 < 3) == early] for early in (True, False))
        chosen.append(Trial(f"arabic {speaker}", _without(first, 3, 0), rest, english_dev, 80))
    return chosen


def scenes_of(trial: Trial, args: argparse.Namespace, rng: np.random.Generator) -> Iterator[tuple[str, Scene]]:
    """Each with the name of its kind."""
    unheard = slice(1, None, 2) if trial.recorded_background else slice(None)
    talk, sounds = (recordings(folder / "dev")[unheard] for folder in (args.talk, args.sounds))
    noises = [np.array_split(noise, 2)[0] for noise in recordings(args.noises)]
    backdrops = {name: scenes.programme(getattr(args, name) / "dev") for name in ("talk", "music")}
    known = {word for one in trial.train for word in one.words}
    own = [one for one in trial.dev if known & set(one.words)]
    count, is_strings = trial.clips, any(len(one.words) > 1 for one in own)

    def sample(takes: Sequence[Take], count: int) -> list[Scene]:
        return [Scene.of(takes[index]) for index in np.resize(rng.permutation(len(takes)), count)]

    def of_one_speaker(count: int) -> list[Scene]:
        speaker = own[rng.integers(len(own))].speaker
        return list(map(levelled, sample([one for one in own if one.speaker == speaker], count)))

    def noisy(scene: Scene, lowest: float, highest: float) -> Scene:
        return scene.in_noise(noises[rng.integers(len(noises))], rng.uniform(lowest, highest), rng)

    for scene in sample(trial.dev, count):
        yield "clean", scene
        heard = Scene(through_channel(scene.samples, RATE), scene.said) if rng.random() < 0.5 else scene
        yield "noisy", noisy(heard.padded(*rng.uniform(0, 0.2, 2)), 4, 16)
    for scene in sample(trial.dev, count // 3):
        yield "between pauses", noisy(scene.padded(1.5, 1), 10, 50)
    for scene in sample(own, count // 6):
        yield "bang", noisy(scenes.after_bang(scene, rng.uniform(0.15, 0.6), rng.uniform(0, 20), rng), 15, 45)
        yield "room", noisy(scenes.in_room(scene.padded(0.2, 0), rng), 15, 40)
        yield "rough edges", scenes.with_rough_edges(scene, rng)
        yield (
            "distorted",
            scenes.clipped(scene, 12) if rng.random() < 0.5 else scenes.higher(scene, rng.uniform(0.85, 1.25)),
        )
    for _ in range(count // (60 if is_strings else 20)):
        for name in "talk", "talk", "music":
            yield f"over {name}", scenes.living_room(of_one_speaker(8), backdrops[name], rng.uniform(8, 21), rng)
        yield "quiet room", scenes.living_room(of_one_speaker(4), backdrops["talk"], rng.uniform(30, 120), rng)
    for _ in range(0 if is_strings else count // 6):
        words = [one.trimmed() for one in of_one_speaker(rng.integers(2, 6))]
        yield "sentences", noisy(joined(words, rng.uniform(0.03, 0.5, len(words))).padded(0.4, 0.4), 12, 45)
    for _ in range(count // 40):
        run = joined(of_one_speaker(8), rng.uniform(0.3, 1.5, 8))
        yield "gain control", scenes.with_gain_control(noisy(run, 20, 35))
        for scene in sample(own, 3):
            before = talk[rng.integers(len(talk))][-2 * RATE :]
            before = before * np.abs(scene.samples).max() / np.abs(before).max()
            yield "after talk", noisy(joined([Scene(before), scene], [rng.uniform(0.5, 2.5), 0.5]), 20, 45)

    for scene in sample(own, 0 if is_strings else count // 4):
        yield "within talk", noisy(scenes.within_talk(scene, talk[rng.integers(len(talk))], rng), 20, 50)
    if trial.corpus == "synthetic":  # sentences in the voices of the words, with and without one of them
        for voice in range(110, 160):
            hesitation = synth.speak([rng.choice(HESITATIONS)], voice, "en", 1)[0]
            yield "hesitation", noisy(Scene(hesitation).padded(0.2, 0.2), 20, 50)
            words = [*rng.choice(FILLERS, rng.integers(3, 9)), *rng.choice(sorted(known), rng.integers(2))]
            yield (
                "within talk",
                Scene(synth.speak([" ".join(rng.permutation(words)).replace("_", " ")], voice, "en", 1)[0]),
            )
    for scene in sample([one for one in trial.foreign if not known & set(one.words)], count // 2):
        yield "foreign", noisy(Scene(scene.samples), 10, 60)
    for name, found, widest in ("talk", talk, 1.2), ("sounds", 2 * sounds, 1.6):
        for index in rng.permutation(len(found))[: round(len(found) * min(count / 200, 1))]:
            # Each trial hears them at other speeds, or the verifier would learn these few recordings by heart.
            scene = scenes.higher(Scene(found[index]), widest ** rng.uniform(-1, 1))
            scene = Scene(through_channel(scene.samples, RATE)) if rng.random() < 0.25 else scene
            yield name, noisy(scene, 8, 30) if rng.random() < 0.2 else scene
    yield "music", Scene(np.roll(backdrops["music"], rng.integers(len(backdrops["music"])))[: count * RATE // 4] / 20)
    for kind in np.resize(scenes.NOT_SPEECH, count // 3):
        yield "generated", scenes.not_speech(kind, noises[rng.integers(len(noises))], rng)
