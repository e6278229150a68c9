import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version

import numpy as np
import pytest


def rewrite(source, target, change):
    arrays = dict(np.load(source))
    meta = json.loads(arrays["meta"].tobytes())
    change(meta, arrays)
    with target.open("wb") as file:
        np.savez(file, **arrays | {"meta": np.frombuffer(json.dumps(meta).encode(), np.uint8)})


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_adapt_decode_and_score(preset, models, data, tmp_path, edlasr):
    edlasr("adapt", models[preset], data / "dev", data / "test", "-o", tmp_path / "env", "--iterations", 2)
    (tmp_path / "bare").mkdir()
    shutil.copy(data / "test" / "wav.scp", tmp_path / "bare")
    (tmp_path / "bare" / "text").write_bytes(b"\xff decoding must not read this")
    edlasr("decode", models[preset], tmp_path / "bare", "--env", tmp_path / "env", "-o", tmp_path / "hyp")
    assert float(edlasr("score", data / "test" / "text", tmp_path / "hyp").split()[1]) < 10


@pytest.mark.parametrize("options", [["--preset", "paper", "--denoise", "mpe-2-g"], ["--epochs", 3]])
def test_the_number_of_jobs_changes_nothing(options, data, tmp_path, edlasr):
    for jobs in 1, 3:
        edlasr("train", data / "train", "-o", tmp_path / f"model{jobs}", "--jobs", jobs, *options)
    assert (tmp_path / "model1").read_bytes() == (tmp_path / "model3").read_bytes()


def test_combinations_that_a_model_cannot_serve(models, data, tmp_path, edlasr):
    decode = ["decode", models["paper"], data / "test", "-o", tmp_path / "hyp"]
    edlasr(*decode, "--compensation", "model", fails="--preset best")
    edlasr("adapt", models["best"], data / "dev", "-o", tmp_path / "env", "--published", fails="--preset paper")
    edlasr("adapt", models["best"], data / "dev", "-o", tmp_path / "env", "--iterations", 0)
    edlasr(*decode, "--env", tmp_path / "env", fails="learnt for another model")
    edlasr(*decode, "--env", models["paper"], fails="this is an edlasr model file")
    assert not (tmp_path / "hyp").exists()


def test_an_adaptation_word_with_no_model(models, data, tmp_path, edlasr):
    shutil.copytree(data / "dev", tmp_path / "dev")
    (tmp_path / "dev" / "text").write_text((data / "dev" / "text").read_text().replace(" cat", " dog"))
    edlasr("adapt", models["paper"], tmp_path / "dev", "-o", tmp_path / "env", fails="the word dog has no model")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda meta, _: meta.update(version=99), "upgrade edlasr"),
        (lambda _, arrays: arrays.pop("hmms.stay"), "damaged"),
        (lambda _, arrays: arrays["hmms.first_gaussian"].fill(10**9), "damaged"),
        (lambda _, arrays: arrays.update({"hmms.stay": np.array([print], object)}), "damaged"),
    ],
)
def test_bad_model_files(change, message, models, data, tmp_path, edlasr):
    rewrite(models["best"], tmp_path / "model", change)
    edlasr("decode", tmp_path / "model", data / "test", "-o", tmp_path / "hyp", fails=message)


def test_a_truncated_model_leaves_the_earlier_result(models, data, tmp_path, edlasr):
    (tmp_path / "model").write_bytes(models["best"].read_bytes()[:5000])
    (tmp_path / "hyp").write_text("earlier")
    edlasr("decode", tmp_path / "model", data / "test", "-o", tmp_path / "hyp", fails="model: truncated")
    assert (tmp_path / "hyp").read_text() == "earlier"


@pytest.mark.parametrize("detour", ["", "missing/../"])
@pytest.mark.parametrize(
    "command",
    [
        "decode model data -o {}data/text",
        "decode model data -o {}model",
        "decode model data -o {}in.wav",
        "align model data -o {}data/text",
        "adapt model data -o {}model",
        "enroll model data -o {}model",
        "train data -o {}data/wav.scp",
        "features data -o {}linked",
        "denoise in.wav -o {}in.wav",
        "denoise in.wav -o {}.",
        "denoise linked -o {}linked",
        "denoise in.wav -o out.wav --method mpe-2-gmm --save-noise {}in.wav",
        "threshold model data --background in.wav -o {}linked/plot.png",
        "prepare kaldi --no-split -o {}kaldi",
    ],
)
def test_no_output_replaces_an_input(command, detour, models, corpus, tmp_path, edlasr, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(models["paper"], "model")
    shutil.copy(corpus / "cat" / "v1_1.wav", "in.wav")
    for folder in "data", "kaldi/train", "linked":
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "wav.scp").write_text("a in.wav\n")
        (tmp_path / folder / "text").write_text("a cat\n")
    for name in "feats.scp", "plot.png", "a.wav":
        (tmp_path / "linked" / name).symlink_to("../in.wav")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    edlasr(*command.format(detour).split(), fails="would overwrite the input")
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_an_unknown_option_is_fatal(edlasr):
    with pytest.raises(SystemExit, match="2"):
        edlasr("score", "ref", "hyp", "--mode")


def test_an_unwritable_output_is_found_before_the_work(data, tmp_path, edlasr, monkeypatch):
    monkeypatch.setattr("edlasr.estimator.training.train", lambda *_: pytest.fail("it trained first"))
    (tmp_path / "file").touch()
    edlasr("train", data / "train", "-o", tmp_path / "file" / "model", fails="model: cannot write")
    edlasr("train", data / "train", "-o", tmp_path, fails="not an ordinary file")


def test_a_denoiser_that_cannot_run_in_the_front_end_is_refused(data, tmp_path, edlasr):
    edlasr("train", data / "train", "-o", tmp_path / "model", "--denoise", "mpe-2-gmm", fails="use mpe-2-g")


def test_a_model_cannot_claim_more_memory_than_its_size(models, data, tmp_path, edlasr):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (10**9, 10**9)})
    for content, cause in (header.getvalue(), "smaller than its shape"), (bytes(50_000_000), "far larger"):
        shutil.copy(models["paper"], tmp_path / "model")
        with zipfile.ZipFile(tmp_path / "model", "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("unused.npy", content)
        edlasr("decode", tmp_path / "model", data / "test", "-o", tmp_path / "hyp", fails=cause)


def test_the_version_and_a_closed_pipe(models, utterances):
    command = [sys.executable, "-m", "edlasr"]
    assert subprocess.check_output([*command, "--version"], text=True) == f"edlasr {version('edlasr')}\n"
    reading, writing = os.pipe()
    os.close(reading)
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    for arguments in ["recognize", models["best"], utterances[0].source], ["--help"]:
        done = subprocess.run([*command, *arguments], stdout=writing, stderr=subprocess.PIPE, env=buffered)
        assert b"Error" not in done.stderr
    os.close(writing)


def test_ctm_ids_are_sorted_and_distinct(models, corpus, tmp_path, edlasr):
    def ids(*paths):
        return [line.split()[0] for line in edlasr("recognize", models["best"], *paths, "--ctm").splitlines()]

    assert ids(corpus / "no" / "v2_1.wav", corpus / "no" / "v1_1.wav") == ["v1_1", "v2_1"]
    assert ids(corpus / "no" / "v1_1.wav", corpus / "cat" / "v1_1.wav") == ["cat-v1_1", "no-v1_1"]
    edlasr("recognize", models["best"], *[corpus / "no" / "v1_1.wav"] * 2, "--ctm", fails="is given twice")
