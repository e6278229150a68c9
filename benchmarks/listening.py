"""Open listening with a trained model: errors beside `decode`, false words, calibration, and hard scenes."""

import argparse
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from conditions import Conditions, show
from scenes import NOT_SPEECH, RATE, Scene, after_bang, joined, not_speech, recordings

from edlasr import Recognizer
from edlasr.arrays import Array
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.noise import active_power
from edlasr.evaluation.wer import score
from edlasr.jobs import Workers, subsample
from edlasr.recognition.listening import Word

SCENE_CLIPS = 400
GENERATED = 25  # of each kind
WORDS_JOINED, PAUSES, LONG_SNR = 40, (0.3, 1.0), 20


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


def calibration_error(right: Sequence[bool], confidences: Sequence[float]) -> float:
    """The expected one, over ten equal bins."""
    bins = np.minimum(np.multiply(confidences, 10), 9).astype(int)
    return float(np.abs(np.bincount(bins, np.subtract(confidences, right))).sum() / len(right))


def words_and_others(bench: Bench) -> None:
    false, rows = bench.false_words(), []
    show("False words an hour (and in all)", list(false), [[bench.per_hour(*item) for item in false.items()]])
    for condition in ["", *(f"_{noise}_10" for noise, snr in bench.data.noisy if snr == 10)]:
        scenes = bench.scenes(condition)
        heard = bench.listen(scenes)
        judged = [
            (word.word in one.words, word.confidence) for one, own in zip(scenes, heard, strict=True) for word in own
        ]
        judged += [(False, word.confidence) for own in false.values() for word in own]
        error = calibration_error(*zip(*judged, strict=True))
        rows.append([condition[1:] or "clean", bench.decoded_wer(scenes), wer(scenes, heard), f"{error:.3f}"])
    show("Words", ["set", "decode, WER", "recognize, WER", "calibration error, with talk and sounds"], rows)


