import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import soundfile

from edlasr.hmm.jsgf import compile_grammar

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    found = re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert found
    return found


@pytest.fixture
def _desk(corpus, unseen, chatter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my_words").symlink_to(corpus)
    for number in 1, 2:
        soundfile.write(f"room_{number}.wav", np.concatenate(chatter[number::4]), 8000)
    soundfile.write(
        "recording.wav", np.concatenate([unseen.clean[4], unseen.noise[:8000] / 100, unseen.clean[5]]), 8000
    )


@pytest.mark.usefixtures("_desk")
def test_the_tutorial(edlasr):
    Path("commands.jsgf").write_text(blocks("tutorial.md", "jsgf")[0])
    outputs = [edlasr(*shlex.split(line)[1:]) for block in blocks("tutorial.md", "sh") for line in block.splitlines()]
    assert "recording.wav\twindow zoom in\n" in outputs
    assert '"slots": {"target": "window"}' in outputs[-1]
    audio = np.pad(soundfile.read("recording.wav", dtype="int16")[0], (0, 8000)).tobytes()
    done = subprocess.run([sys.executable, "-c", *blocks("tutorial.md", "python")], input=audio, capture_output=True)
    assert done.stdout == b"Zooming in on the window\n", done.stderr


@pytest.mark.usefixtures("_desk")
def test_the_python_page():
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert [found.word for found in names["live"]] == ["window", "zoom in"]


def test_the_example_config(tmp_path, settings_of):
    (tmp_path / "c.yaml").write_text(blocks("recipes.md", "yaml")[0])
    settings = settings_of(tmp_path / "c.yaml")
    assert settings.recorded["cafe"].test == tmp_path / "cafe" / "test"


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("recipes/*/README.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page}: {target}"


def test_the_functions_that_the_manual_names_exist():
    named = [
        one
        for page in ROOT.glob("docs/*.md")
        for one in re.findall(r"(?<![$\w])(\w+)/(\w+)\.py:(\w+)", page.read_text())
    ]
    assert len(named) > 20
    for folder, module, name in named:
        assert hasattr(import_module(f"edlasr.{folder}.{module}"), name), f"{folder}/{module}.py:{name}"


def test_the_example_grammar():
    words = ["set", "please", "lights", "on", "lights_off", "zero", "one", "two", "three", "four"]
    assert compile_grammar(blocks("grammars.md", "jsgf")[0], words, 1, 0).graph.weight_of((0, 9, 7, 1)) == 0
