import logging
import os
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import soundfile
from kaldialign import edit_distance

from edlasr import NetworkOptions, Recognizer, UserError
from edlasr.acoustic.network import network_input
from edlasr.acoustic.vts import VtsGmm
from edlasr.corpus.noise import add_noise
from edlasr.edl.saved import Saved
from edlasr.hmm.graph import list_of
from edlasr.recognition.decoding import Decoder
from edlasr.training import settings

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="training a network needs the `hybrid` extra")

TINY = NetworkOptions(width=16, layers=1, epochs=3)


@pytest.fixture(scope="module")
def path(data, tmp_path_factory):
    from edlasr.cli.main import main

    path = tmp_path_factory.mktemp("hybrid") / "words.model"
    train = ["train", data / "train", "-o", path, "--preset", "hybrid", "--epochs", 20, "--network-epochs", 250]
    assert main([*map(str, train), "--jobs", "1"]) == 0
    assert list(path.parent.iterdir()) == [path]
    return path


@pytest.fixture
def hybrid(path):
    return Recognizer.load(path, sample_rate=8000)


def test_the_network_alone_knows_new_voices_and_does_no_harm(hybrid, models, unseen):
    best = Recognizer.load(models["best"], sample_rate=8000)
    assert hybrid.score(unseen.noisy, unseen.words) >= best.score(unseen.noisy, unseen.words)
    assert (hybrid.predict(unseen.noisy, speakers=np.arange(96) // 6) == unseen.words).mean() > 0.9
    model, right = hybrid.model_, []
    for clip, word in zip(unseen.clean, unseen.words, strict=True):
        posteriors = np.exp(model.acoustic.network.log_posteriors(model.front_end.spectrum(clip, 8000)))
        right.append(model.spelt(posteriors[:, 2:].sum(axis=0).reshape(6, 8).sum(axis=1).argmax()) == word)
    assert np.mean(right) > 0.9


def test_the_score_of_a_path_is_that_of_the_gmms_plus_that_of_the_network(hybrid, unseen):
    acoustic, spectrum = hybrid.model_.acoustic, hybrid.model_.front_end.spectrum(unseen.noisy[1], 8000)
    passes = acoustic.passes(spectrum, list_of(((1,),)))
    done, frames, states = passes.full[1], np.arange(len(spectrum)), passes.states
    own = done.found.path(0).states
    stay = done.found.topology.stay[own]
    transitions = np.log(np.where(np.diff(own, append=-1) == 0, stay, 1 - stay))[own != 0].sum()
    first, count = acoustic.word_models.topology.first_state[1], acoustic.word_models.topology.state_counts[1]
    outputs = np.where(states == 0, 0, 2 + 8 + (states - first) * 8 // count)
    network = acoustic.network.log_posteriors(spectrum)[frames, outputs]
    expected = done.likelihoods.state_scores[frames, own].sum() + transitions + acoustic.network.weight * network.sum()
    assert done.found.scores[0] == pytest.approx(expected, abs=0.1)


def test_with_no_weight_it_is_the_gmms(hybrid, unseen):
    model = hybrid.model_
    muted = replace(model.acoustic, network=replace(model.acoustic.network, weight=0))
    gmms, spectrum = VtsGmm(muted.models, muted.cepstra, muted.options), model.front_end.spectrum(unseen.noisy[0], 8000)
    np.testing.assert_array_equal(*(Decoder(model, one, model.graph).decode(spectrum).scores for one in (muted, gmms)))


def test_the_export_is_the_network_at_any_length(rng):
    import torch

    from edlasr.acoustic.network import Network
    from edlasr.training.tdnn import Tdnn, to_onnx

    tdnn = Tdnn(7, NetworkOptions(width=16))
    tdnn(torch.randn(200, 23, 3))  # gives the batch normalisation some statistics
    graph = to_onnx(tdnn)
    assert b".py" not in graph
    for frames in 1, 2, 7, 300:
        spectrum = -8 * rng.random((frames, 24), np.float32)
        planes = np.pad(network_input(spectrum), [(0, frames % 2), (0, 0), (0, 0)], "edge")
        expected = tdnn(torch.from_numpy(planes)).log_softmax(1).detach().numpy().repeat(2, axis=0)[:frames]
        np.testing.assert_allclose(
            Network(graph, 1).log_posteriors(spectrum), expected, atol=3e-3
        )  # its weights are float16


@pytest.mark.parametrize("shape", [(16, 48), (48, 16), (16, 16)])
@pytest.mark.parametrize(("dtype", "tolerance"), [("bfloat16", 0), ("float32", 0.05)])
def test_muon_moves_a_matrix_as_pytorchs_does(shape, dtype, tolerance, rng):
    import torch

    from edlasr.training.muon import Muon

    start, *gradients = torch.from_numpy(rng.standard_normal((6, *shape), np.float32))
    ours, theirs = (torch.nn.Parameter(start.clone()) for _ in range(2))
    optimisers = {
        ours: Muon([ours], 0.01, 0.05, getattr(torch, dtype)),
        theirs: torch.optim.Muon([theirs], 0.01, 0.05, adjust_lr_fn="match_rms_adamw"),
    }
    for gradient in gradients:
        for matrix, optimiser in optimisers.items():
            matrix.grad = gradient.clone()
            optimiser.step()
    assert (ours - theirs).norm() <= tolerance * (theirs - start).norm()


@pytest.mark.parametrize("has_bfloat16", [False, True])
def test_training_uses_bfloat16_only_if_the_processor_has_it(has_bfloat16, unseen, monkeypatch):
    import torch

    class Watcher(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            if function in dtypes and type(result) is torch.Tensor:  # the export traces with a subclass
                dtypes[function].add(result.dtype)
            return result

    dtypes = {torch.nn.functional.linear: set(), torch.addmm: set()}  # the network's products, and Muon's
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_bfloat16})
    with Watcher():
        Recognizer("hybrid", epochs=0, network=TINY, sample_rate=8000).fit(unseen.clean[:24], unseen.words[:24])
    assert list(dtypes.values()) == [{torch.bfloat16 if has_bfloat16 else torch.float32}] * 2


def test_grammars_alignment_streams_and_rejection(hybrid, unseen, chatter):
    audio = np.concatenate([unseen.clean[4], unseen.noise[:4000] / 100, unseen.clean[5]])
    assert hybrid.predict([audio], grammar="public <a> = (no | window) (cat | zoom in);")[0] == ["window", "zoom in"]
    (_, _, first_end), (_, second_start, _) = hybrid.align(audio, ["window", "zoom in"])
    assert first_end < len(unseen.clean[4]) / 8000 < second_start - 0.4
    stream = hybrid.stream(8000)
    live = [word for start in range(0, len(audio), 400) for word in stream.feed(audio[start : start + 400])]
    assert [one.word for one in live + stream.finish()] == ["window", "zoom in"]
    assert sum(len(hybrid.recognize(one)) for one in chatter) <= 1
    assert not hybrid.recognize(np.zeros(8000))


def test_environments_and_enrolment(hybrid, unseen, tmp_path):
    hybrid.adapt(unseen.noisy[:48], unseen.words[:48], 2, check=False).enroll(unseen.clean[:6], unseen.words[:6])
    hybrid.save(tmp_path / "model")
    again = Recognizer.load(tmp_path / "model", sample_rate=8000)
    np.testing.assert_array_equal(*(one.predict_proba(unseen.noisy[48:]) for one in (again, hybrid)))
    assert again.score(unseen.noisy[48:], unseen.words[48:]) > 0.9
    with pytest.raises(UserError, match="cannot take new words"):
        again.enroll(unseen.clean[:18:6], ["new"] * 3)


def test_the_network_removes_errors_in_strings(strings, unseen, rng):
    hybrid = Recognizer("hybrid", epochs=5, network=NetworkOptions(width=64, epochs=60), sample_rate=8000)
    model = hybrid.fit(strings.clean[:100], strings.said[:100]).model_
    muted = replace(model, acoustic=replace(model.acoustic, network=replace(model.acoustic.network, weight=0.0)))
    clips = [add_noise(clip, 8000, unseen.noise, 0, rng) for clip in strings.clean[100:] * 3]
    spectra = [model.front_end.spectrum(clip, 8000) for clip in clips]

    def errors(own):
        heard = [own.transcript(Decoder.of(own).decode(one).words).split() for one in spectra]
        return sum(edit_distance(*pair)["total"] for pair in zip(strings.said[100:] * 3, heard, strict=True))

    assert errors(model) < 0.9 * errors(muted)


def test_a_recorded_noise_in_training_helps_in_that_noise(unseen, tmp_path, rng):
    hertz = 1200 + 700 * np.sin(2 * np.pi * 3 * np.arange(40 * 8000) / 8000)
    heard, unheard = np.split(np.float32(np.sin(2 * np.pi * np.cumsum(hertz) / 8000)), 2)
    soundfile.write(tmp_path / "siren.wav", heard / 2, 8000)
    test = [add_noise(clip, 8000, unheard, -5, rng) for clip in unseen.clean[48:] * 4], unseen.words[48:] * 4
    recognizer = Recognizer("hybrid", epochs=10, network=NetworkOptions(width=64, epochs=150), sample_rate=8000)
    without, with_noise = (
        1 - recognizer.fit(unseen.clean[:48], unseen.words[:48], noise_dir=folder).score(*test)
        for folder in (None, tmp_path)
    )
    assert with_noise < 0.7 * without


def test_an_interrupted_training_resumes_to_the_same_model(unseen, tmp_path, monkeypatch, caplog):
    from edlasr.training import network

    def fit(seed=0):
        recognizer = Recognizer("hybrid", epochs=0, network=replace(TINY, epochs=12), seed=seed, sample_rate=8000)
        return recognizer.fit(unseen.clean[:24], unseen.words[:24], checkpoint=tmp_path / "progress").model_.acoustic

    def interrupted(seed=0):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(network, "CHECKPOINT_SECONDS", 0)
            patch.setattr(network.NetworkData, "batch", lambda data, step: batch(data, step) if step < 2 else stop())
            fit(seed)

    def stop():
        raise KeyboardInterrupt

    batch, whole = network.NetworkData.batch, fit().network.graph
    caplog.set_level(logging.INFO, "edlasr")
    interrupted(seed=1)
    interrupted()
    assert "from step" not in caplog.text  # the first checkpoint was another job's
    assert fit().network.graph == whole
    assert "from step 2" in caplog.text
    assert not list(tmp_path.iterdir())


def test_decoding_needs_no_pytorch_and_leaves_nothing_behind(path, data, tmp_path):
    (home := tmp_path / "home").mkdir()
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "edlasr",
        "decode",
        path,
        data / "test",
        "-o",
        tmp_path / "hyp",
    ]
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    imports = subprocess.run(
        command, env=plain | {"HOME": str(home)}, capture_output=True, text=True, check=True
    ).stderr
    assert "onnxruntime" in imports
    assert "torch" not in imports
    assert not list(home.iterdir())  # where ONNX Runtime would keep its telemetry


@pytest.mark.parametrize("location", ["weights.bin", "../work/weights.bin", "{folder}/weights.bin", None])
def test_a_network_cannot_read_another_file(location, path, tmp_path, monkeypatch):
    import onnx

    saved = Saved.load(path)
    network = saved.model.acoustic.network
    graph = onnx.load_from_string(network.graph)
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    tensor = max(graph.graph.initializer, key=lambda one: len(one.raw_data))
    (folder / "weights.bin").write_bytes(tensor.raw_data)
    onnx.external_data_helper.set_external_data(tensor, (location or "").format(folder=folder))
    tensor.ClearField("raw_data")
    altered = replace(network, graph=graph.SerializeToString() if location else network.graph[:1000])
    Saved(replace(saved.model, acoustic=replace(saved.model.acoustic, network=altered))).save("foreign.model")
    cause = ", as it names another file" if location else r"\)"
    with pytest.raises(UserError, match=rf"foreign\.model.*its network cannot be run{cause}"):
        Recognizer.load("foreign.model")


def test_the_recipe_runs_it_when_asked(tmp_path, edlasr):
    (tmp_path / "c.yaml").write_text(
        "synthetic: {voices: 8, words: [bat, cat, no]}\nsnrs: 10\nrooms: []\nsystems: [baseline, hybrid]\n"
        "hybrid: {epochs: 1, network: {width: 16, layers: 1, epochs: 3}}"
    )
    assert "hybrid" in edlasr("recipe", "isolated_words", "--exp", tmp_path / "exp", "--config", tmp_path / "c.yaml")
    assert Recognizer.load(tmp_path / "exp" / "models" / "hybrid.model").network == TINY


def test_without_pytorch_training_says_what_to_install(data, tmp_path, edlasr, monkeypatch):
    monkeypatch.setattr(settings, "find_spec", lambda _: None)
    edlasr("train", data / "train", "-o", tmp_path / "model", "--preset", "hybrid", fails="`hybrid` extra")


def test_silent_and_tiny_takes_and_recorded_sounds(unseen, chatter, tmp_path):
    soundfile.write(tmp_path / "talk.wav", np.concatenate(chatter[:3]), 8000)
    takes = [*unseen.clean[:30], np.zeros(8000), unseen.clean[1][2000:2900], unseen.noise[:8000]]
    recognizer = Recognizer("hybrid", epochs=1, network=TINY, sample_rate=8000)
    recognizer.fit(takes, [*unseen.words[:32], []], background=tmp_path, noise_dir=tmp_path)
    assert recognizer.score(unseen.clean[:30], unseen.words[:30]) > 0.9
