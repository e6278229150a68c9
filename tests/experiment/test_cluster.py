import json
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from edlasr.cli.main import main

CONFIG = "synthetic: {voices: 8, words: [bat, cat, hat, mat]}\nsnrs: [10, 5]\nadapt: {iterations: 2}\n"


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def run(*arguments):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-m", *map(str, arguments)], cwd=tmp_path))
            stack.callback(process.kill)
            return process

        yield run


def test_a_cluster_gives_the_local_results_although_a_worker_is_killed(start, tmp_path):
    (tmp_path / "c.yaml").write_text(CONFIG)
    recipe, where = (
        ["recipe", "isolated_words", "--config", str(tmp_path / "c.yaml"), "--exp"],
        tmp_path / "scheduler.json",
    )
    loopback = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        where,
    ]
    start("distributed.cli.dask_scheduler", "--port", 0, *loopback)
    workers = [start("distributed.cli.dask_worker", "--nthreads", 1, "--no-nanny", *loopback) for _ in range(2)]
    assert main([*recipe, str(tmp_path / "local"), "--nj", "2"]) == 0

    wait_for(where.exists)
    run = start("edlasr", *recipe, tmp_path / "cluster", "--scheduler", json.loads(where.read_text())["address"])
    wait_for(lambda: run.poll() is not None or (tmp_path / "cluster" / "models" / "cmn.model").exists())
    time.sleep(0.5)
    assert run.poll() is None
    workers[0].kill()
    assert run.wait(300) == 0
    for name in "results.json", "models/best.model", "env/model-edl/street_5.env":
        assert (tmp_path / "cluster" / name).read_bytes() == (tmp_path / "local" / name).read_bytes()
