"""Open listening with a trained model: errors beside `decode`, false words, calibration, and hard scenes."""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched, product
from pathlib import Path

import numpy as np
from build_conditions import SEEN
from conditions import Conditions, show
from scenes import (
    NOT_SPEECH,
    RATE,
    Scene,
    after_bang,
    clipped,
    higher,
    in_room,
    joined,
    levelled,
    living_room,
    not_speech,
    programme,
    recordings,
    with_gain_control,
    with_rough_edges,
)

from edlasr import Recognizer
from edlasr.arrays import Array
from edlasr.audio.samples import active_power
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.tables import to_token
from edlasr.corpus.utterance import Utterance
from edlasr.evaluation.wer import score
from edlasr.listening.results import Word
from edlasr.workers import Workers, subsample

SCENE_CLIPS, ROOM_CLIPS, SENTENCES = 300, 400, 200
GENERATED = 25  # of each kind
WORDS_JOINED, PAUSES, LONG_SNR = 40, (0.3, 1.0), 20

Rows = Iterator[tuple[str, object]]  # what was measured, and the figure


@dataclass(frozen=True)
class Bench:
    recognizer: Recognizer
    data: Conditions
    split: str
    others: dict[str, list[Array]]  # talk and sounds
    backdrops: dict[str, Array]  # talk and music
    noises: list[Array]

    def noise(self, rng: np.random.Generator) -> Array:
        return self.noises[rng.integers(len(self.noises))]

    def utterances(self, condition: str = "") -> list[Utterance]:
        return read_datadir(self.data.folder / f"{self.split}{condition}", True)

    def scenes(self, condition: str = "", count: int | None = None) -> list[Scene]:
        utterances = self.utterances(condition)
        return [Scene.of(utterances[index]) for index in np.random.default_rng(0).permutation(len(utterances))[:count]]

    def listen(self, scenes: Sequence[Scene]) -> list[list[Word]]:
        return [self.recognizer.recognize((scene.samples, RATE)) for scene in scenes]

    def decoded_wer(self, scenes: Sequence[Scene]) -> float:
        return 100 - 100 * self.recognizer.score([(one.samples, RATE) for one in scenes], [one.words for one in scenes])

    def false_words(self) -> dict[str, list[Word]]:
        heard = {name: self.listen(list(map(Scene, own))) for name, own in self.others.items()}
        return {name: [word for words in own for word in words] for name, own in heard.items()}

    def per_hour(self, name: str, words: Sequence[Word]) -> str:
        return f"{len(words) * 3600 * RATE / sum(map(len, self.others[name])):.0f} ({len(words)})"


def wer(scenes: Sequence[Scene], heard: Sequence[Sequence[Word]]) -> float:
    said = {str(number): " ".join(scene.words) for number, scene in enumerate(scenes)}
    return score(said, {key: " ".join(word.word for word in own) for key, own in zip(said, heard, strict=True)}).wer


def joined_figures(*figures: float) -> str:
    return "; ".join(f"{one:.1f}" for one in figures)


def calibration_error(right: Sequence[bool], confidences: Sequence[float]) -> float:
    """The expected one, over ten equal bins."""
    bins = np.minimum(np.multiply(confidences, 10), 9).astype(int)
    return float(np.abs(np.bincount(bins, np.subtract(confidences, right))).sum() / len(right))


def words_and_others(bench: Bench) -> Rows:
    false, figures = bench.false_words(), []
    for name, words in false.items():
        yield f"False words an hour in {name} (and their number)", bench.per_hour(name, words)
    for condition in ["", *(f"_{noise}_10" for noise in SEEN)]:
        scenes = bench.scenes(condition)
        heard = bench.listen(scenes)
        judged = [
            (word.word in one.words, word.confidence) for one, own in zip(scenes, heard, strict=True) for word in own
        ]
        judged += [(False, word.confidence) for own in false.values() for word in own]
        error = calibration_error(*zip(*judged, strict=True))
        figures.append([bench.decoded_wer(scenes), wer(scenes, heard), error])
    for name, (decoded, recognised, error) in ("clean", figures[0]), ("at 10 dB", np.mean(figures[1:], axis=0)):
        yield f"WER of decode; of recognize: {name}", joined_figures(decoded, recognised)
        yield f"Calibration error: {name}", f"{error:.3f}"


