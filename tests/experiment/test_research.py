"""What a researcher sets from the config file."""

import html
import json
import re
import statistics
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from edlasr import Recognizer, UserError
from edlasr.corpus.datadir import read_datadir
from edlasr.edl.environment import Environment
from edlasr.edl.saved import Saved
from edlasr.experiment.config import RECIPES
from edlasr.features.enhancement import enhancer_for

TONES = {"low": 0.5, "middle": 1.2, "high": 2.0}  # radians per sample
NOTCH = """
from scipy import signal

def notch(samples, rate):
    return signal.filtfilt(*signal.iirnotch(1.2 / 3.14159, 8), samples)
"""


@pytest.fixture
def base(data, tmp_path):
    """The start of a config, whose noises are pure tones."""
    (tmp_path / "noises").mkdir()
    for name, tone in TONES.items():
        soundfile.write(tmp_path / "noises" / f"{name}.wav", np.sin(np.arange(32000) * tone) / 2, 8000)
    return f"corpus: {data}\nnoise_dir: noises\nnoises: middle\nchannel: false\n"


def rows_of(folder):
    return json.loads((folder / "results.json").read_text())


def tone_of(utterance):
    samples = utterance.read()[0]
    return round(np.abs(np.fft.rfft(samples)).argmax() * 2 * np.pi / len(samples), 1)


def test_each_set_has_its_own_noise(recipe, base, tmp_path):
    config = "snrs: -20\nadapt_noise: {middle: high}\nmulti_condition: {noises: low, snrs: -20, copies: 2}\n"
    recipe("--stop-stage", 0, config=base + config)
    sets = {path.name: read_datadir(path, True) for path in (tmp_path / "exp" / "data").glob("*_m*")}
    clean = read_datadir(tmp_path / "exp" / "data" / "train", True)
    assert set(map(tone_of, sets["test_middle_-20"])) == {TONES["middle"]}
    assert set(map(tone_of, sets["dev_middle_-20"])) == {TONES["high"]}
    assert set(map(tone_of, set(sets["train_multi"]) - set(clean))) == {TONES["low"]}
    assert sorted(one.words for one in sets["train_multi"]) == sorted(3 * [one.words for one in clean])
    recipe(config=base + "adapt_noise: {street: low}", fails="a key of adapt_noise cannot be 'street'")


def test_multi_condition_training_helps(recipe, data, tmp_path):
    config = f"corpus: {data}\nnoises: white\nsnrs: 5\nrooms: []\nsystems: baseline\n"
    recipe(config=config, exp="clean")
    recipe(config=config + "multi_condition: {noises: white, snrs: 5, rooms: [{name: r, t60: 0.3}]}", exp="multi")
    assert rows_of(tmp_path / "multi")[1]["wer"] < rows_of(tmp_path / "clean")[1]["wer"] / 2


def test_dev_and_test_hear_different_responses_of_a_room(recipe, base, tmp_path):
    (tmp_path / "hall").mkdir()
    for name, delay in ("a", 400), ("b", 1000):
        soundfile.write(tmp_path / "hall" / f"{name}.wav", np.bincount([0, delay], [0.8, 0.3], 2400), 8000)
    recipe("--stop-stage", 0, config=base + "snrs: []\nrooms: [{name: hall, responses: hall}]")
    for split, delay in ("dev", 400), ("test", 1000):
        folders = (tmp_path / "exp" / "data" / name for name in (split, f"{split}_hall"))
        for dry, wet in zip(*(read_datadir(folder, True) for folder in folders), strict=True):
            expected = np.convolve(dry.read()[0], np.bincount([0, delay], [0.8, 0.3], 2001))
            assert np.corrcoef(expected, wet.read()[0])[0, 1] > 0.999
    soundfile.write(tmp_path / "hall" / "b.wav", np.zeros(100), 8000)
    recipe(fails="b.wav: the impulse response is digital silence")


def test_the_mce_settings_reach_mce(recipe, base, tmp_path):
    adapt = "adapt: {iterations: 2, parameters: channel, check: false, slope: 0.5, offset: 0.1, step: 2}"
    recipe("--stop-stage", 3, config=f"{base}snrs: -5\nrooms: []\nsystems: edl\nseed: 7\n{adapt}")
    model = Saved.load(tmp_path / "exp" / "models" / "paper.model").model
    learnt = Environment.load(tmp_path / "exp" / "env" / "edl" / "middle_-5.env", model).learnt
    assert (learnt.kept, learnt.held_out, len(learnt.steps)) == ("mce", {}, 3)
    assert [name for name, start in learnt.steps[0].items() if np.any(start != learnt.steps[-1][name])] == ["channel"]
    command = (tmp_path / "exp" / "log" / "env" / "edl" / "middle_-5.env.log").read_text().split()
    assert {"--slope=0.5", "--offset=0.1", "--step=2.0"} <= set(command)
    assert command[command.index("--seed") + 1] == "7"


