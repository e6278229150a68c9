"""`edlasr report`, on experiments whose files the tests write."""

import argparse
import json
import re
import shutil
import subprocess
import sys
from datetime import date

import numpy as np
import pytest
import soundfile
from scipy.stats import binomtest

from edlasr.cli.report import closing_text, usage
from edlasr.corpus.tables import read_table, write_table
from edlasr.report.description import Description
from edlasr.report.layout import Condition


def read(folder, name):
    return json.loads((folder / name).read_text())


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def test_added_systems_are_reported_tested_and_compared(make_experiment, edlasr, tmp_path):
    added = ["_mine", "kaldi 5.5 (tri1)", "mpe", "打开"]
    errors = {"baseline": 12, "lsa": 9} | dict.fromkeys(added, 2)
    exp = make_experiment(tmp_path, errors, denoiser="lsa", denoised_system="lsa")
    log = exp / "log/decode/_mine/street_10.txt.log"
    log.parent.mkdir(parents=True)
    log.write_text("edlasr decode my.model \\\n  data/test\n\nprogress\n")
    before = files_in(exp)

    assert edlasr("report", exp) == closing_text(exp) + "\n"
    rows = [row for row in read(exp, "results.json") if row["snr"] == 10]
    assert [(row["system"], row["errors"]) for row in rows] == list(errors.items())
    assert rows[1]["role"] == "mpe"
    assert all(row["p_against"] == {"baseline": pytest.approx(binomtest(0, 10).pvalue)} for row in rows[2:])
    assert read(exp, "setup.json")["systems"]["_mine"]["command"] == "edlasr decode my.model \\\n  data/test"
    page = (exp / "report.html").read_text()
    assert "edlasr decode my.model" in page
    assert len(set(re.findall(r'"swatch" style="background: (#\w+)', page))) == len(errors)
    assert all(f"{name}</text>" in page for name in added)
    assert files_in(exp) - before <= set(usage(argparse.Namespace(experiment=exp)).writes)
    compared = edlasr("compare", exp, "--against", "kaldi 5.5 (tri1)")
    assert all(f"  {name}  " in compared for name in errors)


def test_gaps_are_named_and_old_files_go(make_experiment, edlasr, tmp_path, caplog):
    exp = make_experiment(tmp_path, {"cmn": 3, "a": 0, "b": 0}, seeds=[4, 7])
    (exp / "seeds/7/decode/b/clean.txt").unlink()
    hypotheses = exp / "decode/a/street_10.txt"
    write_table(hypotheses, list(read_table(hypotheses).items())[2:])
    (exp / "plots").mkdir()
    for name in "convergence.png", "mine.png":
        (exp / "plots" / name).touch()

    edlasr("report", exp)
    for text in caplog.text, (exp / "report.html").read_text():
        assert "b is left out, as it lacks seeds/7/decode/b/clean.txt" in text
        assert "decode/a/street_10.txt lacks 2 of" in text
    rows = [row for row in read(exp, "results.json") if row["system"] != "cmn"]
    assert [(row["system"], row["errors"], [*row["p_against"]]) for row in rows] == [
        ("a", errors, ["cmn"]) for errors in (0, 2, 0, 0)
    ]
    assert not (exp / "plots/convergence.png").exists()
    assert (exp / "plots/mine.png").exists()


def test_bad_input(make_experiment, edlasr, tmp_path):
    edlasr("report", tmp_path, fails="has no experiment.json")
    edlasr("report", make_experiment(tmp_path, {}), fails="there is no system to report")
    hypotheses = make_experiment(tmp_path, {"a": 0}) / "decode/a/clean.txt"
    (tmp_path / "RESULTS.md").symlink_to(hypotheses)
    edlasr("report", tmp_path, fails="would overwrite the input")
    (tmp_path / "RESULTS.md").unlink()
    hypotheses.write_text("stranger yes\n")
    edlasr("report", tmp_path, fails="stranger is not in")
    hypotheses.unlink()
    edlasr("report", tmp_path, fails="it lacks decode/a/clean.txt")
    assert not (tmp_path / "results.json").exists()


