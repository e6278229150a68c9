"""edlasr beside its peers, on one core unless a line says otherwise. Only ratios within one run mean much."""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import argparse
import logging
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import peers
import soundfile
from kaldi import Kaldi
from stopwatch import CORES, HEADER, edlasr, memory_row, row, seconds

from edlasr import NoiseModel, Recognizer, denoise, mfcc
from edlasr.arrays import Array
from edlasr.corpus import synth
from edlasr.corpus.datadir import read_datadir, write_datadir
from edlasr.corpus.noise import add_noise, generate
from edlasr.corpus.samples import Sound, resample
from edlasr.corpus.utterance import Utterance
from edlasr.enhance.settings import METHODS, MPE_METHODS

STATES, MIXTURES = 12, 4
PAPER = ("--preset", "paper", "--states", STATES, "--mixtures", MIXTURES)
ONE = ("--jobs", 1)
VOCABULARIES = (10, 208, 2000)


@dataclass(frozen=True)
class Bench:
    """`data` holds train, dev and test. Models are trained when they are first needed."""

    data: Path
    work: Path
    prefix: Path | None

    def utterances(self, split: str) -> list[Utterance]:
        return read_datadir(self.data / split, True)

    @cached_property
    def sounds(self) -> list[Sound]:
        return [one.read() for one in self.utterances("test")]

    @cached_property
    def kaldi(self) -> Kaldi | None:
        words = sorted({one.words[0] for one in self.utterances("train")})
        return Kaldi(self.prefix, self.work / "kaldi", words, self.sounds[0][1]) if self.prefix else None

    def kaldi_job(self, name: str, *arguments: object) -> partial | None:
        if self.kaldi and name == "decode" and not (self.kaldi.work / "HCLG.fst").exists():
            self.kaldi.train(self.data / "train", STATES, MIXTURES)
        return self.kaldi and partial(getattr(self.kaldi, name), *arguments)

    def model(self, preset: str) -> Path:
        if not (self.work / preset).exists():
            edlasr(
                "train", self.data / "train", "-o", self.work / preset, *PAPER * (preset == "paper"), cores=len(CORES)
            )()
        return self.work / preset

    def times_ten(self, split: str) -> Path:
        copies = [
            replace(one, id=f"{n}{one.id}", speaker=f"{n}{one.speaker}")
            for n in range(10)
            for one in self.utterances(split)
        ]
        write_datadir(self.work / f"{split}10", copies, {})
        return self.work / f"{split}10"

    def talk(self, length: int, rate: int = 8000) -> Array:
        """`length` seconds of test clips, end to end, in street noise at 10 dB."""
        speech = np.resize(
            np.concatenate([resample(*one, rate) / np.abs(one[0]).max() for one in self.sounds[:100]]), length * rate
        )
        return 0.3 * add_noise(speech, rate, resample(*generate("street", 0, []), rate), 10, np.random.default_rng(0))

    def hour(self, rate: int, channels: int) -> Path:
        minute = self.talk(60, rate)[:, None].repeat(channels, axis=1)
        with soundfile.SoundFile(self.work / "hour.wav", "w", rate, channels) as file:
            for _ in range(60):
                file.write(minute)
        return self.work / "hour.wav"


def start(bench: Bench) -> None:
    one = edlasr("recognize", bench.model("best"), bench.utterances("test")[0].source, *ONE)
    row("--help", edlasr("--help"))
    row("recognise one file", one)
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(bench.work / "compiled")):
        row("the same, on first use", one, repeats=1)


def features(bench: Bench) -> None:
    def each(function: Callable[[Array, int], Array]) -> partial:
        return partial(lambda: [function(*sound) for sound in bench.sounds])

    row("features", each(mfcc), "kaldi-native-fbank", each(peers.native_fbank_mfcc))
    row("features", each(mfcc), "python_speech_features", each(peers.psf_mfcc))
    export = edlasr("features", bench.data / "test", "-o", bench.work, *ONE)
    row("features", export, "Kaldi", bench.kaldi_job("features", bench.data / "test"))


def training(bench: Bench) -> None:
    train, kaldi = bench.data / "train", bench.kaldi_job("train", bench.data / "train", STATES, MIXTURES)
    theirs = kaldi and seconds(kaldi)
    row("train paper", edlasr("train", train, "-o", bench.work / "paper", *PAPER, *ONE), "Kaldi", theirs)
    row("train best", edlasr("train", train, "-o", bench.work / "best", *ONE), "Kaldi", theirs)
    for preset in "paper", "best":
        row(f"adapt {preset}", edlasr("adapt", bench.model(preset), bench.data / "dev", "-o", bench.work / "env", *ONE))

    words = sorted({one.words[0] for one in bench.utterances("train")})[:4]
    few = [one for one in bench.utterances("train") if one.words[0] in words]
    sounds, labels, stock = [one.read() for one in few], [one.words[0] for one in few], []
    ours = Recognizer("paper", states=STATES, mixtures=MIXTURES)
    row(
        "train paper, 4 words",
        partial(ours.fit, sounds, labels),
        "hmmlearn",
        lambda: stock.append(peers.stock_hmmlearn(sounds, labels)),
    )
    row("decode with those", partial(ours.predict, sounds[:50]), "hmmlearn", lambda: list(map(stock[0], sounds[:50])))


