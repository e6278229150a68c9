"""A small synthetic corpus and the models trained on it, shared by all the tests."""

import os
from pathlib import Path
from types import SimpleNamespace

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already run side by side

import numpy as np
import pytest
import soundfile
from hypothesis import settings

from edlasr import Recognizer
from edlasr.arrays import as_float32, offsets
from edlasr.cli.main import main
from edlasr.corpus import synth
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.noise import add_noise, generate, halves, through_channel
from edlasr.corpus.tables import to_token
from edlasr.edl.saved import Saved
from edlasr.experiment.config import RECIPES, resolve
from edlasr.experiment.settings import Settings
from edlasr.gmm.models import WordModels
from edlasr.hmm.topology import Topology
from edlasr.training.examples import Example

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

WORDS = ["007", "bat", "cat", "no", "window", "zoom in"]
VOICES = 14


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def edlasr(capsys):
    """Runs the command in this process. Unless `fails` is the text of the expected error, it must succeed."""

    def run(*arguments, fails=None):
        status = main([str(one) for one in arguments])
        out, err = capsys.readouterr()
        assert status == (0 if fails is None else 1), err
        assert fails is None or fails in err
        return out

    return run


@pytest.fixture
def settings_of(tmp_path):
    return lambda config: resolve(Settings, "isolated_words", RECIPES / "isolated_words", tmp_path, str(config), {})[0]


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A folder for each word, of files named `{speaker}_1.wav`."""
    folder = tmp_path_factory.mktemp("corpus")
    for voice in range(VOICES):
        for word, samples in zip(WORDS, synth.speak(WORDS, voice, "en", 0), strict=True):
            (folder / word).mkdir(exist_ok=True)
            soundfile.write(folder / word / f"v{voice}_1.wav", samples, synth.RATE)
    return folder


@pytest.fixture(scope="session")
def data(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    assert main(["prepare", str(corpus), "-o", str(folder), "--pattern", "{speaker}_{take}", "--jobs", "1"]) == 0
    return folder


@pytest.fixture(scope="session")
def models(data, tmp_path_factory):
    """The path of a model of each preset."""
    paths = {preset: tmp_path_factory.mktemp("models") / preset for preset in ("paper", "best")}
    for preset, path in paths.items():
        epochs = ["--epochs", "20"] if preset == "best" else []
        assert main(["train", str(data / "train"), "-o", str(path), "--preset", preset, "--jobs", "1", *epochs]) == 0
    return paths


@pytest.fixture(scope="session")
def trained(models):
    return {preset: Saved.load(path).model for preset, path in models.items()}


@pytest.fixture(scope="session")
def unseen():
    """Clips of voices outside the corpus: `clean`, and `noisy` through a channel at 10 dB. The rate is 8000."""
    clean = [clip for voice in range(VOICES, VOICES + 16) for clip in synth.speak(WORDS, voice, "en", 0)]
    noise, rng = halves(generate("street", 0, []), synth.RATE)[1], np.random.default_rng(1)
    noisy = [add_noise(through_channel(clip, synth.RATE), synth.RATE, noise, 10, rng) for clip in clean]
    return SimpleNamespace(clean=clean, noisy=noisy, words=WORDS * 16, noise=noise)


@pytest.fixture(scope="session")
def strings(unseen):
    """Ten connected digit strings in each of 14 voices: what was `said`, `clean`, and `noisy` as for `unseen`."""
    script = synth.random_strings(["one", "two", "three", "six", "seven"], 14, 10, 5, 0)
    clean = [clip for voice, own in enumerate(script) for clip in synth.speak(list(map(" ".join, own)), voice, "en", 0)]
    rng = np.random.default_rng(1)
    noisy = [add_noise(through_channel(clip, synth.RATE), synth.RATE, unseen.noise, 10, rng) for clip in clean]
    return SimpleNamespace(clean=clean, noisy=noisy, said=[list(string) for own in script for string in own])


@pytest.fixture(scope="session")
def string_models(strings, tmp_path_factory):
    """A recogniser of each preset, trained on the first ten voices; and the `path` of the plain one."""
    recognizers = {
        preset: Recognizer(preset, epochs=epochs, sample_rate=8000).fit(strings.clean[:100], strings.said[:100])
        for preset, epochs in [("paper", None), ("best", 5)]
    }
    recognizers["paper"].save(path := tmp_path_factory.mktemp("strings") / "paper")
    return recognizers | {"path": path}


@pytest.fixture(scope="session")
def examples_of(unseen):
    """Makes a model's examples of clips. By default their words are those of `unseen`."""

    def make(model, clips, said=unseen.words * 2):
        transcripts = [[to_token(word) for word in ([one] if isinstance(one, str) else one)] for one in said]
        pairs = zip(clips, transcripts, strict=False)
        return [Example(model.front_end.spectrum(clip, 8000), model.numbered(words)) for clip, words in pairs]

    return make


@pytest.fixture(scope="session")
def chatter():
    """Forty sentences that hold none of the words."""
    text = "a thin fog crept over the harbour before dawn while she fixed "
    text += "loose shelves with two brass screws and he measured each room twice"
    words, rng = text.split(), np.random.default_rng(0)
    return [synth.speak([" ".join(rng.choice(words, 9))], voice, "en", 0)[0] for voice in range(50, 90)]


@pytest.fixture(scope="session")
def sentence():
    return synth.speak(["The quick brown fox jumps over the lazy dog, and then sleeps."], 0, "en", 0)[0]


@pytest.fixture
def utterances(data):
    return read_datadir(data / "test", labelled=True)


@pytest.fixture
def random_models(rng):
    """Makes word models with these numbers of states, and one to three Gaussians in each."""

    def make(states, features=39):
        first_gaussian = offsets(rng.integers(1, 4, 1 + sum(states)))
        sizes, shape = np.diff(first_gaussian), (features, first_gaussian[-1])
        weights = np.concatenate([rng.dirichlet(np.full(size, 5)) for size in sizes])
        arrays = rng.normal(size=shape), rng.uniform(0.5, 2, shape), np.log(weights)
        stay = as_float32(rng.uniform(0.3, 0.8, len(sizes)))
        return WordModels(*map(as_float32, arrays), first_gaussian, Topology(1 + offsets(states), stay))

    return make


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("EDLASR_TEST_DATA"):
        pytest.skip("EDLASR_TEST_DATA does not name a folder of real recordings")
    return Path(os.environ["EDLASR_TEST_DATA"])
