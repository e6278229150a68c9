import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from distributed import Client

from edlasr import UserError
from edlasr.cli.main import main
from edlasr.experiment.pool import Pool

CONFIG = "synthetic: {voices: 8, words: [bat, cat, hat, mat]}\nsnrs: [5]\nadapt: {iterations: 2}\n"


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


@pytest.fixture
def cluster(start, tmp_path):
    """A scheduler on loopback, its address, and a way to add a worker. They run in a folder of their own."""
    where = tmp_path / "scheduler.json"
    loopback = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        where,
    ]
    scheduler = start("distributed.cli.dask_scheduler", "--port", 0, *loopback)
    wait_for(lambda: where.exists() and where.read_text().endswith("}"))
    add_worker = partial(start, "distributed.cli.dask_worker", "--nthreads", 2, "--no-nanny", *loopback)
    return SimpleNamespace(scheduler=scheduler, address=json.loads(where.read_text())["address"], add_worker=add_worker)


def test_waiting_relative_paths_and_a_lost_scheduler(cluster, tmp_path, monkeypatch, caplog):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    Path("name").write_text("found")
    pool = Pool.of(None, cluster.address)
    assert "no workers yet" in caplog.text
    pool.submit("reading", Path("name").read_text)
    cluster.add_worker()
    assert pool.next_finished() == ("reading", "found")
    pool.submit("sleeping", partial(time.sleep, 100))
    cluster.scheduler.kill()
    with pytest.raises(UserError, match="lost the Dask scheduler"), closing(pool):
        pool.next_finished()


def test_a_cluster_gives_the_local_results_although_a_worker_is_killed(cluster, start, tmp_path):
    (tmp_path / "c.yaml").write_text(CONFIG)
    recipe = ["recipe", "isolated_words", "--config", str(tmp_path / "c.yaml"), "--exp"]
    workers = [cluster.add_worker() for _ in range(2)]
    assert main([*recipe, str(tmp_path / "local"), "--nj", "2"]) == 0

    run = start("edlasr", *recipe, tmp_path / "cluster", "--scheduler", cluster.address)
    with Client(cluster.address, set_as_default=False) as client:
        wait_for((tmp_path / "cluster" / "log" / "models" / "best.model.log").exists)
        process_of = client.run(os.getpid)
        for worker in workers:  # frozen, so that the victim cannot finish its work before it is killed
            worker.send_signal(signal.SIGSTOP)
        time.sleep(0.5)  # for what they had sent to reach the scheduler
        held = {process_of[address]: tasks for address, tasks in client.processing().items()}
    victim, survivor = sorted(workers, key=lambda worker: not held[worker.pid])
    assert held[victim.pid]
    victim.kill()
    survivor.send_signal(signal.SIGCONT)
    assert run.wait(300) == 0
    for name in "results.json", "models/best.model", "env/model-edl/street_5.env":
        assert (tmp_path / "cluster" / name).read_bytes() == (tmp_path / "local" / name).read_bytes()
