import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from edlasr import Recognizer, UserError
from edlasr.experiment.config import RECIPES
from edlasr.report.layout import Condition

SMALL = """
synthetic: {voices: 8, words: [no, on, 007, "<b>&a/b", "=$x$ y"]}
snrs: [-5]
adapt: {iterations: 2}
best: {mixtures: 2}
"""
PAPER_ONLY = SMALL + "rooms: []\nsystems: [baseline, vts, edl, mpe, mpe+edl]\n"


def numbers(lines):
    return [int(line[6]) for line in lines]


def test_run_sh_from_stage_3_with_nothing_built(tmp_path):
    (tmp_path / "conf.yaml").write_text(SMALL)
    command = [RECIPES / "isolated_words" / "run.sh", "--stage", "3", "--exp", "my exp", "--config", "conf.yaml"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Stage 0: prepare the corpus and its noisy conditions (not done yet)" in done.stderr
    assert "Word error rate, % (synthetic speech)" in done.stdout
    rows = json.loads((tmp_path / "my exp" / "results.json").read_text())
    assert [row["system"] for row in rows] == ["baseline", "cmn", "vts", "edl", "model-vts", "model-edl"] * 3
    assert all(row["wer"] == pytest.approx(100 * row["errors"] / row["words"], abs=1e-3) for row in rows)
    page = (tmp_path / "my exp" / "report.html").read_text()
    assert "&lt;b&gt;&amp;a/b" in page
    assert "<b>&a/b" not in page
    assert 'src="http' not in page


def test_the_connected_words_recipe(tmp_path, edlasr):
    (tmp_path / "c.yaml").write_text(
        "synthetic: {voices: 20, strings: 15}\nsnrs: 10\nrooms: []\nbest: {epochs: 1, vts: {phase: 0.6}}"
    )
    edlasr("recipe", "connected_words", "--exp", tmp_path / "exp", "--config", tmp_path / "c.yaml", "--nj", 1)
    rows = {row["system"]: row for row in json.loads((tmp_path / "exp" / "results.json").read_text()) if row["snr"]}
    assert rows["model-vts"]["words"] > 30
    assert rows["model-vts"]["wer"] < rows["baseline"]["wer"] / 2
    assert "resampling whole utterances" in (tmp_path / "exp" / "RESULTS.md").read_text()
    assert Recognizer.load(tmp_path / "exp" / "models" / "best.model").vts.phase == 0.6


def test_stages_are_redone_when_asked_missing_or_stale(recipe, tmp_path):
    assert numbers(recipe("--stop-stage", 2, config=PAPER_ONLY)) == [0, 1, 2]
    assert numbers(recipe()) == [3, 5, 6]
    assert numbers(recipe("--stage", 5, "--stop-stage", 5)) == [5]
    assert numbers(recipe("--denoise", "mpe-2-g")) == [4, 5, 6]
    assert "mpe+edl" in (tmp_path / "exp" / "RESULTS.md").read_text()
    (tmp_path / "exp" / "models" / "paper.model").unlink()
    assert "paper.model is missing" in recipe("--stop-stage", 3)[0]
    (tmp_path / "conf.yaml").write_text(PAPER_ONLY.replace("iterations: 2", "iterations: 1"))
    assert recipe("--stop-stage", 3) == ["Stage 3: learn the environments (stale: its arguments changed)"]


def test_real_recordings_noises_and_a_set_recorded_in_noise(recipe, corpus, data, tmp_path, rng):
    shutil.copytree(corpus, tmp_path / "words")
    (tmp_path / "noises").mkdir()
    tones = np.sin(np.arange(32000) * np.repeat([0.5, 2], 16000))
    soundfile.write(tmp_path / "noises" / "two tones.flac", tones / 2, 8000)
    config = f"systems: [baseline]\nsnrs: [-20]\nrecorded: {{cafe: {{dev: {data}/dev, test: {data}/test}}}}\n"
    recipe(
        "--corpus", tmp_path / "words", "--pattern", "{speaker}_*", "--noise-dir", tmp_path / "noises", config=config
    )
    rows = json.loads((tmp_path / "exp" / "results.json").read_text())
    assert [(row["noise"], row["snr"]) for row in rows] == [
        ("clean", None),
        ("two tones", -20),
        ("cafe", None),
        ("room", None),
    ]
    assert not rows[0]["synthetic"]
    for split, tone in ("dev", 0.5), ("test", 2):
        samples = soundfile.read(next((tmp_path / "exp" / "data").glob(f"{split}_two*/wav/*")))[0]
        assert np.abs(np.fft.rfft(samples)).argmax() * 2 * np.pi / len(samples) == pytest.approx(tone, abs=0.01)
    soundfile.write(tmp_path / "words" / "no" / "v1_1.wav", rng.uniform(-1, 1, 4000), 8000)
    assert "the input files changed" in recipe("--stop-stage", 0)[0]


def test_no_old_result_looks_current(recipe, corpus, tmp_path):
    shutil.copytree(corpus, tmp_path / "words")
    exp, config = (
        tmp_path / "exp",
        "corpus: words\nrooms: []\nsnrs: [5]\nadapt: {iterations: 1}\nsystems: [baseline%s]\n",
    )
    recipe(config=config % ", edl")
    assert (exp / "plots" / "convergence.png").exists()
    recipe("--stop-stage", 1, config=config % ", edl" + "seed: 1")
    assert not [*exp.glob("*.md"), *exp.glob("plots/*"), *exp.glob("decode/*")]
    assert (exp / "outdated" / "RESULTS.md").exists()
    assert numbers(recipe()) == [2, 3, 5, 6]
    recipe(config=config % "")
    assert not [*exp.rglob("edl"), *exp.rglob("convergence.png"), *exp.glob("outdated")]

    path = tmp_path / "words" / "no" / "v1_1.wav"  # other audio, of the same size and date
    before, (samples, rate) = path.stat(), soundfile.read(path)
    soundfile.write(path, samples[::-1], rate)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "the input files changed" in recipe("--stop-stage", 0)[0]


def test_audio_behind_a_command_is_watched(recipe, data, tmp_path):
    shutil.copytree(data, tmp_path / "kaldi")
    (key, path), *others = (line.split(" ", 1) for line in (data / "test" / "wav.scp").read_text().splitlines())
    lines = [f"{key} cat {tmp_path}/piped.wav |", *map(" ".join, others)]
    (tmp_path / "kaldi" / "test" / "wav.scp").write_text("\n".join(lines))
    options = "--corpus", tmp_path / "kaldi", "--allow-pipes", "--stop-stage", 0
    shutil.copy(path, tmp_path / "piped.wav")
    assert [numbers(recipe(*options)) for _ in range(2)] == [[0], []]
    shutil.copy(others[0][1], tmp_path / "piped.wav")
    assert "the input files changed" in recipe(*options)[0]


def test_the_experiment_holds_no_input_and_no_other_recipe(recipe, tmp_path, edlasr):
    recipe("--stop-stage", 0, config=SMALL)
    (tmp_path / "aside").mkdir()
    recipe(config="corpus: aside/../exp/data\n", fails="would overwrite the input")
    edlasr("recipe", "denoising", "--exp", tmp_path / "exp", fails="of the recipe isolated_words")
    assert (tmp_path / "exp" / "data" / "train" / "text").exists()


def test_a_system_that_the_script_lacks(recipe):
    recipe(config="systems: [magic]", fails="cannot be 'magic'")


def test_someone_elses_folder_is_left_alone(recipe, tmp_path):
    (tmp_path / "exp" / "data").mkdir(parents=True)
    recipe(fails="is not an experiment")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("snr: [10]", "unknown key snr; did you mean snrs"),
        ("adapt: {iteration: 3}", "unknown key adapt.iteration"),
        ("snrs: [loud]", "snrs must be a number"),
        ("seed: 1\nseed: 2", "seed is there twice"),
        ("paper: {states: 0}", "states must be"),
        ("snrs: [10", "not valid YAML"),
        ("- 1", "key: value"),
        ("snrs: [.nan, inf]", "snrs must be a number"),
        ("channel: maybe", "channel must be true or false, not 'maybe'"),
        ("recorded: {cafe: {dev: a}}", "the key recorded.cafe.test is missing"),
        ("synthetic: {words: {a: b}}", "synthetic.words must be a list"),
        ("adapt: 3", "adapt must hold `key: value` lines"),
        ("adapt: {slope: 0}", "adapt: slope must be a number from"),
        ("adapt: {parameters: [colour]}", "cannot be 'colour'"),
        ("rooms: [{name: hall}]", "hall needs either `responses`, or a `t60`"),
        ("rooms: [{name: hall, t60: 600}]", "t60 must be a number from"),
        ("rooms: [{name: hall, t6: 1}]", "unknown key rooms.0.t6; did you mean t60"),
        ("rooms: [{name: hall, t60: 1, noise: car}]", "needs an `snr`"),
        ("multi_condition: {clean: false}", "name the `noises` or the `rooms`"),
        ("denoise: magic", "denoise: cannot be 'magic'; choose from: .*lsa.*FILE.py:FUNCTION"),
        ("seeds: [1, 1]", "twice"),
        ("seeds: 5", "seeds must be a list"),
    ],
)
def test_bad_configs(config, message, tmp_path, settings_of):
    (tmp_path / "c.yaml").write_text(config)
    with pytest.raises(UserError, match=f"c.yaml: .*{message}"):
        settings_of(tmp_path / "c.yaml")


