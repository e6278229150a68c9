"""Open listening with a trained model: errors beside `decode`, false words, calibration, and hard scenes."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from build_conditions import SEEN
from conditions import Conditions, show
from scenes import NOT_SPEECH, RATE, Scene, after_bang, joined, not_speech, recordings

from edlasr import Recognizer
from edlasr.arrays import Array
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.noise import active_power
from edlasr.evaluation.wer import score
from edlasr.recognition.listening import Word
from edlasr.workers import Workers, subsample

SCENE_CLIPS = 400
GENERATED = 25  # of each kind
WORDS_JOINED, PAUSES, LONG_SNR = 40, (0.3, 1.0), 20

Rows = Iterator[tuple[str, object]]  # what was measured, and the figure


@dataclass(frozen=True)
class Bench:
    recognizer: Recognizer
    data: Conditions
    split: str
    others: dict[str, list[Array]]  # talk and sounds
    noises: list[Array]

    def scenes(self, condition: str = "", count: int | None = None) -> list[Scene]:
        utterances = read_datadir(self.data.folder / f"{self.split}{condition}", True)
        return [Scene.of(utterances[index]) for index in np.random.default_rng(0).permutation(len(utterances))[:count]]

    def listen(self, scenes: Sequence[Scene], grammar: str | None = None) -> list[list[Word]]:
        return [self.recognizer.recognize((scene.samples, RATE), grammar=grammar) for scene in scenes]

    def decoded_wer(self, scenes: Sequence[Scene]) -> float:
        return 100 - 100 * self.recognizer.score([(one.samples, RATE) for one in scenes], [one.words for one in scenes])

    def false_words(self, grammar: str | None = None) -> dict[str, list[Word]]:
        heard = {name: self.listen(list(map(Scene, own)), grammar) for name, own in self.others.items()}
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


def wake_word(bench: Bench) -> Rows:
    """The longest word wakes, and any other follows."""
    model, rng = bench.recognizer.model_, np.random.default_rng(0)
    wake = model.words[int(model.topology.expected_frames.argmax())]
    grammar = f"public <command> = {wake} ({' | '.join(word for word in model.words if word != wake)});"
    false = (bench.per_hour(*item) for item in bench.false_words(grammar).items())
    yield "With a wake word first: false words an hour in talk; in sounds", "; ".join(false)
    utterances = read_datadir(bench.data.folder / bench.split, True)
    wakes = defaultdict(list)
    for one in utterances:
        if one.words == (wake,):
            wakes[one.speaker].append(Scene.of(one))
    commands = subsample([one for one in utterances if one.words != (wake,) and one.speaker in wakes], SCENE_CLIPS // 2)
    pairs = [[rng.choice(wakes[one.speaker]), Scene.of(one)] for one in commands]
    for snr in 50, 10:
        sentences = [
            joined(pair, [0.1, 0.3]).in_noise(bench.noises[rng.integers(len(bench.noises))], snr, rng) for pair in pairs
        ]
        decoded = bench.recognizer.predict([(one.samples, RATE) for one in sentences], grammar=grammar)
        said = {str(number): " ".join(one.words) for number, one in enumerate(sentences)}
        decoded_wer = score(said, dict(zip(said, map(" ".join, decoded), strict=True))).wer
        figures = joined_figures(decoded_wer, wer(sentences, bench.listen(sentences, grammar)))
        yield f"A wake word and a command at {snr} dB: WER of decode; of recognize", figures


def hard_scenes(bench: Bench) -> Rows:
    rng, clips = np.random.default_rng(0), bench.scenes(count=SCENE_CLIPS)
    talk = bench.others["talk"]

    def noise() -> Array:
        return bench.noises[rng.integers(len(bench.noises))]

    kinds = {
        "between pauses in faint noise": [one.padded(0.8, 0.3).in_noise(noise(), 30, rng) for one in clips],
        "with a bang 0.5 s before the word": [
            after_bang(one, 0.5, rng.uniform(0, 20), rng).in_noise(noise(), 40, rng) for one in clips
        ],
        "over one other talker at 10 dB": [
            one.padded(1, 1).in_noise(talk[rng.integers(len(talk))], 10, rng) for one in clips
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
    groups = {one.__name__: one for one in (words_and_others, wake_word, hard_scenes, long_recordings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conditions", type=Path, nargs="+", help="folders that build_conditions.py wrote")
    parser.add_argument("--presets", nargs="+", default=["best", "hybrid"])
    parser.add_argument(
        "--noises", type=Path, default=Path("noises"), help="dev uses the first halves, test the second"
    )
    for name in "talk", "sounds":
        parser.add_argument(f"--{name}", type=Path, default=Path(name), help="holds the folders dev and test")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    args = parser.parse_args()
    others = {name: recordings(getattr(args, name) / args.split) for name in ("talk", "sounds")}
    noises = [np.array_split(noise, 2)[args.split == "test"] for noise in recordings(args.noises)]
    columns = {}
    for folder, preset in product(args.conditions, args.presets):
        data = Conditions(folder, Workers())
        bench = Bench(Recognizer.load(data.model_file(preset)), data, args.split, others, noises)
        columns[f"{folder.name}, {preset}"] = dict(row for name in args.only for row in groups[name](bench))
    names = next(iter(columns.values()))
    show(["", *columns], [[name, *(column[name] for column in columns.values())] for name in names])


if __name__ == "__main__":
    main()