def wake_word(bench: Bench) -> None:
    """The longest word wakes, and any other follows."""
    model, rng = bench.recognizer.model_, np.random.default_rng(0)
    wake = model.words[int(model.topology.expected_frames.argmax())]
    grammar = f"public <command> = {wake} ({' | '.join(word for word in model.words if word != wake)});"
    rows = [[wake, *(bench.per_hour(*item) for item in bench.false_words(grammar).items())]]
    utterances = read_datadir(bench.data.folder / bench.split, True)
    wakes = {one.speaker: one for one in utterances if one.words == (wake,)}
    commands = [one for one in utterances if one.words != (wake,) and one.speaker in wakes]
    pairs = [[Scene.of(wakes[one.speaker]), Scene.of(one)] for one in subsample(commands, SCENE_CLIPS // 2)]
    for snr in 50, 10:
        sentences = [
            joined(pair, [0.1, 0.3]).in_noise(bench.noises[rng.integers(len(bench.noises))], snr, rng) for pair in pairs
        ]
        decoded = bench.recognizer.predict([(one.samples, RATE) for one in sentences], grammar=grammar)
        said = {str(number): " ".join(one.words) for number, one in enumerate(sentences)}
        rows[0] += [
            score(said, dict(zip(said, map(" ".join, decoded), strict=True))).wer,
            wer(sentences, bench.listen(sentences, grammar)),
        ]
    header = ["wake word", *bench.others, "decode, quiet", "recognize", "decode, 10 dB", "recognize"]
    show("With a wake word first: false words an hour, and WER", header, rows)


def hard_scenes(bench: Bench) -> None:
    rng, clips = np.random.default_rng(0), bench.scenes(count=SCENE_CLIPS)
    talk = bench.others["talk"]

    def noise() -> Array:
        return bench.noises[rng.integers(len(bench.noises))]

    kinds = {
        "alone": [one.padded(0.8, 0.3).in_noise(noise(), 30, rng) for one in clips],
        "after a bang": [after_bang(one, 0.5, rng.uniform(0, 20), rng).in_noise(noise(), 40, rng) for one in clips],
        "one other talker at 10 dB": [
            one.padded(1, 1).in_noise(talk[rng.integers(len(talk))], 10, rng) for one in clips
        ],
    }
    show("Scenes", list(kinds), [[wer(scenes, bench.listen(scenes)) for scenes in kinds.values()]])
    counts = [
        sum(map(len, bench.listen([not_speech(kind, noise(), rng) for _ in range(GENERATED)]))) for kind in NOT_SPEECH
    ]
    show(f"Words from {GENERATED} generated scenes of each kind", NOT_SPEECH, [counts])


def long_recordings(bench: Bench) -> None:
    """Clips at their own levels are joined by pauses, over noise that lies LONG_SNR under the median word."""
    rng, clips = np.random.default_rng(0), bench.scenes(count=2 * SCENE_CLIPS)
    level = np.median([active_power(one.samples, RATE) for one in clips])
    scenes, cut, heard, delays, busy = [], [], [], [], 0.0
    for number, first in enumerate(range(0, len(clips), WORDS_JOINED)):
        chosen = clips[first : first + WORDS_JOINED]
        scene = joined(chosen, rng.uniform(*PAUSES, len(chosen)))
        noise = np.resize(bench.noises[number % len(bench.noises)], len(scene.samples))
        samples = np.float32(scene.samples + noise * np.sqrt(level / np.mean(noise**2) / 10 ** (LONG_SNR / 10)))
        scenes.append(scene)
        cut += [
            Scene(samples[round(start * RATE) : round(end * RATE)], [(word, 0, 0)]) for word, start, end in scene.said
        ]
        stream, words, began = bench.recognizer.stream(RATE), [], time.process_time()
        for start in range(0, len(samples), RATE // 50):
            fresh = stream.feed(samples[start : start + RATE // 50])
            delays += [start / RATE + 0.02 - word.end for word in fresh]
            words += fresh
        heard.append(words + stream.finish())
        busy += time.process_time() - began
    load = 100 * busy * RATE / sum(len(one.samples) for one in scenes)
    row = [bench.decoded_wer(cut), wer(cut, bench.listen(cut)), wer(scenes, heard)]
    row += [f"{value:.2f}" for value in (*np.quantile(delays, [0.5, 0.95]), load)]
    header = ["clips, decode", "clips, recognize", "joined", "median delay, s", "95th percentile", "% of a core"]
    show("Long recordings, unlevelled", header, [row])


def unknown_words(bench: Bench) -> None:
    """A new model, trained on clean speech without every fourth word."""
    train, test = read_datadir(bench.data.folder / "train", True), bench.scenes()
    left_out = sorted({one.words for one in train})[::4]
    kept = [one for one in train if one.words not in left_out]
    recognizer = Recognizer(n_jobs=bench.data.workers.count).fit(
        [one.source for one in kept], [one.words for one in kept]
    )
    unknown, known = ([one for one in test if (tuple(one.words) in left_out) == out] for out in (True, False))
    own = Bench(recognizer, bench.data, bench.split, {}, [])
    row = [
        100 * np.mean([not words for words in own.listen(unknown)]),
        own.decoded_wer(known),
        wer(known, own.listen(known)),
    ]
    show("Unknown words", ["unknown rejected, %", "known, decode", "known, recognize"], [row])


def main() -> None:
    tables = {one.__name__: one for one in (words_and_others, wake_word, hard_scenes, long_recordings, unknown_words)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("conditions", type=Path)
    parser.add_argument(
        "--noises", type=Path, required=True, help="dev uses the first half of each, and test the second"
    )
    for name in "talk", "sounds":
        parser.add_argument(f"--{name}", type=Path, required=True, help="holds the folders dev and test")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--only", nargs="+", choices=tables, default=tables)
    parser.add_argument("--jobs", type=int, default=Workers().count)
    args = parser.parse_args()
    others = {name: recordings(getattr(args, name) / args.split) for name in ("talk", "sounds")}
    noises = [np.array_split(noise, 2)[args.split == "test"] for noise in recordings(args.noises)]
    bench = Bench(
        Recognizer.load(args.model), Conditions(args.conditions, Workers(args.jobs)), args.split, others, noises
    )
    for name in args.only:
        tables[name](bench)


if __name__ == "__main__":
    main()
