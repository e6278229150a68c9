"""The script as a researcher uses it: repeating a job, editing the code, and adding a system."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
import yaml

import edlasr
from edlasr.experiment.config import RECIPES

TINY = "snrs: 5\nnoises: white\nrooms: []\nadapt: {iterations: 1, check: false}\n"
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def shell(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=os.environ | {"PATH": PATH}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_awkward_names_stay_data_and_a_logged_command_repeats_its_job(recipe, corpus, tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    awkward = "a 'b' \"c\" $(touch ran) `touch ran` *"
    shutil.copytree(corpus, tmp_path / f"corpus {awkward}")
    (tmp_path / awkward).mkdir()
    soundfile.write(tmp_path / awkward / f"-{awkward}.wav", rng.uniform(-1, 1, 32000), 8000)
    config = {
        "corpus": f"corpus {awkward}",
        "noise_dir": awkward,
        "snrs": 5,
        "rooms": [{"name": awkward, "t60": 0.3}],
        "systems": ["edl"],
        "adapt": {"iterations": 1},
    }
    recipe(config=yaml.safe_dump(config), exp=f"exp {awkward}")
    exp = tmp_path / f"exp {awkward}"
    assert [row["noise"] for row in json.loads((exp / "results.json").read_text())] == ["clean", f"-{awkward}", awkward]
    for pattern in "data/test_*5", "models/paper.model", "env/edl/clean.env", "decode/edl/clean.txt":
        (output,) = exp.glob(pattern)
        files = sorted(output.rglob("*.wav")) or [output]
        before = [file.read_bytes() for file in files]
        shutil.rmtree(output) if output.is_dir() else output.unlink()
        command = (exp / "log" / f"{output.relative_to(exp)}.log").read_text().splitlines()[0]
        shell("bash", "-c", command, cwd=tmp_path)
        assert [file.read_bytes() for file in files] == before
    assert not list(tmp_path.rglob("ran"))


def test_an_edit_redoes_only_the_jobs_that_run_that_code(data, tmp_path):
    code = shutil.copytree(Path(edlasr.__file__).parent, tmp_path / "edlasr")
    (tmp_path / "recipes").symlink_to(RECIPES)
    (tmp_path / "c.yaml").write_text(f"{TINY}corpus: {data}\nsystems: [baseline, edl]")

    def jobs_after(path=None, old="", new=""):
        if path:
            assert old in (code / path).read_text()
            (code / path).write_text((code / path).read_text().replace(old, new, 1))
        said = shell(
            sys.executable, "-m", "edlasr", "recipe", "isolated_words", "--config", "c.yaml", "--nj=1", cwd=tmp_path
        )
        return set(re.findall(r"^  [a-z]+ (\S+) \((?:stale|not done)", said, re.MULTILINE))

    assert "models/paper.model" in jobs_after()
    assert jobs_after("enhance/denoiser.py", "\n", "\n# edited\n") <= {"results.json"}
    assert jobs_after("report/page.html", "</body>", "<p>Edited</p></body>") == {"results.json"}
    assert "Edited" in (tmp_path / "exp" / "isolated_words" / "report.html").read_text()
    redone = jobs_after("edl/mce.py", "\n", "\n# edited\n")
    assert {"env/edl/clean.env", "env/edl/white_5.env"} <= redone
    assert all("/edl/" in name for name in redone - {"results.json"})


def test_the_manuals_own_methods(data, tmp_path):
    section = (RECIPES.parent / "docs" / "recipes.md").read_text().split("## Adding your own method")[1]
    options, function, jobs = re.findall("```(?:bash|python)\n(.*?)```", section, re.DOTALL)[:3]
    copy = shutil.copytree(RECIPES / "isolated_words", tmp_path / "mine", ignore=shutil.ignore_patterns("exp"))
    script = (copy / "run.sh").read_text()
    for marker, lines in zip(["learn edl ", "decode cmn ", "if stage 6 "], [*options.splitlines(), jobs], strict=True):
        script = script.replace(marker, f"{lines}\n{marker}")
    (copy / "run.sh").write_text(script)
    (copy / "mine.py").write_text(function)
    (tmp_path / "c.yaml").write_text(f"{TINY}corpus: {data}\nsystems: baseline")
    shell(copy / "run.sh", "--config", "c.yaml", "--nj=1", cwd=tmp_path)

    rows = {row["system"]: row for row in json.loads((copy / "exp" / "results.json").read_text()) if row["snr"]}
    assert set(rows) == {"baseline", "channel", "tested", "trained"}
    assert all("baseline" in rows[name]["p_against"] for name in ("channel", "tested", "trained"))
    assert rows["channel"]["wer"] < rows["baseline"]["wer"]
    assert b"mine.py" not in (copy / "exp" / "mine" / "models" / "paper.model").read_bytes()

    (copy / "mine.py").write_text("def subtract(frames): return frames")
    shell(copy / "run.sh", "--nj=1", cwd=tmp_path)
    heard = [(copy / "exp" / "decode" / name / "white_5.txt").read_text() for name in ("baseline", "tested", "trained")]
    assert heard[0] == heard[1] == heard[2]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("job all score a b", "write `stage NUMBER TITLE`"),
        ("stage 0 x; job all explode", "cannot be 'explode'"),
        ("stage 0 x; job all spectra", "arguments are required"),
        ('stage 0 x; job all spectra a -o "$here/a.npz"', "only inside the experiment"),
        ('stage 0 x; for n in a b; do job all spectra $n -o "$exp/a.npz"; done', "two different jobs"),
        ("stage 0 x; no_such_command", "command not found"),
    ],
)
def test_a_script_that_is_wrong(lines, message, recipe, tmp_path):
    (tmp_path / "run.sh").write_text(lines)
    recipe("--script", tmp_path / "run.sh", fails=message)
