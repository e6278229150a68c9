"""Kernels are never stale, and a cache that cannot be used does not stop a run."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from edlasr.compiled import fast_exp, fast_log
from edlasr.sources import PACKAGE

KERNEL = """
from edlasr.compiled import HALF, kernel

@kernel
def halve(x):
    return HALF * x
"""


def test_the_vectorised_exp_and_log_match_numpy():
    for x in np.geomspace(1e-6, 79, 200, dtype=np.float32):
        assert fast_exp(-x) == pytest.approx(np.exp(-float(x)), rel=2e-5, abs=0)
        assert fast_log(x) == pytest.approx(np.log(float(x)), abs=2e-6)


@pytest.fixture
def run(tmp_path):
    """Runs a kernel in a copy of the package. Returns its result, and whether it had to be compiled."""
    shutil.copytree(PACKAGE, tmp_path / "edlasr", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "edlasr" / "trial.py").write_text(KERNEL)
    code = "import logging; logging.basicConfig(level='INFO'); from edlasr.trial import halve; print(halve(8.0))"
    usual = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}

    def call(**variables):
        command = [sys.executable, "-B", "-c", code]
        done = subprocess.run(command, cwd=tmp_path, env=usual | variables, capture_output=True, text=True, check=True)
        return float(done.stdout), "Compiling" in done.stderr

    return call


def test_a_change_in_another_file_recompiles(run, tmp_path):
    assert [run(), run()] == [(4, True), (4, False)]
    source = tmp_path / "edlasr" / "compiled.py"
    source.write_text(source.read_text().replace("float32(0.5)", "float32(0.25)"))
    assert run() == (2, True)


def test_a_damaged_cache_is_replaced(run, tmp_path):
    run()
    (stored,) = tmp_path.rglob("*.nbc")
    stored.write_bytes(stored.read_bytes()[:100])
    assert [run(), run(), run()] == [(4, True), (4, True), (4, False)]


def test_with_nowhere_to_write(run, tmp_path):
    (blocked := tmp_path / "edlasr" / "__pycache__").touch()  # a file in a folder's place stops even root
    assert run(HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (4, True)
