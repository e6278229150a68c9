import re
import subprocess
import sys
from pathlib import Path

import edlasr

LAYERS = [
    "audio",
    "corpus",
    "enhance",
    "features",
    "hmm",
    "gmm",
    "compensation",
    "acoustic",
    "training",
    "recognition",
    "listening",
    "edl",
    "estimator",
    "evaluation",
    "report",
    "experiment",
    "cli",
]


def test_each_folder_imports_only_from_those_before_it():
    for place, layer in enumerate(LAYERS):
        for path in (Path(edlasr.__file__).parent / layer).glob("*.py"):
            assert not set(re.findall(r"from edlasr\.(\w+)", path.read_text())) & set(LAYERS[place + 1 :]), path


def test_only_training_and_edl_import_a_kind_of_acoustic_model():
    for layer in set(LAYERS[LAYERS.index("recognition") :]) - {"edl"}:  # it has an objective for each domain
        for path in (Path(edlasr.__file__).parent / layer).glob("*.py"):
            assert set(re.findall(r"from edlasr\.acoustic\.(\w+)", path.read_text())) <= {
                "protocol",
                "kinds",
                "options",
            }, path


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "edlasr", *map(str, arguments)]
    return set(
        re.findall(r"\| +(\w+)$", subprocess.run(command, capture_output=True, text=True, check=True).stderr, re.M)
    )


def test_help_does_not_import_numpy():
    assert "numpy" not in imported_by("train", "--help")


def test_decoding_imports_none_of_the_heavy_libraries(models, data, tmp_path):
    imported = imported_by("decode", models["best"], data / "test", "-o", tmp_path / "hyp")
    assert "numba" in imported
    assert not imported & {"sklearn", "hmmlearn", "matplotlib", "python_speech_features"}