def sentences(bench: Bench) -> Rows:
    """A grammar of twelve patterns, with three to five places that each allow two words. The noise is at 30 dB."""
    rng, words = np.random.default_rng(0), bench.recognizer.model_.words
    patterns = [rng.choice(words, (3 + number % 3, 2), replace=False).tolist() for number in range(12)]
    grammar = "public <command> = {};".format(" | ".join(" ".join(f"({a} | {b})" for a, b in one) for one in patterns))
    allowed = {sentence for one in patterns for sentence in product(*one)}
    takes = defaultdict(list)
    for one in bench.utterances():
        takes[one.words[0]].append(one)

    def heard(said: tuple[str, ...]) -> list[str]:
        """One speaker says them, as far as the corpus allows."""
        speaker = takes[said[0]][rng.integers(len(takes[said[0]]))].speaker
        choices = [[one for one in takes[word] if one.speaker == speaker] or takes[word] for word in said]
        clips = [levelled(Scene.of(own[rng.integers(len(own))]).trimmed()) for own in choices]
        scene = joined(clips, rng.uniform(0.05, 0.6, len(clips))).padded(1, 1.5).in_noise(bench.noise(rng), 30, rng)
        return [to_token(one.text) for one in bench.recognizer.commands((scene.samples, RATE), grammar)]

    right, headless, changed = [], [], []
    for number in range(SENTENCES):
        said = tuple(str(rng.choice(place)) for place in patterns[number % len(patterns)])
        right.append(heard(said) == ["_".join(said)])
        place = rng.integers(len(said))
        for results, wrong in (
            (headless, said[1:]),
            (changed, (*said[:place], str(rng.choice(words)), *said[place + 1 :])),
        ):
            if wrong not in allowed:
                results.append(not heard(wrong))
    yield "Sentences of three to five words that are right, %", 100 * float(np.mean(right))
    refused = joined_figures(100 * np.mean(headless), 100 * np.mean(changed))
    yield "Refused, %: with no first word; with another known word in one place", refused


def living_rooms(bench: Bench) -> Rows:
    """Each speaker's words, 1.5 s apart. The score is 100 less the WER. English has several speakers in each room."""
    rng, by_speaker = np.random.default_rng(0), defaultdict(list)
    for one in subsample(bench.utterances(), ROOM_CLIPS):
        by_speaker[one.speaker].append(one)
    clips = [levelled(Scene.of(own[place])) for own in by_speaker.values() for place in rng.permutation(len(own))]
    for name, snrs in ("talk", (np.inf, 20, 10)), ("music", (20, 10)):
        scores = []
        for snr in snrs:
            rooms = [
                living_room(own, bench.backdrops[name], snr, rng) for own in batched(clips, WORDS_JOINED, strict=False)
            ]
            scores.append(100 - wer(rooms, bench.listen(rooms)))
        yield f"Living room: {'quiet; ' * (name == 'talk')}{name} at 20 dB; at 10 dB", joined_figures(*scores)


def costs(bench: Bench) -> Rows:
    talk = bench.backdrops["talk"][: 300 * RATE] / 20
    bench.listen([Scene(talk[: 10 * RATE])])
    began = time.process_time()
    bench.listen([Scene(talk)])
    yield "Listening to talk, % of a core", 100 * (time.process_time() - began) * RATE / len(talk)


