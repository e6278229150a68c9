import csv
import json

import pytest
from scipy.stats import binomtest


@pytest.fixture
def experiment(tmp_path):
    """Writes an experiment of the oldest form, in which each system gets the utterances with these numbers wrong."""

    def write(name, wrong, utterances=range(40), word="yes", **keys):
        folder = tmp_path / name
        (folder / "data" / "test_street_10").mkdir(parents=True)
        (folder / "data" / "test_street_10" / "text").write_text("".join(f"u{i} {word}\n" for i in utterances))
        for system, own in wrong.items():
            (folder / "decode" / system).mkdir(parents=True)
            lines = (f"u{i} {'no' if i in own else word}\n" for i in utterances)
            (folder / "decode" / system / "street_10.txt").write_text("".join(lines))
        rows = [{"system": system, "noise": "street", "snr": 10, "wer": 0} | keys for system in wrong]
        (folder / "results.json").write_text(json.dumps(rows))
        return folder

    return write


def table(edlasr, tmp_path, *arguments):
    edlasr("compare", *arguments, "-o", tmp_path / "out.csv")
    return list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))


def test_paired_tests(experiment, edlasr, tmp_path, caplog):
    first, second = experiment("a", {"edl": range(12), "vts": []}), experiment("b", {"edl": [0, 1, 30]})
    assert table(edlasr, tmp_path, first, second) == [
        ["condition", "system", "words", "a", "b", "p, b"],
        ["street 10 dB", "edl", "40", "30.0", "7.5", f"{binomtest(1, 11).pvalue:.3f} better"],
        ["street 10 dB", "vts", "40", "0.0", "", ""],
    ]
    assert not caplog.text
    assert table(edlasr, tmp_path, first, second, "--against", "vts")[1][-2:] == ["<0.001 worse", "0.250"]


def test_one_denoiser_stands_beside_another(experiment, edlasr, tmp_path):
    folders = experiment("a", {"mpe": [1]}), experiment("b", {"lsa": [1, 2]}, role="mpe", seed=0)
    assert table(edlasr, tmp_path, *folders)[1][1:5] == ["mpe / lsa", "40", "2.5", "5.0"]


def test_test_sets_that_differ(experiment, edlasr, tmp_path):
    first = experiment("a", {"edl": range(12)}, audio="1")
    part = experiment("part", {"edl": [45]}, range(10, 50))
    assert table(edlasr, tmp_path, first, part)[1][2:5] == ["30", "6.7", "0.0"]
    assert "only the 30 shared utterances are scored, of 40 in a and 40 in part" in edlasr("compare", first, part)
    assert "differ in their audio" in edlasr("compare", first, experiment("noise", {"edl": []}, audio="2"))
    edlasr("compare", first, experiment("words", {"edl": []}, word="up"), fails="their test sets differ")


def test_bad_input(experiment, edlasr, tmp_path):
    first = experiment("a", {"edl": []})
    edlasr("compare", first, tmp_path, fails="it has no results.json")
    edlasr("compare", first, first, fails="named twice")
    edlasr("compare", first, "--against", "magic", fails="cannot be 'magic'")
    edlasr("compare", first, "-o", tmp_path / "table.doc", fails=".csv, .tex, .md")
    (tmp_path / "link.md").symlink_to(first / "results.json")
    edlasr("compare", first, "-o", tmp_path / "link.md", fails="would overwrite the input")
    for content in "[1]", "{", '[{"system": "../x", "noise": "a", "snr": 1, "wer": 1}]':
        (first / "results.json").write_text(content)
        edlasr("compare", first, fails="not the results of")
