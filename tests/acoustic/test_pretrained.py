"""All but the tests that take `whisper` use a tiny random encoder, and need no download."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soxr
from safetensors.numpy import save_file
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from edlasr import Recognizer, UserError
from edlasr.acoustic import head
from edlasr.acoustic.encoder import shapes_of
from edlasr.acoustic.head import Head, Moments
from edlasr.edl.adaptation import encoded_once, objective_of
from edlasr.edl.saved import Saved
from edlasr.features.whisper import FINE_BANDS, encoder_input, fine_power
from edlasr.training import fetching
from edlasr.training.fetching import DEFAULT_ENCODER, load_encoder
from edlasr.training.pretrained import supported_weight
from edlasr.workers import ONE_WORKER


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("encoder")
    weights = {
        f"model.encoder.{name}": np.float32(rng.normal(size=shape) / np.sqrt(np.prod(shape[1:])))
        for name, shape in shapes_of(64, 2).items()
    }
    save_file(weights, folder / "model.safetensors")
    return folder


@pytest.fixture(scope="module")
def fitted(folder, unseen):
    """It has all the words but the last."""
    kept = [place for place in range(36) if unseen.words[place] != unseen.words[5]]
    recognizer = Recognizer("pretrained", encoder=str(folder), epochs=0, sample_rate=8000)
    return recognizer.fit([unseen.clean[place] for place in kept], [unseen.words[place] for place in kept])


@pytest.fixture(scope="module")
def whisper():
    try:
        return load_encoder(None)
    except UserError as error:
        pytest.skip(f"needs the download: {error}")


def test_the_encoder_and_its_input_against_transformers(whisper, unseen):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    clip = np.pad(unseen.noisy[0], (100, 0), "reflect")  # Whisper centres its first frame on the first sample
    ours = encoder_input(np.log(fine_power(clip)))
    extractor = transformers.WhisperFeatureExtractor()
    theirs = extractor(soxr.resample(unseen.noisy[0], 8000, 16000), sampling_rate=16000).input_features[0].T
    difference = (ours - theirs[: len(ours)])[2:-2, : FINE_BANDS - 2]  # the top bands lie in the resampler's slope
    assert np.abs(difference - np.median(difference)).max() < 0.02  # the level is ours to choose

    reference = transformers.WhisperModel.from_pretrained(DEFAULT_ENCODER).encoder.float()
    frames = ours[: len(ours) // 2 * 2]
    reference.config.max_source_positions = len(frames) // 2
    reference.embed_positions = torch.nn.Embedding.from_pretrained(reference.embed_positions.weight[: len(frames) // 2])
    reference.layer_norm = torch.nn.Identity()
    expected = reference(torch.from_numpy(frames.T[None].copy())).last_hidden_state[0].detach().numpy()
    assert np.abs(whisper.hidden_states([frames])[-1] - expected).max() < 0.01 * np.abs(expected).max()
    assert np.std(whisper.hidden_states([frames])[-1] - expected) < 0.01 * np.std(expected)


def test_the_head_is_scikit_learns_discriminant_whenever_its_takes_came(rng, monkeypatch):
    monkeypatch.setattr(head, "SHRINKAGE", 0)
    outputs = np.arange(600) // 150
    steps = np.float32(rng.normal(size=(600, 5)) @ rng.normal(size=(5, 5)) + rng.normal(size=(4, 5))[outputs])
    first = Head.of(Moments.of(steps[:400], outputs[:400], np.ones(400, np.float32), 3))
    weights, biases = Head.of(
        first.moments + Moments.of(steps[400:], outputs[400:], np.ones(200, np.float32), 4)
    ).discriminant
    expected = LinearDiscriminantAnalysis("lsqr").fit(steps, outputs).decision_function(steps) - np.log(1 / 4)
    own = [0, 2, 3]  # output 1 is the background
    np.testing.assert_allclose(
        (steps @ weights + biases)[:, own] * head.TEMPERATURE, expected[:, own], atol=0.01 * np.abs(expected).max()
    )


def test_the_file_holds_all_and_every_use_works(fitted, folder, unseen, tmp_path, monkeypatch):
    fitted.save(tmp_path / "model")
    monkeypatch.setattr(fetching, "Path", None)  # nothing may look for the encoder again
    loaded = Recognizer.load(tmp_path / "model", sample_rate=8000)
    clips, words = unseen.clean[36:41], unseen.words[36:41]
    np.testing.assert_array_equal(loaded.predict_proba(clips), fitted.predict_proba(clips))
    assert list(loaded.predict(clips, speakers=[0] * 5)) == words
    both = np.concatenate(clips[1:3])
    assert loaded.predict([both], grammar="public <a> = (bat | cat | no)+;")[0] == words[1:3]
    (_, _, end), (_, start, _) = loaded.align(both, words[1:3])
    assert end < len(clips[1]) / 8000 < start
    loaded.enroll(unseen.clean[5:36:6], unseen.words[5:36:6])
    assert loaded.model_.acoustic.network.head.counts[len(fitted.model_.acoustic.network.head.counts) :].all()
    assert loaded.score(unseen.clean[41::6], unseen.words[41::6]) > 0.8


def test_the_gradients_of_the_head_along_random_directions(fitted, unseen, examples_of, rng):
    examples = examples_of(fitted.model_, unseen.noisy[:5])
    model, encoded = encoded_once(fitted.model_, examples, ONE_WORKER)
    scores = [
        one.acoustic.network.log_posteriors(own[0].spectrum)
        for one, own in [(fitted.model_, examples), (model, encoded)]
    ]
    np.testing.assert_allclose(scores[0], scores[1][: len(scores[0])], atol=1e-4)
    objective = objective_of(model, encoded)
    theta = objective.start(encoded)
    prepared = objective.prepare(encoded[1], [(2,)], objective.decoder(theta), np.inf)
    gradient = objective.misclassification(prepared, theta)[1]
    for name in "head_shift", "head_scale", "log_head_weight":
        predicted, measured = [], []
        for _ in range(12):  # d is rounded to about 0.0004, so shorter steps would measure that
            step = np.float32(0.02 * rng.choice([-1, 1], theta[name].shape))
            above, below = (
                objective.misclassification(prepared, theta | {name: theta[name] + x})[0] for x in (step, -step)
            )
            predicted.append(gradient[name] @ step)
            measured.append((above - below) / 2)
        assert np.linalg.norm(np.subtract(predicted, measured)) < 0.1 * np.linalg.norm(measured), name


def test_an_environment_is_stored_with_the_model(fitted, unseen, tmp_path):
    fitted.save(tmp_path / "model")
    known = [place for place in range(24) if place % 6 != 5]
    adapted = Recognizer.load(tmp_path / "model", sample_rate=8000)
    adapted.adapt([unseen.noisy[i] for i in known], [unseen.words[i] for i in known], iterations=1, check=False)
    adapted.save(tmp_path / "model")
    again = Recognizer.load(tmp_path / "model", sample_rate=8000)
    assert again.theta_["head_nuisance"].any()
    np.testing.assert_array_equal(again.predict_proba(unseen.noisy[:2]), adapted.predict_proba(unseen.noisy[:2]))
    again.enroll(unseen.clean[5:36:6], unseen.words[5:36:6]).save(tmp_path / "model")
    offsets = Recognizer.load(tmp_path / "model").theta_["head_offsets"]
    old = adapted.theta_["head_offsets"]
    np.testing.assert_array_equal(offsets, np.pad(old, [(0, 8), (0, 0)]))
    assert old.any()


def test_clips_that_are_encoded_together_do_not_hear_each_other(fitted, rng):
    encoder = fitted.model_.acoustic.network.encoder
    clips = [np.float32(rng.normal(size=(frames, FINE_BANDS + 1))) for frames in (1, 7, 100, 1301, 40)]
    for clip, together in zip(clips, encoder.encode(clips), strict=True):
        assert len(together) == (len(clip) + 1) // 2
        np.testing.assert_allclose(together, encoder.encode([clip])[0], atol=1e-3)


def test_an_encoder_that_cannot_be_had(edlasr, data, folder, tmp_path, monkeypatch):
    train = "train", data / "dev", "-o", tmp_path / "model", "--preset", "pretrained"
    edlasr(*train, "--encoder", tmp_path, fails=f"error: {tmp_path}: has no model.safetensors")
    (tmp_path / "model.safetensors").write_text("text")
    edlasr(*train, "--encoder", tmp_path, fails="not the weights of a Whisper model")

    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    edlasr(*train, fails="into a folder, and pass that as --encoder")
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: str(folder / "model.safetensors"))
    edlasr(*train, fails="is not the published openai/whisper-tiny")


@pytest.mark.usefixtures("whisper")
def test_typed_commands_are_heard_from_strangers(edlasr, real_data, tmp_path):
    typed = ["zero", "one", "five", "eight", "left"]
    (tmp_path / "typed.jsgf").write_text(f"public <word> = {' | '.join(typed)};")
    edlasr("synthesize", tmp_path / "typed.jsgf", "-o", tmp_path / "data", "--voices", 12, "--strings", 5)
    edlasr("train", tmp_path / "data", "-o", tmp_path / "model", "--preset", "pretrained", "--epochs", 10, "--jobs", 1)
    assert (tmp_path / "model").stat().st_size < 25e6
    recognizer = Recognizer.load(tmp_path / "model")
    paths = [path for path in sorted((real_data / "speech_commands").glob("*/*.flac")) if path.parent.name in typed][
        ::6
    ]
    words = [path.parent.name for path in paths]
    errors = 1 - recognizer.score(paths, words)
    heard = [[one.word for one in recognizer.recognize(path)] for path in paths]
    assert np.mean([found == [word] for found, word in zip(heard, words, strict=True)]) > 0.7
    acoustic = recognizer.model_.acoustic
    deaf = replace(recognizer.model_, acoustic=replace(acoustic, network=replace(acoustic.network, weight=0.0)))
    Saved(deaf).save(tmp_path / "gmms")
    assert errors < (1 - Recognizer.load(tmp_path / "gmms").score(paths, words)) / 2


def test_in_a_recipe(edlasr, data, folder, tmp_path):
    (tmp_path / "c.yaml").write_text(
        f"{{corpus: {data}, snrs: [], rooms: [], systems: pretrained, pretrained: {{encoder: {folder}, epochs: 0}}}}"
    )
    edlasr("recipe", "isolated_words", "--config", tmp_path / "c.yaml", "--exp", tmp_path / "exp", "--nj", 1)
    (row,) = json.loads((tmp_path / "exp" / "results.json").read_text())
    assert (row["system"], row["errors"]) == ("pretrained", 0)


def test_a_new_word_needs_three_takes(fitted, unseen):
    with pytest.raises(UserError, match="the new word zoom_in needs at least 3 takes, and has 1"):
        fitted.enroll(unseen.clean[5:6], unseen.words[5:6])


def test_the_head_counts_for_less_in_noise_and_with_many_real_takes(fitted, unseen, examples_of):
    network = fitted.model_.acoustic.network
    clean, noisy = (examples_of(fitted.model_, own[:1])[0] for own in (unseen.clean, unseen.noisy))
    assert network.weight_for(noisy.spectrum) < network.weight_for(clean.spectrum) == network.weight
    real, synthetic = ([replace(clean, speaker=name)] * 200 for name in ("anna", "multi1-voice007"))
    assert supported_weight(real) < supported_weight(real[:5]) == supported_weight(synthetic)


def test_takes_of_one_known_word_leave_the_other_words_alone(models, unseen):
    recognizer = Recognizer.load(models["best"], sample_rate=8000)
    before = recognizer.model_.acoustic.word_models
    after = recognizer.enroll(unseen.clean[1::6], unseen.words[1::6]).model_.acoustic.word_models
    moved = [not np.array_equal(before.subset([word]).means, after.subset([word]).means) for word in range(6)]
    assert moved == [word == 1 for word in range(6)]
