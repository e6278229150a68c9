import numpy as np
import pytest
import soundfile
import soxr

from edlasr.corpus import synth

WORDS = ["window", "zoom in", "stop", "yellow", "music", "thirteen"]


@pytest.fixture(scope="module")
def planted(tmp_path_factory, sentence, unseen):
    """A data directory of 300 good takes and one of each kind of bad take, whose id names the kind."""
    folder = tmp_path_factory.mktemp("planted")
    takes = {
        f"good{voice}-{n}": (clip, 8000, WORDS[n])
        for voice in range(50)
        for n, clip in enumerate(synth.speak(WORDS, voice, "en", 0))
    }
    window, stop = synth.speak(["window", "stop"], 60, "en", 0)
    takes |= {
        "silent": (np.zeros(8000), 8000, "stop"),
        "silent2": (unseen.noise[:8000], 8000, "stop"),
        "clipped": (np.clip(8 * window / np.abs(window).max(), -1, 1), 8000, "window"),
        "zduplicate": (soxr.resample(takes["good7-1"][0], 8000, 16000) / 2, 16000, "zoom in"),
        "long": (sentence, 8000, "music"),
        "mislabelled": (stop, 8000, "yellow"),
    }
    for key, (samples, rate, _) in takes.items():
        soundfile.write(folder / f"{key}.wav", samples, rate)
    (folder / "wav.scp").write_text("".join(f"{key} {folder}/{key}.wav\n" for key in takes))
    (folder / "text").write_text("".join(f"{key} {word.replace(' ', '_')}\n" for key, (*_, word) in takes.items()))
    return folder


def listed(output):
    return {line.split()[1][:-1]: line.split(".wav: ")[1] for line in output.splitlines()[:-1]}


def test_without_a_model(planted, edlasr):
    found = listed(edlasr("validate", planted))
    kinds = {key: cause.split(":")[0] for key, cause in found.items()}
    assert kinds == {
        "silent": "silent",
        "silent2": "silent",
        "long": "too long",
        "zduplicate": "duplicate",
        "clipped": "clipped",
    }
    assert "good7-1" in found["zduplicate"]
    assert list(found)[:2] == ["silent", "silent2"]


def test_with_a_model_that_was_trained_on_them(planted, tmp_path, edlasr):
    edlasr("train", planted, "-o", tmp_path / "model")
    found = listed(edlasr("validate", planted, "--model", tmp_path / "model"))
    assert "labelled yellow, but sounds like stop" in found["mislabelled"]
    assert len(found) == 6


def test_what_a_model_cannot_check_is_said(models, corpus, tmp_path, edlasr):
    texts = {"fine": "no", "string": "no no", "strange": "banana"}
    paths = sorted(corpus.glob("no/*.wav"))
    (tmp_path / "wav.scp").write_text("".join(f"{key} {path}\n" for key, path in zip(texts, paths, strict=False)))
    (tmp_path / "text").write_text("".join(f"{key} {text}\n" for key, text in texts.items()))
    assert "no problems" in edlasr("validate", tmp_path)
    printed = edlasr("validate", tmp_path, "--model", models["best"])
    assert "the transcript is not one word: string\n" in printed
    assert "the model has no word banana: strange\n" in printed
    assert printed.endswith("3 utterances, 2 not checked against the model\n")
    (tmp_path / "text").unlink()
    assert "there is no transcript: fine, " in edlasr("validate", tmp_path, "--model", models["best"])