def test_a_users_denoiser(recipe, base, tmp_path):
    (tmp_path / "mine.py").write_text(NOTCH)
    config = base + "snrs: -5\nrooms: []\nsystems: [baseline, mpe]\ndenoise: mine.py:notch"
    recipe(config=config)
    rates = {row["system"]: row["wer"] for row in rows_of(tmp_path / "exp") if row["snr"]}
    assert rates["custom"] < rates["baseline"] / 2
    (model,) = (tmp_path / "exp" / "denoised" / "models").iterdir()
    assert Recognizer.load(model).denoise is None
    assert "mine.py:notch" in (tmp_path / "exp" / "denoised" / "data" / "train" / "README.txt").read_text()

    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n{NOTCH}")
    recipe(fails="which is code; if you trust it, name it again with --config")
    assert not (tmp_path / "ran").exists()
    assert "mine.py changed" in recipe("--stop-stage", 4, config=config)[0]

    recipe("--denoise", "lsa")
    assert [row["system"] for row in rows_of(tmp_path / "exp")] == ["baseline", "lsa"] * 2
    assert not (tmp_path / "exp" / "decode" / "custom").exists()


def test_a_denoiser_that_does_nothing_scores_as_nothing(recipe, data, tmp_path):
    (tmp_path / "mine.py").write_text("def same(samples, rate): return samples")
    recipe(config=f"corpus: {data}\nsnrs: 5\nrooms: []\nsystems: [baseline, mpe, cover]\ndenoise: mine.py:same")
    heard = {path.name: (path / "street_5.txt").read_text() for path in (tmp_path / "exp" / "decode").iterdir()}
    is_covered = Recognizer.load(tmp_path / "exp" / "denoised" / "models" / "for_denoised_audio.model").cover
    assert heard["custom"] == heard["cover" if is_covered else "baseline"]
    assert "the denoiser helped" not in (tmp_path / "exp" / "RESULTS.md").read_text().replace("mine.py:same ", "")


def test_a_denoiser_that_no_system_uses_gets_a_warning(recipe, data, caplog):
    for system, is_unused in ("baseline", True), ("mpe", False):
        recipe("--stop-stage", 0, config=f"corpus: {data}\nsnrs: 5\nrooms: []\nsystems: {system}\ndenoise: wiener")
        assert ("uses the denoiser" in caplog.text) == is_unused


def test_a_job_that_runs_out_of_memory_says_so(recipe, data, monkeypatch):
    def exhaust(args):
        raise MemoryError

    monkeypatch.setattr("edlasr.cli.train.run", exhaust)
    recipe(config=f"corpus: {data}\nsnrs: 5\nrooms: []\nsystems: baseline", fails="out of memory")


def test_the_papers_experiment_stands_beside_the_papers_figures(recipe, data, tmp_path):
    recipe("--config", "paper", "--corpus", data)
    rates = {row["system"]: row["wer"] for row in rows_of(tmp_path / "exp") if row["snr"] == 10}
    line = (tmp_path / "exp" / "tables" / "paper.csv").read_text().splitlines()[-1]
    assert line.startswith(f"'10 dB,{rates['baseline']:.1f},{rates['edl']:.1f},")
    assert line.endswith(",11.2,7.4,33.9")
    assert "the paper's Figure 1" in html.unescape((tmp_path / "exp" / "report.html").read_text())


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(x, rate):\n    return 1 / 0", "mine.py, line 2: the function failed with ZeroDivisionError"),
        ("def f(x, rate):\n    raise SystemExit", "line 2: the function failed with SystemExit"),
        ("def f(x): return x", "mine.py:f: the function failed with TypeError"),
        ("import no_such_thing", "line 1: the function failed with ModuleNotFoundError"),
        ("def f(", "SyntaxError"),
        ("g = 1", "has no function called f"),
        ("def f(x, rate): pass", "it returned NoneType"),
        ("def f(x, rate): return x, rate", "it returned tuple"),
        ("def f(x, rate): return x * float('nan')", "NaN"),
        ("def f(x, rate): return x[::2]", "was given 8000 samples and returned the shape .4000,."),
    ],
)
def test_a_denoiser_that_goes_wrong(source, message, tmp_path):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(UserError, match=message):
        enhancer_for(f"{tmp_path}/mine.py:f", [])(np.ones(8000, np.float32), 8000)


def test_seeds_are_whole_runs_with_their_spread_in_the_table(recipe, data, tmp_path, settings_of):
    config = f"corpus: {data}\nsnrs: 15\nrooms: []\nsystems: baseline\n"
    recipe(config=config + "seeds: [4, 5, 6]")
    rows = rows_of(tmp_path / "exp")
    rates = [row["wer"] for row in rows if row["snr"]]
    assert len({row["audio"] for row in rows if row["snr"]}) == 3
    assert f"{statistics.mean(rates):.1f} ± {statistics.stdev(rates):.1f}" in (tmp_path / "exp/RESULTS.md").read_text()

    (tmp_path / "again.yaml").write_text(json.loads((tmp_path / "exp" / "setup.json").read_text())["config"])
    original, again = (settings_of(tmp_path / name) for name in ("conf.yaml", "again.yaml"))
    assert again == original != replace(original, seeds=None)

    recipe(config=config + "seed: 5")
    assert rows_of(tmp_path / "exp") == [row for row in rows if row["seed"] == 5]
    assert not (tmp_path / "exp" / "seeds").exists()


def test_the_configs_in_the_manual(tmp_path, settings_of):
    for config in re.findall("```yaml\n(.*?)```", (RECIPES.parent / "docs" / "recipes.md").read_text(), re.DOTALL):
        (tmp_path / "c.yaml").write_text(config)
        assert settings_of(tmp_path / "c.yaml").chosen