def decoding(bench: Bench) -> None:
    test, kaldi = bench.data / "test", bench.kaldi_job("decode", bench.data / "test")
    theirs, hyp = kaldi and seconds(kaldi), bench.work / "hyp"
    for job, preset, *options in [
        ("uncompensated", "paper"),
        ("feature VTS", "paper", "--compensation", "feature"),
        ("model VTS", "best", "--no-speaker-adapt"),
        ("model VTS, by speaker", "best"),
    ]:
        row(f"decode, {job}", edlasr("decode", bench.model(preset), test, "-o", hyp, *options, *ONE), "Kaldi", theirs)
    row("score", edlasr("score", test / "text", hyp), "compute-wer", bench.kaldi_job("score", test, hyp))

    best, clips = Recognizer.load(bench.model("best")), bench.sounds[:: len(bench.sounds) // 100 + 1]
    row("recognise one clip", partial(best.recognize, clips[0]))
    sphinx = peers.pocketsphinx([word.replace("_", " ") for word in best.classes_])
    row(f"decode {len(clips)} clips", partial(best.predict, clips), "PocketSphinx", lambda: list(map(sphinx, clips)))
    pieces = bench.talk(60).reshape(-1, 160)
    row("stream a minute, by 20 ms", lambda: list(map(best.stream(8000).feed, pieces)))


def denoisers(bench: Bench) -> None:
    minute, noise, speech = bench.talk(60), resample(*generate("street", 1, []), 8000), [bench.talk(20)]
    row("fit the noise GMMs", partial(NoiseModel.fit, noise, 8000))
    model = NoiseModel.fit(noise * np.float32(0.3), 8000)
    for name, audio in ("20 clips of 3 s", minute.reshape(20, -1)), ("a minute", minute[None]):

        def each(function: Callable[[Array, int], Array], audio: Array = audio) -> partial:
            return partial(lambda: [function(one, 8000) for one in audio])

        theirs, peer = min((seconds(each(getattr(peers, peer))), peer) for peer in ("logmmse", "noisereduce"))
        for method, preset in [
            *product(MPE_METHODS, ("best", "paper")),
            *product(METHODS[4:] * (len(audio) == 1), ["paper"]),
        ]:
            known = {"noise": model} if method.endswith("gmm") else {"speech": speech} if method == "bnmf" else {}
            row(
                f"{method}, {preset}, {name}",
                each(partial(denoise, method=method, preset=preset, **known)),
                peer,
                theirs,
            )
    soundfile.write(bench.work / "minute.wav", minute, 8000)
    row("denoise a minute", edlasr("denoise", bench.work / "minute.wav", "-o", bench.work / "out.wav", *ONE))


def vocabularies(bench: Bench) -> None:
    """Made-up words in five synthetic voices. Discriminative training is left out, as it changes no size."""
    syllables = ["".join(parts) for parts in product("bdfgklmnprstv", ["a", "ee", "o", "oo"])]
    words = np.random.default_rng(0).permutation(["".join(pair) for pair in product(syllables, repeat=2)]).tolist()
    voices = [synth.speak(words[: max(VOCABULARIES)], voice, "en", 0) for voice in range(5)]
    for count in VOCABULARIES:
        clips, recognizer = (
            [clip for voice in voices for clip in voice[:count]],
            Recognizer(epochs=0, sample_rate=synth.RATE),
        )
        row(f"train best, {count} words", partial(recognizer.fit, clips, words[:count] * len(voices)))
        second = [np.pad(clip, (0, synth.RATE))[: synth.RATE] for clip in synth.speak(words[:10], 9, "en", 0)]
        row(f"decode 10 s, {count} words", partial(recognizer.predict, second))


def scale(bench: Bench) -> None:
    test, large, out = bench.data / "test", bench.times_ten("test"), bench.work / "out"
    decode = partial(edlasr, "decode", bench.model("paper"), "-o", out, *ONE)
    row("decode 10 times the data", decode(large), "Kaldi", bench.kaldi_job("decode", large))
    memory_row("decode", decode(test))
    memory_row("decode 10 times the data", decode(large))
    by_jobs = [
        edlasr("decode", bench.model("best"), large, "-o", out, "--no-speaker-adapt", "--jobs", n, cores=n)
        for n in (2, 1)
    ]
    row("the same by model VTS, 2 jobs", by_jobs[0], "1 job", by_jobs[1])
    train = partial(edlasr, "train", "-o", out, *PAPER, *ONE)
    row(
        "train paper on 10 times the data",
        train(bench.times_ten("train")),
        "the data once",
        train(bench.data / "train"),
    )
    memory_row("train paper on 10 times the data", train(bench.times_ten("train")))
    memory_row("recognise an hour", edlasr("recognize", bench.model("best"), bench.hour(16000, 1), *ONE))
    memory_row("denoise an hour of 48 kHz stereo", edlasr("denoise", bench.hour(48000, 2), "-o", f"{out}.wav", *ONE))


def recipe(bench: Bench) -> None:
    command = partial(edlasr, "recipe", "isolated_words", "--exp", bench.work / "exp", "--nj", 2, cores=2)
    row("the default recipe, 2 cores", command("--stage", 0))
    row("its scoring and report", command("--stage", 6))


def main() -> None:
    groups = {
        one.__name__: one for one in (training, start, features, decoding, denoisers, vocabularies, scale, recipe)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds the data directories train, dev and test")
    parser.add_argument("--kaldi", type=Path, metavar="PREFIX", help="holds bin/gmm-est; without it Kaldi is left out")
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    args = parser.parse_args()
    os.sched_setaffinity(0, CORES[:1])
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    print(HEADER)
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(args.data, Path(work), args.kaldi)
        for name in args.only:
            groups[name](bench)


if __name__ == "__main__":
    main()
