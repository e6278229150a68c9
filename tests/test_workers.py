import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile

from edlasr import UserError
from edlasr.workers import Workers

NESTED = """
import multiprocessing, joblib
from edlasr.workers import Workers

def inner(_):
    return list(Workers(2).map(abs, [-1, -2]))

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(inner, [0]), joblib.Parallel(2)(joblib.delayed(inner)(n) for n in range(2)))
"""


def test_processes_keep_the_order_of_the_work():
    assert list(Workers(2).map(abs, range(0, -50, -1))) == list(range(50))


def test_a_dead_worker_is_a_clear_error_and_the_pool_recovers():
    with pytest.raises(UserError, match="worker process died"):
        list(Workers(2).map(os._exit, [1, 1]))
    assert list(Workers(2).map(abs, [-1, -2])) == [1, 2]


def test_workers_start_on_demand(monkeypatch):
    assert set(Workers(2, on_demand=True).run([os.getpid] * 9)) == {os.getpid()}
    monkeypatch.setattr("edlasr.workers.WORTH_STARTING_SECONDS", 1e-9)
    first, *others = Workers(2, on_demand=True).run([os.getpid] * 9)
    assert len(others) == 8
    assert first == os.getpid() not in others


def test_a_containers_quota_limits_the_workers(tmp_path, monkeypatch):
    """The machine has 64 cores, and its cgroup allows the time of two."""
    (tmp_path / "cpu.max").write_text("200000 100000\n")
    redirected = {"/sys/fs/cgroup/cpu.max": tmp_path / "cpu.max"}
    real_open, real_exists = open, os.path.exists
    monkeypatch.setattr("builtins.open", lambda path, *a, **k: real_open(redirected.get(path, path), *a, **k))
    monkeypatch.setattr(os.path, "exists", lambda path: real_exists(redirected.get(path, path)))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    assert Workers().count == 2
    assert Workers(5).count == 5


def test_one_core_keeps_the_work_in_this_process(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr("edlasr.workers.WORTH_STARTING_SECONDS", 1e-9)
    assert list(Workers(on_demand=True).run([os.getpid] * 9)) == [os.getpid()] * 9


def test_short_work_does_not_import_joblib():
    script = (
        "import sys, edlasr.workers as jobs; list(jobs.Workers(on_demand=True).map(abs, [1, 2])); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "joblib" not in modules


def test_workers_follow_the_current_folder(tmp_path, monkeypatch):
    for name in "first", "second":
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        Path("same").write_text(name)
        assert list(Workers(2).map(Path.read_text, [Path("same")] * 4)) == [name] * 4


def test_nesting_in_other_pools_finishes(tmp_path):
    (tmp_path / "nested.py").write_text(NESTED)
    done = subprocess.run([sys.executable, tmp_path / "nested.py"], capture_output=True, text=True, timeout=120)
    assert done.stdout == "[[1, 2]] [[1, 2], [1, 2]]\n"


def test_ctrl_c_stops_the_workers_and_leaves_no_litter(tmp_path, rng):
    (tmp_path / "in").mkdir()
    soundfile.write(tmp_path / "in" / "0.wav", np.tile(rng.normal(size=48000) / 9, 300), 48000)
    for number in range(1, 8):
        os.link(tmp_path / "in" / "0.wav", tmp_path / "in" / f"{number}.wav")
    command = [sys.executable, "-m", "edlasr", "denoise", "in", "-o", "out", "--jobs", "2"]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs inherit an ignored SIGINT
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, start_new_session=True, preexec_fn=heed
    ) as process:
        while not list(tmp_path.glob("out/.part-*")):
            assert process.poll() is None
            time.sleep(0.01)
        for _ in range(2):
            os.killpg(process.pid, signal.SIGINT)
            time.sleep(0.02)
        errors = process.communicate(timeout=120)[1]  # this waits for the workers too, which share the pipe
    assert (process.returncode, errors) == (130, b"")
    assert not list((tmp_path / "out").iterdir())