def test_the_shipped_configs(settings_of):
    settings = settings_of("wide")
    assert len(set(settings.synthetic.words)) == 208
    assert len(settings.snrs) == 5
    assert "/" not in Condition("../x", 5).name


def test_the_denoising_recipe(tmp_path, edlasr):
    sentences = "sentences: [A thin fog crept over the harbour., She fixed the loose shelf with two screws.]"
    (tmp_path / "c.yaml").write_text(f"{sentences}\nnoises: [pink]\nsnrs: [5, 10]\nrealisations: 2")
    assert "synthetic" in edlasr(
        "recipe", "denoising", "--exp", tmp_path / "exp", "--config", tmp_path / "c.yaml", "--nj", 1
    )
    rows = json.loads((tmp_path / "exp" / "results.json").read_text())
    assert len(rows) == 18
    assert all(row["ssnr_gain"] > 0 for row in rows if row["system"] != "noisy")
    gaussian, mixture = ([row["stoi"] for row in rows if row["system"] == name] for name in ("mpe-2-g", "mpe-2-gmm"))
    assert mixture == pytest.approx(gaussian, abs=0.05)  # pink noise is Gaussian, so the GMM must have its level
    assert {path.name for path in (tmp_path / "exp" / "plots").iterdir()} == {
        f"{name}.{form}" for name in ("quality", "spectrograms") for form in ("png", "pdf")
    }


def test_sentences_that_the_measures_cannot_take(sentence, tmp_path, edlasr):
    (tmp_path / "speech").mkdir()
    brief = np.pad(sentence[2400:4400], 7000) + 1e-5 * np.sin(np.arange(16000))
    for name, samples in {"a": sentence, "b": sentence, "brief": brief}.items():
        soundfile.write(tmp_path / "speech" / f"{name}.wav", samples, 8000, "FLOAT")
    (tmp_path / "c.yaml").write_text("speech: speech\nnoises: pink\nsnrs: 20\nrealisations: 1")
    command = "recipe", "denoising", "--exp", tmp_path / "exp", "--config", tmp_path / "c.yaml", "--nj", 1
    assert "STOI leaves out 1 of 2 trials" in edlasr(*command)
    assert all(row["stoi"] > 0.8 for row in json.loads((tmp_path / "exp" / "results.json").read_text()))
    soundfile.write(tmp_path / "speech" / "zeros.wav", np.zeros(16000), 8000)
    edlasr(*command, fails="zeros.wav: it is digital silence")
