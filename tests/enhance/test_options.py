"""ε and τ, from each place where they can be given."""

import json

import numpy as np
import pytest
import soundfile

from edlasr import denoise
from edlasr.enhance.settings import MPE_METHODS, DenoiseSettings
from edlasr.errors import UserError
from edlasr.experiment.config import RECIPES, resolve
from edlasr.experiment.denoising import Denoising, DenoisingSettings


@pytest.fixture
def noisy(sentence, rng):
    return np.float32(sentence[:8000] + 0.03 * rng.standard_normal(8000))


@pytest.fixture
def recipe_options(tmp_path):
    """Gives the options that a config file makes the recipe pass to `edlasr quality`."""

    def options(config):
        path = tmp_path / "c.yaml"
        path.write_text(f"noises: pink\nsnrs: 5\nrealisations: 1\n{config}")
        settings = resolve(DenoisingSettings, "denoising", RECIPES / "denoising", tmp_path, str(path), {})[0]
        return next(Denoising(settings, tmp_path).variables()).options["pink"]

    return options


@pytest.mark.parametrize(("preset", "usual"), [("best", {"epsilon": 0.1}), ("paper", {"epsilon": 3, "tau": 3})])
def test_the_presets_have_the_documented_values(preset, usual, noisy):
    np.testing.assert_array_equal(denoise(noisy, 8000, preset=preset, **usual), denoise(noisy, 8000, preset=preset))


def test_mpe_2_without_neighbours_is_mpe_1(noisy):
    alone = denoise(noisy, 8000, "mpe-2-g", "paper", tau=0)
    np.testing.assert_array_equal(alone, denoise(noisy, 8000, "mpe-1-g", "paper"))


@pytest.mark.parametrize(
    ("method", "preset", "option", "message"),
    [
        ("wiener", "best", {"epsilon": 3}, "epsilon does nothing with wiener"),
        ("bnmf", "paper", {"epsilon": 3}, "epsilon does nothing with bnmf"),
        ("lsa", "paper", {"tau": 3}, "tau does nothing with lsa"),
        ("mpe-1-gmm", "paper", {"tau": 0}, "tau does nothing with mpe-1-gmm"),
        ("mpe-2-g", "best", {"tau": 3}, "tau does nothing with the preset best"),
        ("mpe-2-g", "best", {"epsilon": 0}, "epsilon must be a number from 0.01 to 8"),
        ("mpe-2-g", "paper", {"epsilon": 0.05}, "epsilon must be a number from 0.1 to 8"),
        *[("mpe-1-g", "best", {"epsilon": bad}, "epsilon must be") for bad in (9, np.nan, np.inf, "3", True)],
        *[("mpe-2-g", "paper", {"tau": bad}, "tau must be a whole number from 0 to 50") for bad in (-1, 51, 1.5)],
    ],
)
def test_an_idle_or_bad_option_is_refused(method, preset, option, message):
    with pytest.raises(UserError, match=message):
        DenoiseSettings(method, preset, **option)


def test_the_denoise_command(noisy, tmp_path, edlasr):
    soundfile.write(tmp_path / "in.wav", noisy, 8000, "FLOAT")
    command = ["denoise", tmp_path / "in.wav", "-o", tmp_path / "out.wav", "--epsilon", 1.5, "--tau", 1]
    edlasr(*command, fails="tau does nothing with the preset best")
    assert not (tmp_path / "out.wav").exists()
    edlasr(*command, "--preset", "paper")
    expected = denoise(noisy, 8000, preset="paper", epsilon=1.5, tau=1)
    np.testing.assert_array_equal(soundfile.read(tmp_path / "out.wav")[0], expected)


def test_the_recipe_changes_only_the_published_methods_that_have_them(recipe_options, sentence, tmp_path, edlasr):
    (tmp_path / "speech").mkdir()
    for name in "ab":
        soundfile.write(tmp_path / "speech" / f"{name}.wav", sentence[:12000], 8000)
    soundfile.write(tmp_path / "noise.wav", np.random.default_rng(0).normal(0, 0.1, 8000), 8000)

    def measure(config):
        options = [*recipe_options(config), "--noise", tmp_path / "noise.wav"]  # a short one is quick to fit
        edlasr("quality", tmp_path / "speech", "-o", tmp_path / "q.json", "--jobs", 1, *options)
        return json.loads((tmp_path / "q.json").read_text())

    usual = measure("")
    for config, changed in {"epsilon: 2": set(MPE_METHODS), "tau: 0": {"mpe-2-g", "mpe-2-gmm"}}.items():
        assert {row["system"] for row in measure(config) if row not in usual} == changed


@pytest.mark.parametrize("config", ["epsilon: 0", "epsilon: nan", "tau: 51", "tau: 1.5"])
def test_the_recipe_refuses_a_bad_value_before_it_starts(config, recipe_options):
    with pytest.raises(UserError, match=f"c.yaml: .*{config.split(':')[0]}"):
        recipe_options(config)
