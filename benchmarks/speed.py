"""edlasr beside its peers, on one core unless a line says otherwise. Only ratios within one run mean much.

The data is a folder of lone words that build_conditions.py wrote.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import argparse
import compileall
import logging
import math
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.resources import files
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import peers
import soundfile
from kaldi import Kaldi
from stopwatch import CORES, HEADER, Command, edlasr, long_row, row

from edlasr import NoiseModel, Recognizer, denoise, mfcc
from edlasr.arrays import Array
from edlasr.audio.samples import Sound, resample
from edlasr.corpus import synth
from edlasr.corpus.datadir import read_datadir, write_datadir
from edlasr.corpus.noise import add_noise, generate
from edlasr.corpus.utterance import Utterance
from edlasr.enhance.settings import MPE_METHODS
from edlasr.workers import ONE_WORKER

STATES, MIXTURES = 12, 4
PAPER = ("--preset", "paper", "--states", STATES, "--mixtures", MIXTURES)
ONE = ("--jobs", 1)
TUNED_STATES, NOISY_SET = 20, "test_street_10"
VOCABULARIES, VOICES, LARGE_HOURS = (208, 2000), 5, 30


@dataclass(frozen=True)
class Bench:
    """Models are trained when they are first needed."""

    data: Path
    work: Path
    prefix: Path

    def utterances(self, split: str) -> list[Utterance]:
        return read_datadir(self.data / split, True)

    @cached_property
    def sounds(self) -> list[Sound]:
        return [one.read() for one in self.utterances("test")]

    @cached_property
    def plain_kaldi(self) -> Kaldi:
        return Kaldi(self.prefix, self.work / "plain", self.data / "train", STATES, MIXTURES)

    def tuned_kaldi(self, by_speaker: bool) -> Kaldi:
        work = self.work / f"tuned_{by_speaker}"
        return Kaldi(self.prefix, work, self.data / "train_multi", TUNED_STATES, MIXTURES, True, by_speaker)

    def training(self, preset: str, jobs: int = 1) -> Command:
        """`paper` is the plain system, on clean speech. The others train on the multi-condition set."""
        options = ["train", *PAPER] if preset == "paper" else ["train_multi", "--preset", preset]
        return edlasr(
            "train", self.data / options[0], *options[1:], "-o", self.work / preset, "--jobs", jobs, cores=jobs
        )

    def model(self, preset: str) -> Path:
        if not (self.work / preset).exists():
            self.training(preset, len(CORES))()
        return self.work / preset

    def decoding(self, preset: str, data: Path, *options: str, jobs: int = 1) -> Command:
        return edlasr("decode", self.model(preset), data, "-o", self.work / "hyp", *options, "--jobs", jobs, cores=jobs)

    def repeated(self, split: str, times: int) -> Path:
        takes, folder = self.utterances(split), self.work / f"{split}_times_{times}"
        copies = [
            replace(one, id=f"{n:03d}{one.id}", speaker=f"{n:03d}{one.speaker}") for n in range(times) for one in takes
        ]
        write_datadir(folder, copies, {})
        return folder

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


def plain(bench: Bench) -> None:
    kaldi, count = bench.plain_kaldi, len(bench.utterances("test"))
    row("train paper", bench.training("paper"), "plain Kaldi", kaldi.train)
    for times in 1, 10:
        test, clips = bench.repeated("test", times), f"{times * count:,} clips"
        row(f"decode {clips}, paper", bench.decoding("paper", test), "plain Kaldi", partial(kaldi.decode, test))
        export = edlasr("features", test, "-o", bench.work, *ONE)
        row(f"features of {clips}", export, "plain Kaldi", partial(kaldi.features, test))


def tuned(bench: Bench) -> None:
    test, alone, adapting = bench.data / NOISY_SET, bench.tuned_kaldi(False), bench.tuned_kaldi(True)
    clips, ours = f"{len(bench.utterances(NOISY_SET)):,} clips", bench.training("best")
    row("train best", ours, "tuned Kaldi", alone.train)
    row("train best", ours, "tuned Kaldi with SAT", adapting.train)
    decoding = partial(bench.decoding, "best", test)
    row(f"decode {clips}, best, alone", decoding("--no-speaker-adapt"), "tuned Kaldi", partial(alone.decode, test))
    row(f"decode {clips}, best, by speaker", decoding(), "tuned Kaldi with SAT", partial(adapting.decode, test))


def commands(bench: Bench) -> None:
    one = edlasr("recognize", bench.model("best"), bench.utterances("test")[0].source, *ONE)
    row("recognize one file", one)
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(bench.work / "compiled")):
        row("the same, on first use", one, repeats=1)
    row(
        "adapt best to a room",
        edlasr("adapt", bench.model("best"), bench.data / "dev_hall", "-o", bench.work / "env", *ONE),
    )
    row("align the test set", edlasr("align", bench.model("best"), bench.data / "test", "-o", bench.work / "ctm", *ONE))
    row("enroll the dev set", edlasr("enroll", bench.model("best"), bench.data / "dev", "-o", bench.work / "new", *ONE))


def python(bench: Bench) -> None:
    def each(function: Callable[[Array, int], Array]) -> partial:
        return partial(lambda: [function(*sound) for sound in bench.sounds])

    row(f"features of {len(bench.sounds):,} clips", each(mfcc), "kaldi-native-fbank", each(peers.native_fbank_mfcc))
    words = sorted({one.words[0] for one in bench.utterances("train")})[:4]
    few = [one for one in bench.utterances("train") if one.words[0] in words]
    sounds, labels = [one.read() for one in few], [one.words[0] for one in few]
    ours = partial(Recognizer("paper", states=STATES, mixtures=MIXTURES).fit, sounds, labels)
    row("train paper, 4 words", ours, "stock hmmlearn", partial(peers.stock_hmmlearn, sounds, labels))

    best, clips = Recognizer.load(bench.model("best")), [one.read() for one in bench.utterances(NOISY_SET)[:100]]
    sphinx = peers.pocketsphinx([word.replace("_", " ") for word in best.classes_])
    row("decode 100 clips, best", partial(best.predict, clips), "PocketSphinx", lambda: list(map(sphinx, clips)))
    row("recognize those, best", lambda: list(map(best.recognize, clips)))
    pieces = bench.talk(60).reshape(-1, 160)
    row("stream a minute, by 20 ms", lambda: list(map(best.stream(8000).feed, pieces)))


def hybrid(bench: Bench) -> None:
    long_row("train hybrid, 2 cores", bench.training("hybrid", 2))
    row("recognize one file", edlasr("recognize", bench.model("hybrid"), bench.utterances("test")[0].source, *ONE))
    model, clips = Recognizer.load(bench.model("hybrid")), [one.read() for one in bench.utterances(NOISY_SET)[:100]]
    row("decode 100 clips", partial(model.predict, clips))
    row("recognize those", lambda: list(map(model.recognize, clips)))


def denoisers(bench: Bench) -> None:
    minute, noise = bench.talk(60), resample(*generate("street", 1, []), 8000)
    theirs, model = partial(peers.noisereduce, minute, 8000), NoiseModel.fit(noise * np.float32(0.3), 8000)
    for method, preset in product(MPE_METHODS, ("best", "paper")):
        ours = partial(denoise, minute, 8000, method, preset, model if method.endswith("gmm") else None)
        row(f"denoise a minute, {method}, {preset}", ours, "noisereduce", theirs)
    row("fit the noise GMMs", partial(NoiseModel.fit, noise, 8000))


def cores(bench: Bench) -> None:
    decoding = partial(bench.decoding, "best", bench.repeated(NOISY_SET, 20), "--no-speaker-adapt")
    clips = 20 * len(bench.utterances(NOISY_SET))
    row(f"decode {clips:,} clips, best, 2 jobs", decoding(jobs=2), "1 job", decoding())
    row("train best, 2 jobs", bench.training("best", 2), "1 job", bench.training("best"))


def recipe(bench: Bench) -> None:
    row(
        "the default recipe, 2 cores",
        edlasr("recipe", "isolated_words", "--exp", bench.work / "exp", "--nj", 2, cores=2),
    )


def hours(bench: Bench) -> None:
    """The corpus over and over, and single long files."""
    own_hours = sum(len(samples) / rate for samples, rate in (one.read() for one in bench.utterances("train"))) / 3600
    large = bench.repeated("train", math.ceil(LARGE_HOURS / own_hours))
    long_row(f"train best on {LARGE_HOURS} hours", edlasr("train", large, "-o", bench.work / "large", *ONE))
    long_row("recognize an hour", edlasr("recognize", bench.work / "large", bench.hour(16000, 1), *ONE))
    long_row(
        "denoise an hour of 48 kHz stereo", edlasr("denoise", bench.hour(48000, 2), "-o", bench.work / "a.wav", *ONE)
    )


def vocabularies(bench: Bench) -> None:
    """Made-up words, each in a few synthetic voices."""
    syllables = ["".join(parts) for parts in product("bdfgklmnprstv", ["a", "ee", "o", "oo"])]
    words = np.random.default_rng(0).permutation(["".join(pair) for pair in product(syllables, repeat=2)]).tolist()
    for count in VOCABULARIES:
        folder, model = bench.work / f"words_{count}", bench.work / f"words_{count}.model"
        takes = synth.synthesise(synth.word_lists(words[:count], VOICES), "en", 0, folder, folder, ONE_WORKER)
        write_datadir(folder / "train", takes, {})
        long_row(
            f"train best, {count:,} words, {VOICES} takes each", edlasr("train", folder / "train", "-o", model, *ONE)
        )
        clips = [np.pad(clip, (0, synth.RATE))[: synth.RATE] for clip in synth.speak(words[:100], 99, "en", 0)]
        row(
            f"decode 100 clips, {count:,} words", partial(Recognizer.load(model, sample_rate=synth.RATE).predict, clips)
        )


def main() -> None:
    everything = plain, tuned, commands, python, hybrid, denoisers, cores, recipe, hours, vocabularies
    groups = {one.__name__: one for one in everything}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("groups", nargs="+", choices=groups)
    parser.add_argument("--kaldi", type=Path, default=Path("kaldi"), metavar="PREFIX", help="holds bin/gmm-est")
    args = parser.parse_args()
    os.sched_setaffinity(0, CORES[:1])
    compileall.compile_dir(str(files("edlasr")), quiet=1)  # as pip does when it installs
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    print(HEADER)
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(args.data.absolute(), Path(work), args.kaldi)
        for name in args.groups:
            groups[name](bench)


if __name__ == "__main__":
    main()