def hard_scenes(bench: Bench) -> Rows:
    rng, clips = np.random.default_rng(0), bench.scenes(count=SCENE_CLIPS)
    noise = partial(bench.noise, rng)
    kinds = {
        "between pauses in faint noise": [one.padded(0.8, 0.3).in_noise(noise(), 30, rng) for one in clips],
        "with a bang 0.5 s before the word": [
            after_bang(one, 0.5, rng.uniform(0, 20), rng).in_noise(noise(), 40, rng) for one in clips
        ],
        "with a click at one edge and a cut at the other": [with_rough_edges(one, rng) for one in clips],
        "in a room, in faint noise": [in_room(one, rng).in_noise(noise(), 30, rng) for one in clips],
        "with peaks clipped by 10 dB": [clipped(one, 10) for one in clips],
        "in a voice 25% higher": [higher(one, 1.25) for one in clips],
        "with a gain that rises 30 dB/s in pauses": [
            with_gain_control(joined(list(map(levelled, own)), [1] * len(own)).in_noise(noise(), 25, rng))
            for own in batched(clips, WORDS_JOINED, strict=False)
        ],
    }
    for name, scenes in kinds.items():
        yield f"WER {name}", wer(scenes, bench.listen(scenes))
    generated = [not_speech(kind, noise(), rng) for kind in NOT_SPEECH for _ in range(GENERATED)]
    yield f"Words from {len(generated)} generated sounds", sum(map(len, bench.listen(generated)))


def long_recordings(bench: Bench) -> Rows:
    """Clips at their own levels are joined by pauses, over noise that lies LONG_SNR under the median word."""
    rng, clips = np.random.default_rng(0), bench.scenes(count=2 * SCENE_CLIPS)
    level = np.median([active_power(one.samples, RATE) for one in clips])
    scenes, cut, heard, delays = [], [], [], []
    for number, first in enumerate(range(0, len(clips), WORDS_JOINED)):
        chosen = clips[first : first + WORDS_JOINED]
        scene = joined(chosen, rng.uniform(*PAUSES, len(chosen)))
        noise = np.resize(bench.noises[number % len(bench.noises)], len(scene.samples))
        samples = np.float32(scene.samples + noise * np.sqrt(level / np.mean(noise**2) / 10 ** (LONG_SNR / 10)))
        scenes.append(scene)
        cut += [
            Scene(samples[round(start * RATE) : round(end * RATE)], [(word, 0, 0)]) for word, start, end in scene.said
        ]
        stream, words = bench.recognizer.stream(RATE), []
        for start in range(0, len(samples), RATE // 50):
            fresh = stream.feed(samples[start : start + RATE // 50])
            delays += [start / RATE + 0.02 - word.end for word in fresh]
            words += fresh
        heard.append(words + stream.finish())
    figures = joined_figures(wer(cut, bench.listen(cut)), wer(scenes, heard))
    yield f"WER of clips at their own levels, at {LONG_SNR} dB; joined into long recordings", figures
    yield "Delay after a word in s: median; 95th percentile", "{:.2f}; {:.2f}".format(*np.quantile(delays, [0.5, 0.95]))


def main() -> None:
    groups = {
        one.__name__: one for one in (words_and_others, sentences, living_rooms, hard_scenes, long_recordings, costs)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conditions", type=Path, nargs="+", help="folders that build_conditions.py wrote")
    parser.add_argument("--presets", nargs="+", default=["best", "pretrained"])
    parser.add_argument(
        "--noises", type=Path, default=Path("noises"), help="dev uses the first halves, test the second"
    )
    for name in "talk", "sounds", "music":
        parser.add_argument(f"--{name}", type=Path, default=Path(name), help="holds the folders dev and test")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    args = parser.parse_args()
    others = {name: recordings(getattr(args, name) / args.split) for name in ("talk", "sounds")}
    backdrops = {name: programme(getattr(args, name) / args.split) for name in ("talk", "music")}
    noises = [np.array_split(noise, 2)[args.split == "test"] for noise in recordings(args.noises)]
    columns = {}
    for folder, preset in product(args.conditions, args.presets):
        data = Conditions(folder, Workers())
        bench = Bench(Recognizer.load(data.model_file(preset)), data, args.split, others, backdrops, noises)
        columns[f"{folder.name}, {preset}"] = dict(row for name in args.only for row in groups[name](bench))
    names = next(iter(columns.values()))
    show(["", *columns], [[name, *(column[name] for column in columns.values())] for name in names])


if __name__ == "__main__":
    main()
