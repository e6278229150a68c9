"""The commands that make data directories and spectra, used alone."""

import numpy as np
import pytest

from edlasr.corpus.datadir import read_datadir


def test_synthesize_says_each_word_in_each_voice(edlasr, tmp_path):
    (tmp_path / "words.txt").write_text("\ufefflights on\r\n\r\n007 \r\n", newline="")
    edlasr("synthesize", tmp_path / "words.txt", "-o", tmp_path / "data", "--voices", 3)
    takes = read_datadir(tmp_path / "data", True)
    assert sorted(one.words for one in takes) == 3 * [("007",)] + 3 * [("lights_on",)]
    assert len({one.speaker for one in takes}) == 3


def test_corrupt_adds_noise_at_the_level_asked(edlasr, data, tmp_path):
    powers = {}
    for snr in 0, 20:
        edlasr("corrupt", data / "test", "-o", tmp_path / "noisy", "--noise", "white", "--snr", snr)
        pairs = zip(read_datadir(data / "test", True), read_datadir(tmp_path / "noisy", True), strict=True)
        shares = []
        for clean, noisy in pairs:
            assert (noisy.id, noisy.words, noisy.speaker) == (clean.id, clean.words, clean.speaker)
            shares.append(1 / np.corrcoef(clean.read()[0], noisy.read()[0])[0, 1] ** 2 - 1)
        powers[snr] = 10 * np.log10(np.mean(shares))
    assert powers[0] - powers[20] == pytest.approx(20, abs=0.5)
    assert powers[0] == pytest.approx(0, abs=5)  # the SNR is against the active speech alone


@pytest.mark.parametrize("command", [["copy"], ["corrupt", "--channel"], ["enhance", "--method", "lsa"]])
def test_no_command_replaces_its_input_or_a_strangers_folder(command, edlasr, data, tmp_path):
    edlasr(command[0], data / "test", "-o", tmp_path / "new", *command[1:])
    assert (tmp_path / "new" / "text").read_text() == (data / "test" / "text").read_text()
    edlasr(command[0], tmp_path / "new", "-o", tmp_path / "new", *command[1:], fails="would overwrite the input")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "text").write_text("precious")
    edlasr(command[0], data / "test", "-o", tmp_path / "mine", *command[1:], fails="mine")
    assert (tmp_path / "mine" / "text").read_text() == "precious"


def test_spectra_stand_for_their_data(edlasr, data, models, tmp_path):
    edlasr("spectra", data / "test", "-o", tmp_path / "test.npz")
    for name, source in ("a", data / "test"), ("b", tmp_path / "test.npz"):
        edlasr("decode", models["best"], source, "-o", tmp_path / name)
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text()
    edlasr("train", data / "train", "-o", tmp_path / "covered", "--preset", "paper", "--cover")
    edlasr("spectra", data / "test", "-o", tmp_path / "test.npz", "--model", tmp_path / "covered")
    edlasr(
        "decode", models["best"], tmp_path / "test.npz", "-o", tmp_path / "c", fails="not from the model's front end"
    )


@pytest.mark.parametrize(("body", "message"), [("x[1:]", "must return the same"), ("x + 1e9", "NaN"), ("'a'", "array")])
def test_a_transform_that_goes_wrong(body, message, edlasr, data, tmp_path):
    (tmp_path / "f.py").write_text(f"def f(x): return {body}")
    edlasr("spectra", data / "test", "-o", tmp_path / "a.npz", "--transform", f"{tmp_path}/f.py:f", fails=message)