def test_the_page_describes_what_ran(make_experiment, edlasr, data, models, trained, tmp_path):
    exp = make_experiment(
        tmp_path, {"baseline": 9, "edl": 2, "mine": 5}, corpus="Words, by A. N. Other.", facts={"Seed": "0"}
    )
    (exp / "models").mkdir()
    for preset, path in models.items():
        shutil.copy(path, exp / "models" / f"{preset}.model")
    edlasr("adapt", models["paper"], data / "dev", "-o", exp / "env/mine/clean.env", "--iterations", 0, "--jobs", 1)
    speakers = exp / "data/train/utt2spk"
    assert len(set(read_table(speakers).values())) < len(read_table(speakers))

    edlasr("report", exp)
    setup = read(exp, "setup.json")
    assert list(setup["facts"]) == ["Corpus", "Split", "Seed", "Model: best", "Model: paper"]
    assert setup["facts"]["Corpus"].startswith("Words, by A. N. Other. It has")
    assert "No speaker is in two sets" in setup["facts"]["Split"]
    assert f"{trained['paper'].topology.state_counts.max()} states per word" in setup["facts"]["Model: paper"]
    assert abs(date.fromisoformat(setup["date"]) - date.today()).days <= 1
    assert [(row["system"], row["used"]) for row in read(exp, "results.json") if "used" in row] == [
        ("mine", "ML start")
    ]
    page = (exp / "report.html").read_text()
    assert setup["code_digest"] in page
    assert "Confusions of edl" in page
    assert "Some errors of edl" in page
    assert page.count("<audio") == 2

    make_experiment(exp, {}, code={"run.sh": "2"})
    for table in exp.glob("data/*/utt2spk"):
        write_table(table, {key: key for key in read_table(table)})
    edlasr("report", exp)
    assert read(exp, "setup.json")["code_digest"] != setup["code_digest"]
    assert "The speakers are unknown" in read(exp, "setup.json")["facts"]["Split"]


def test_denoising(edlasr, rng, tmp_path):
    noises = [Condition("street"), Condition("big car")]
    description = Description("denoising", "run", "seed: 0", {}, False, conditions=[(one, "noise") for one in noises])
    (tmp_path / "experiment.json").write_bytes(description.as_json())
    for name in "trials", "examples":
        (tmp_path / name).mkdir()
    for name in "clean", "noisy", "lsa":
        soundfile.write(tmp_path / "examples" / f"{name}.wav", rng.normal(size=4000), 8000, "FLOAT")
    rows = []
    for noise, gain in zip(noises, [2.0, 5.0], strict=True):
        edlasr("report", tmp_path, fails=f"{noise.name}.json")
        shared = {"noise": noise.noise, "snr": 5.0, "synthetic": False, "pesq": 2.0, "trials": 1, "stoi_trials": 0}
        own = [shared | {"system": name, "ssnr_gain": db, "stoi": None} for name, db in [("noisy", 0.0), ("lsa", gain)]]
        (tmp_path / "trials" / f"{noise.name}.json").write_text(json.dumps(own))
        rows += own
    assert re.search(rf"lsa +{np.mean([2, 5]):.2f} +2.00 +-", edlasr("report", tmp_path))
    assert read(tmp_path, "results.json") == rows
    assert read(tmp_path, "setup.json")["command"] == "run"
    assert {path.name for path in tmp_path.glob("plots/*.png")} == {"quality.png", "spectrograms.png"}


@pytest.mark.parametrize("module", ["recognition", "denoising"])
def test_a_report_depends_on_no_learning(module):
    script = f"import sys, edlasr.cli.report, edlasr.report.{module}; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert set(re.findall(r"edlasr\.(?:edl|experiment)\.\w+", imported)) <= {
        "edlasr.edl.environment",
        "edlasr.edl.saved",
    }
