"""Live input stops at Ctrl-C, and a process's odd surroundings get one message."""

import fcntl
import io
import os
import signal
import subprocess
import sys
import termios
import time

import numpy as np
import pytest
import soundfile

EDLASR = [sys.executable, "-m", "edlasr"]


def recording(kind):
    file = io.BytesIO()
    soundfile.write(file, np.random.default_rng(0).integers(-99, 99, 24000, np.int16), 8000, format=kind)
    return file.getvalue()


@pytest.mark.parametrize(
    ("source", "kind", "count"),
    [
        ("-", "WAV", 2),  # too few bytes to tell the format
        ("-", "WAV", 30),  # half a header
        ("-", "WAV", None),
        ("-", "FLAC", None),
        ("-", "OGG", None),
        ("-", "MP3", None),
        ("raw", "WAV", None),
        ("fifo", "WAV", 0),
        ("fifo", "WAV", None),
    ],
)
def test_ctrl_c_stops_live_input(source, kind, count, models, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    arguments = {"-": ["-"], "raw": ["-", "--rate", "8000"], "fifo": [tmp_path / "fifo"]}[source]
    with subprocess.Popen(
        [*EDLASR, "recognize", models["paper"], *arguments],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    ) as process:
        with (tmp_path / "fifo").open("wb") if source == "fifo" else process.stdin as pipe:
            pipe.write(recording(kind)[44 if source == "raw" else 0 : count])
            pipe.flush()
            while process.poll() is None and any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4))):
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            status = process.wait(60)  # with the pipe still open
        assert (status, process.stderr.read()) == (130, b"")


def run_with_garbage(method, statement, then):
    """The status and the errors of a command that makes and drops an object, and then runs the statement `then`."""
    code = f"""if True:
        import signal, sys
        from edlasr.cli import main, recognize

        class Garbage:
            def __init__(self):
                self.built()
                self.handle = None

            def __del__(self):
                self.dropped()
                del self.handle

            built = dropped = lambda self: None

            def {method}(self):
                {statement}

        def run(args):
            Garbage()
            {then}

        recognize.run = run
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.exit(main.command())
    """
    command = [sys.executable, "-c", code, "recognize", "model", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        return process.wait(60), process.stderr.read()


def test_ctrl_c_that_lands_in_a_destructor_is_not_lost():
    assert run_with_garbage("dropped", "signal.raise_signal(signal.SIGINT)", "sys.stdin.read()") == (130, b"")


def test_ctrl_c_that_leaves_an_object_half_built_is_quiet():
    assert run_with_garbage("built", "signal.raise_signal(signal.SIGINT)", "sys.stdin.read()") == (130, b"")


def test_without_ctrl_c_a_failing_destructor_is_shown():
    status, errors = run_with_garbage("dropped", "1 / 0", "pass")
    assert status == 0
    assert b"ZeroDivisionError" in errors


def test_closed_standard_input(models):
    command = [*EDLASR, "recognize", models["paper"], "-"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=lambda: os.close(0))
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "standard input: is closed" in done.stderr


def test_closed_standard_output(tmp_path):
    (tmp_path / "a.wav").write_bytes(recording("WAV"))
    command = [*EDLASR, "denoise", tmp_path / "a.wav", "-o", tmp_path / "b.wav"]
    done = subprocess.run(command, stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, file names are Unicode in every locale")
def test_a_name_that_the_locale_cannot_hold(corpus, tmp_path):
    (tmp_path / "c.yaml").write_text("systems: [baseline]\nrooms: [{name: café, t60: 0.3}]\n", encoding="utf-8")
    options = ["--config", tmp_path / "c.yaml", "--exp", tmp_path / "exp", "--corpus", corpus, "--nj", "1"]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [*EDLASR, "recipe", "isolated_words", "--pattern", "{speaker}_{take}", *options]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | locale)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert "caf\\xe9" in done.stderr.splitlines()[-1]
    assert "PYTHONUTF8=1" in done.stderr.splitlines()[-1]
