import pickle

import numpy as np
import pandas
import pytest
import soundfile
import soxr
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score

from edlasr import NetworkOptions, Recognizer, UserError, VtsOptions
from edlasr.corpus.noise import add_noise


@pytest.fixture(scope="module")
def best(models):
    return Recognizer.load(models["best"], sample_rate=8000)


def test_cross_validation_by_speaker(corpus):
    paths = sorted(corpus.glob("*/*.wav"))
    words, speakers = [path.parent.name for path in paths], [path.stem for path in paths]
    assert cross_val_score(Recognizer("paper"), paths, words, groups=speakers, cv=GroupKFold(2)).min() > 0.85


def test_parameters_and_being_unfitted():
    recognizer = clone(Recognizer("paper", states=7))
    assert recognizer.get_params()["states"] == 7
    with pytest.raises(NotFittedError):
        recognizer.predict([])
    with pytest.raises(UserError, match="preset"):
        Recognizer("fast").fit([], [])


def test_single_options_are_set_by_their_nested_names():
    recognizer = Recognizer("hybrid", vts=VtsOptions(finalists=2))
    recognizer.set_params(vts__phase=1, network__width=np.int64(32), states=7)
    assert recognizer.vts == VtsOptions(phase=1, finalists=2)
    assert recognizer.network == NetworkOptions(width=32)
    assert recognizer.states == 7
    assert clone(recognizer).get_params()["vts__phase"] == 1
    assert recognizer.set_params(vts__shortlist=4, vts=None).vts == VtsOptions(shortlist=4)
    with pytest.raises(UserError, match=r"option of vts.*fase.*phase"):
        recognizer.set_params(vts__fase=1)
    with pytest.raises(UserError, match="phase must be"):
        recognizer.set_params(vts__phase=-1)


def test_a_search_over_a_nested_option_reaches_the_model(unseen):
    search = GridSearchCV(Recognizer(epochs=0, sample_rate=8000), {"vts__phase": np.array([0.75, 1.0])}, cv=2)
    search.fit(unseen.clean[:36], unseen.words[:36])
    assert search.best_estimator_.model_.acoustic.options.phase == search.best_params_["vts__phase"]


def test_a_search_on_strings(strings):
    search = GridSearchCV(Recognizer("paper", sample_rate=8000), {"word_penalty": [10_000, 0]}, cv=KFold(2))
    search.fit(strings.clean[:60], strings.said[:60])
    assert search.best_params_ == {"word_penalty": 0}
    assert search.best_score_ > 0.7


@pytest.mark.parametrize("weights", [{"word_penalty": 5000}, {"lm_weight": 1000}])
def test_the_weights_of_a_trained_model_can_be_changed(weights, string_models, strings, tmp_path):
    def heard(recognizer):
        return recognizer.predict([(clip, 8000) for clip in strings.clean[100:110]]).tolist()

    path = string_models["path"]
    usual = heard(Recognizer.load(path))
    fewer = heard(Recognizer.load(path, **weights))
    assert sum(map(len, fewer)) < sum(map(len, usual))
    changed = Recognizer.load(path).set_params(**weights)
    changed.save(tmp_path / "model")
    assert heard(Recognizer.load(tmp_path / "model")) == heard(changed) == fewer
    changed.lm_weight = Recognizer().lm_weight
    changed.word_penalty = Recognizer().word_penalty
    assert heard(changed) == usual


def test_load_refuses_what_it_cannot_apply(models):
    with pytest.raises(UserError, match="to change states, fit a new model"):
        Recognizer.load(models["paper"], states=5)
    with pytest.raises(UserError, match="lm_weight must be"):
        Recognizer.load(models["paper"], lm_weight=-1)


def test_paths_pairs_integers_and_floats_agree(best, corpus):
    path = corpus / "zoom in" / "v1_1.wav"
    whole = soundfile.read(path, dtype="int16")[0]
    chances = best.predict_proba([path, str(path), (whole, 8000), whole / 32768, whole.astype(np.int32) << 16])
    np.testing.assert_array_equal(chances, chances[[0] * 5])
    assert chances[0].sum() == pytest.approx(1)
    assert best.classes_[chances[0].argmax()] == "zoom in"


def test_compensation_beats_the_plain_model_in_noise(best, models, unseen, rng):
    paper, words = Recognizer.load(models["paper"], sample_rate=8000), unseen.words[:48] * 3
    known, new = (
        [add_noise(x, 8000, unseen.noise, 5, rng) for x in half * 3] for half in (unseen.noisy[:48], unseen.noisy[48:])
    )
    plain = paper.score(new, words)
    assert paper.adapt(known, words).score(new, words) > plain
    assert best.score(new, words) > max(plain, 0.85)


