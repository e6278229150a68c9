import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from edlasr.audio.samples import active_power
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.noise import through_channel

ROOT = Path(__file__).parents[2]


def run(script, *arguments):
    command = [sys.executable, ROOT / "benchmarks" / script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module")
def conditions(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmarks") / "words"
    run("build_conditions.py", data, folder, "--takes", 6, 1, 2, "--jobs", 1)
    return folder


def test_the_built_sets_have_their_snr(conditions):
    sizes = {name: len(read_datadir(conditions / name, True)) for name in ("train", "train_multi", "dev", "test_hall")}
    assert sizes == {"train": 36, "train_multi": 72, "dev": 6, "test_hall": 12}
    assert not (conditions / "dev_car_10").exists()
    for clean, noisy in zip(*(read_datadir(conditions / name, True) for name in ("test", "test_car_10")), strict=True):
        (speech, rate), mixed = clean.read(), noisy.read()[0]
        speech = through_channel(speech, rate)
        speech *= 2 ** np.round(np.log2(speech @ mixed / (speech @ speech)))  # files are levelled by powers of two
        assert 10 * np.log10(active_power(speech, rate) / np.mean((mixed - speech) ** 2)) == pytest.approx(10, abs=0.1)


def test_the_noise_table_shows_errors_rising_with_the_noise(conditions):
    header, _, row = run("accuracy.py", "noise", conditions, "--systems", "paper", "--jobs", 1).strip().splitlines()
    wers = dict(zip(header.split(" | ")[1:], map(float, re.findall(r"\d+\.\d", row)), strict=True))
    assert wers["Clean"] < wers["Seen noises"] < wers["0 dB"]


def test_a_table_replaces_only_its_own_place(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from results import PAGES, commands_in, with_table

    page = "a\n<!-- run: x.py 1 -->\nold\n<!-- end -->\nb\n<!-- run: x.py 12 -->\nother\n<!-- end -->\n"
    new = with_table(page, "x.py 1", "| new |\n")
    assert commands_in(new) == ["x.py 1", "x.py 12"]
    assert re.findall("old|new|other", new) == ["new", "other"]
    assert with_table(new, "x.py 1", "| new |\n") == new
    for path in PAGES:
        for command in commands_in(path.read_text()):
            assert f"`benchmarks/{command}`" in path.read_text(), f"{path.name}: {command} was never run"
