"""Open listening with a trained model, on a folder of conditions: calibration, rejection, and long recordings."""

import argparse
from itertools import groupby
from pathlib import Path

import numpy as np
from conditions import Conditions, show

from edlasr import Recognizer
from edlasr.arrays import Array
from edlasr.corpus.audio import read_audio
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.finding import audio_files
from edlasr.corpus.noise import active_power, add_noise, halves
from edlasr.corpus.samples import Sound
from edlasr.corpus.utterance import Utterance
from edlasr.evaluation.wer import score
from edlasr.jobs import Workers

EXCERPTS = 50  # of each noise
THRESHOLDS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
WORDS_JOINED, PAUSES, LONG_SNR = 40, (0.3, 1.0), 20


def answers(recognizer: Recognizer, utterances: list[Utterance]) -> tuple[Array, Array]:
    """For each clip, whether its surest word is right, and that word's confidence: -1 if there is no word."""
    found = [
        max(recognizer.recognize(one.read()), key=lambda word: word.confidence, default=None) for one in utterances
    ]
    right = [word is not None and word.word == one.words[0] for word, one in zip(found, utterances, strict=True)]
    return np.array(right), np.array([word.confidence if word else -1 for word in found])


def calibration_error(right: Array, confidences: Array) -> float:
    """Over ten equal bins."""
    bins = np.minimum(confidences * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / len(right))


def closed_set(recognizer: Recognizer, data: Conditions, split: str) -> None:
    rows = []
    for name in [split, *(f"{split}_{noise}_10" for noise, snr in data.noisy if snr == 10)]:
        right, confidences = answers(recognizer, read_datadir(data.folder / name, True))
        heard = confidences >= 0
        rows.append([name, f"{calibration_error(right[heard], confidences[heard]):.3f}", 100 * (~heard).mean()])
    show("Words", ["set", "calibration error", "turned away, %"], rows)


def noise_alone(recognizer: Recognizer, noises: dict[str, Sound]) -> None:
    rows = []
    for name, (samples, rate) in noises.items():
        starts = np.linspace(0, len(samples) - rate, EXCERPTS).astype(int)
        rows.append([name, 100 * np.mean([not recognizer.recognize((samples[i : i + rate], rate)) for i in starts])])
    show("Noise alone", ["noise", "seconds that give no word, %"], [*rows, ["all", np.mean([row[1] for row in rows])]])


def long_recordings(recognizer: Recognizer, utterances: list[Utterance], noises: dict[str, Sound]) -> None:
    """Each speaker's clips, levelled and shuffled, are joined by pauses. Alone, each is cut from the same audio."""
    rng, said, heard, alone, late = np.random.default_rng(0), {}, {}, [], []
    shuffled = [
        one for _, own in groupby(utterances, lambda one: one.speaker) for one in rng.permutation(np.array(list(own)))
    ]
    for number, first in enumerate(range(0, len(shuffled), WORDS_JOINED)):
        chosen = shuffled[first : first + WORDS_JOINED]
        sounds, rate = [one.read()[0] for one in chosen], chosen[0].read()[1]
        clips = [
            np.pad(one / np.sqrt(active_power(one, rate) + 1e-12), (0, int(rng.uniform(*PAUSES) * rate)))
            for one in sounds
        ]
        noise = np.concatenate(halves(list(noises.values())[number % len(noises)], rate))
        samples, starts = add_noise(np.concatenate(clips), rate, noise, LONG_SNR, rng), np.cumsum([0, *map(len, clips)])
        cut = [(samples[start : start + len(one)], rate) for start, one in zip(starts, sounds, strict=False)]
        alone += list(recognizer.predict(cut) != [one.words[0] for one in chosen])
        stream, words = recognizer.stream(rate), []
        for start in range(0, len(samples), rate // 50):
            fresh = stream.feed(samples[start : start + rate // 50])
            late += [start / rate + 0.02 - word.end for word in fresh]
            words += fresh
        said[str(number)] = " ".join(one.words[0] for one in chosen)
        heard[str(number)] = " ".join(word.word for word in words + stream.finish())
    result, delays = score(said, heard), [f"{delay:.2f}" for delay in np.quantile(late, [0.5, 0.95])]
    header = ["WER alone", "WER joined", "ins", "del", "median delay, s", "95th percentile"]
    show(
        f"Long recordings at {LONG_SNR} dB",
        header,
        [[100 * np.mean(alone), result.wer, result.insertions, result.deletions, *delays]],
    )


def unknown_words(data: Conditions, split: str) -> None:
    """A new model, trained without every fourth word."""
    train, test = (read_datadir(data.folder / name, True) for name in ("train", split))
    left_out = sorted({one.words[0] for one in train})[::4]
    kept = [one for one in train if one.words[0] not in left_out]
    recognizer = Recognizer(n_jobs=data.workers.count).fit([one.source for one in kept], [one.words[0] for one in kept])
    (right, confidences), unknown = answers(recognizer, test), np.isin([one.words[0] for one in test], left_out)
    rows = [
        [
            f"{least:g}",
            *(
                100 * x.mean()
                for x in (
                    (confidences < least)[unknown],
                    (confidences < least)[~unknown],
                    (~right & (confidences >= least))[~unknown],
                )
            ),
        ]
        for least in THRESHOLDS
    ]
    show("Unknown words", ["threshold", "unknown rejected, %", "known rejected, %", "known but wrong, %"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("conditions", type=Path)
    parser.add_argument(
        "noises", type=Path, help="a folder; dev uses the first half of each recording, test the second"
    )
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--unknown-words", action="store_true", help="also train without a quarter of the words")
    args = parser.parse_args()
    recognizer, data, noises = Recognizer.load(args.model), Conditions(args.conditions, Workers()), {}
    for path in audio_files(args.noises):
        sound = read_audio(path)
        noises[path.stem] = halves(sound, sound[1])[args.split == "test"], sound[1]
    closed_set(recognizer, data, args.split)
    noise_alone(recognizer, noises)
    long_recordings(recognizer, read_datadir(data.folder / args.split, True), noises)
    if args.unknown_words:
        unknown_words(data, args.split)


if __name__ == "__main__":
    main()