def test_saving_keeps_numeric_labels_and_the_environment(unseen, tmp_path):
    labels = [10, 9, 8, 7, 6, 5] * 16
    recognizer = (
        Recognizer("paper", sample_rate=8000).fit(unseen.clean, labels).adapt(unseen.noisy, labels, iterations=2)
    )
    recognizer.save(tmp_path / "model")
    for copy in Recognizer.load(tmp_path / "model", sample_rate=8000), pickle.loads(pickle.dumps(recognizer)):
        np.testing.assert_array_equal(copy.predict_proba(unseen.noisy), recognizer.predict_proba(unseen.noisy))
        assert copy.predict(unseen.clean[:6]).tolist() == labels[:6]


def test_a_word_as_an_hmmlearn_model(models, unseen):
    paper = Recognizer.load(models["paper"], sample_rate=8000)
    features = paper.features(unseen.clean[4])
    assert max(paper.classes_, key=lambda word: paper.to_hmmlearn(word).score(features)) == "window"


@pytest.mark.parametrize(
    ("name", "rate", "subtype", "change"),
    [
        ("a.wav", 8000, "PCM_U8", lambda x: x),
        ("a.wav", 8000, "ULAW", lambda x: x),
        ("a.WAV", 96000, "PCM_24", lambda x: x * 1e-3),
        ("a.wav", 44100, "FLOAT", lambda x: np.c_[x, x / 2] + 0.2),
        ("a.flac", 16000, "PCM_16", lambda x: np.clip(x * 3, -1, 1)),
        ("a.ogg", 22050, "VORBIS", lambda x: x),
        ("a.mp3", 32000, "MPEG_LAYER_III", lambda x: x),
        ("a.nist", 16000, "PCM_16", lambda x: x),
    ],
)
def test_ordinary_files(name, rate, subtype, change, best, unseen, tmp_path):
    paths = [tmp_path / f"слово {number} {name}" for number in range(6)]
    for path, clip in zip(paths, unseen.clean, strict=False):
        soundfile.write(path, change(soxr.resample(0.9 * clip / np.abs(clip).max(), 8000, rate)), rate, subtype)
    assert best.predict(paths).tolist() == unseen.words[:6]


@pytest.mark.parametrize(
    ("clips", "message"),
    [
        ([np.full(8000, np.nan)], r"X\[0\]: .*NaN"),
        ([np.zeros(5)], "too short"),
        ("a.wav", "brackets"),
        (["a.wav"], "a.wav: No such"),
    ],
)
def test_bad_input(clips, message, best):
    with pytest.raises(UserError, match=message):
        best.predict(clips)


def test_the_input_forms_of_scikit_learn(best, corpus, unseen):
    table = pandas.DataFrame({"path": [str(path) for path in sorted(corpus.glob("[bc]at/*.wav"))]})
    table["word"] = [path.split("/")[-2] for path in table["path"]]
    with pytest.warns(DataConversionWarning):
        recognizer = Recognizer("paper", n_jobs=-2).fit(table[["path"]], table[["word"]])
    assert recognizer.predict(table[["path"]]).tolist() == recognizer.predict(list(table["path"])).tolist()
    assert recognizer.score(table[["path"]], table["word"]) > 0.9
    with pytest.raises(UserError, match="2 columns"):
        recognizer.predict(table)
    assert best.predict([(unseen.clean[4], 8000.0)]).tolist() == ["window"]
    with pytest.raises(UserError, match="sample rate"):
        best.predict([(unseen.clean[4], 8000.5)])


def test_the_insides_follow_the_environment(models, unseen):
    recognizer = Recognizer.load(models["paper"], sample_rate=8000)
    clean = list(map(recognizer.features, unseen.clean))
    assert recognizer.theta_ == {}
    recognizer.adapt(unseen.noisy, unseen.words, iterations=2, check=False)
    errors = [
        np.mean([np.var(recognizer.features(one, on) - truth) for one, truth in zip(unseen.noisy, clean, strict=True)])
        for on in (False, True)
    ]
    assert errors[1] < 0.9 * errors[0]
    assert recognizer.theta_["channel"].shape == recognizer.spectrum(unseen.noisy[0]).shape[1:]


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_states_run_through_each_word_where_it_was_said(preset, models, unseen):
    recognizer = Recognizer.load(models[preset], sample_rate=8000)
    audio, words = np.concatenate(unseen.clean[:2]), unseen.words[:2]
    places, states = recognizer.align_states(audio, words)
    assert len(states) == len(recognizer.features(audio))
    assert np.flatnonzero(places == 0).max() < len(unseen.clean[0]) / 80 < np.flatnonzero(places == 1).min()
    assert set(np.diff(states[places == 1])) == {0, 1}
    with pytest.raises(UserError, match="fewer than the states"):
        recognizer.align_states(audio, words * 50)
