import errno
import shutil
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, strategies

from edlasr import UserError
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.folders import compile_pattern
from edlasr.corpus.manifest import SPLITS, Recording, read_manifest
from edlasr.corpus.splits import complete_splits
from edlasr.corpus.tables import look_alikes, read_spellings
from edlasr.corpus.utterance import Utterance


@pytest.mark.parametrize(
    "text",
    [
        "path,word,speaker\na.wav,007,no\n",
        "\ufeffPath;WORD;Speaker\r\na.wav;007;no\r\n;;\r\n",
        'My recordings,,\n\nspeaker,notes,word,path\n no ,"x, y",007,a.wav',
        "path\tword\tspeaker\na.wav\t007\tno\n",
    ],
)
def test_manifests_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "m.csv").write_bytes(text.encode())
    assert read_manifest(tmp_path / "m.csv") == [Recording(tmp_path / "a.wav", ("007",), "no")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.wav,yes\n", "needs a header"),
        ("path,word\na.wav,\n", "line 2: no word"),
        ("path,word\na.wav,yes,please\n", "more cells"),
        ("path,word\na.wav,x\na.wav,y\n", "listed twice"),
        ("path,word,split\na.wav,x,later\n", "train, dev or test"),
        ('path,word\na.wav,x\nb.wav,"y\nc.wav,z\n', "line 3: a quote"),
        ('path,word,notes\na.wav,x,"hm\nb.wav,y,\nc.wav,z,12"\n', "line 2: a quote"),
    ],
)
def test_bad_manifests_name_the_cause(tmp_path, text, message):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        read_manifest(tmp_path / "m.csv")


@pytest.mark.parametrize(
    ("pattern", "name", "fields"),
    [
        ("{word}_{speaker}_{take}.wav", "x/zoom_in_anna_3", {"word": "zoom_in", "speaker": "anna"}),
        ("{speaker}/{word}-*", "all/s 1/да-2", {"speaker": "s 1", "word": "да"}),
        ("{speaker}_nohash_{n}", "yes/0a7c_nohash_0", {"speaker": "0a7c"}),
    ],
)
def test_patterns(pattern, name, fields):
    assert compile_pattern(pattern).search(name).groupdict() == fields


@given(strategies.integers(3, 30), strategies.integers(1, 4), strategies.integers(0, 99))
def test_splits_lose_nothing_and_share_no_speaker(speakers, takes, seed):
    everything = [
        Utterance(f"{s}-{w}{t}", "", (w,), str(s)) for s in range(speakers) for w in "ab" for t in range(takes)
    ]
    splits = complete_splits({"train": everything}, seed)
    assert sorted(one.id for name in SPLITS for one in splits[name]) == sorted(one.id for one in everything)
    assert all(splits.values())
    assert sum(len({one.speaker for one in splits[name]}) for name in SPLITS) == speakers


def test_given_splits_are_checked():
    anna, ben = Utterance("1", "", ("yes",), "anna"), Utterance("2", "", ("maybe",), "ben")
    with pytest.raises(UserError, match="anna is in train and in test"):
        complete_splits({"train": [anna, ben], "test": [anna]}, 0)
    with pytest.raises(UserError, match="maybe has no recording in train"):
        complete_splits({"train": [anna], "test": [ben]}, 0)


def test_unknown_speakers_are_said_plainly_and_litter_is_ignored(corpus, tmp_path, edlasr, caplog):
    shutil.copytree(corpus, own := tmp_path / "my words")
    (own / ".DS_Store").write_text("x")
    (own / "no" / "._v1_1.wav").write_text("x")
    soundfile.write(own / "no" / "Ωmega.FLAC", *soundfile.read(own / "no" / "v1_1.wav"))
    for _ in range(2):  # the second run must not take the first one's copies for recordings
        edlasr("prepare", own, "-o", own / "data", "--jobs", 1)
    assert "Cannot tell the speakers apart" in caplog.text
    utterances = [one for name in SPLITS for one in read_datadir(own / "data" / name, True)]
    assert len(utterances) == len(list(corpus.glob("*/*"))) + 1
    assert {soundfile.info(one.source).format for one in utterances} == {"WAV"}
    assert read_spellings(own / "data" / "train") == {"zoom_in": "zoom in"}


def test_ids_sort_as_their_speakers_do(corpus, tmp_path, edlasr):
    paths = sorted(corpus.glob("no/*"))
    (tmp_path / "wav.scp").write_text("".join(f"{n}_1 {path}\n" for n, path in enumerate(paths)))
    (tmp_path / "text").write_text("".join(f"{n}_1 no\n" for n in range(len(paths))))
    (tmp_path / "utt2spk").write_text("".join(f"{n}_1 {n}\n" for n in range(len(paths))))
    edlasr("prepare", tmp_path, "-o", tmp_path / "out", "--jobs", 1)
    rows = [line.split() for line in (tmp_path / "out" / "train" / "utt2spk").read_text().splitlines()]
    assert rows == sorted(rows) == sorted(rows, key=lambda row: row[::-1])


def test_a_bad_recording_stops_everything_and_inputs_are_safe(corpus, data, tmp_path, edlasr):
    shutil.copytree(corpus, tmp_path / "words")
    soundfile.write(tmp_path / "words" / "no" / "tiny.wav", np.zeros(10), 8000)
    edlasr("prepare", tmp_path / "words", "-o", tmp_path / "out", fails="tiny.wav: too short")
    assert not list(tmp_path.glob("out/*/wav.scp"))
    edlasr("prepare", data, "-o", data, fails="would overwrite the input")


@pytest.fixture
def lay_out(corpus, tmp_path):
    """Makes a corpus of files with these names, each a different recording."""

    def make(names):
        for name, source in zip(names, sorted(corpus.glob("*/*.wav")), strict=False):
            (tmp_path / "words" / name).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(tmp_path / "words" / name, *soundfile.read(source))
        return tmp_path / "words"

    return make


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def words_in(folder):
    return sorted(one.words[0] for one in read_datadir(folder, True))


@pytest.mark.parametrize("name", ["train/segments", "train/text", "dev/feats.scp"])
@pytest.mark.parametrize("prepared_before", [False, True])
def test_it_never_replaces_what_it_did_not_write(name, prepared_before, corpus, tmp_path, edlasr):
    if prepared_before:
        edlasr("prepare", corpus, "-o", tmp_path, "--jobs", 1)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    edlasr("prepare", corpus, "-o", tmp_path, "--jobs", 1, "--seed", 1, fails=name)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("step", ["write_bytes", "rename"])
def test_a_failure_at_any_point_leaves_the_old_folder_whole(step, lay_out, tmp_path, edlasr, monkeypatch):
    words = lay_out([f"{word}/{take}.wav" for word in "ab" for take in range(6)])
    edlasr("prepare", words, "-o", tmp_path / "out", "--jobs", 1)
    before, original = contents(tmp_path / "out"), getattr(Path, step)
    for failing in range(8):
        calls = count()

        def flaky(*arguments, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, "No space left")
            return original(*arguments)

        monkeypatch.setattr(Path, step, flaky)
        edlasr("prepare", words, "-o", tmp_path / "out", "--jobs", 1, "--seed", 1, fails="No space left")
        assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("form", ["{}/{}/1.wav", "all/{}/{}/1.wav", "{1}/{0}/1.wav"])
def test_split_folders(form, lay_out, tmp_path, edlasr):
    words = lay_out([form.format(split, word) for split in ("Train", "val", "test") for word in ("one", "two")])
    edlasr("prepare", words, "-o", tmp_path / "out")
    for split, folder in ("train", "/Train/"), ("dev", "/val/"), ("test", "/test/"):
        assert words_in(tmp_path / "out" / split) == ["one", "two"]
        assert all(folder in one.source for one in read_datadir(tmp_path / "out" / split, True))


def test_train_and_test_can_still_be_words(lay_out, tmp_path, edlasr):
    edlasr("prepare", lay_out(["train/1.wav", "test/1.wav"]), "-o", tmp_path / "out")
    assert words_in(tmp_path / "out" / "train") == ["test", "train"]


def test_only_words_become_words_and_all_is_reported(lay_out, edlasr, caplog):
    words = lay_out(["v1/no/1.flac", "v1/no/2.flac", "v1/yes/1.flac", "v1/_background_noise_/hum.wav"])
    (words / "v1" / "no" / "3.xyz").write_text("?")
    for output in words / "data", words / "other", words, words / "again":
        printed = edlasr("prepare", words, "-o", output)
        assert "2 words, with their takes: no (2), yes (1)" in printed
    assert "_background_noise_: passed over" in caplog.text
    assert "3.xyz" in caplog.text


@pytest.mark.parametrize(
    ("names", "both"),
    [
        (["Yes/a_1.wav", "yes/a_1.wav"], "'Yes' and 'yes'"),
        (["yes/Lucas_1.wav", "no/lucas_1.wav"], "'Lucas' and 'lucas'"),
        (["yes/a_1.wav", "yes\u200b/a_1.wav"], r"'yes' and 'yes\u200b'"),
    ],
)
def test_names_that_look_alike_are_both_named(names, both, lay_out, tmp_path, edlasr):
    edlasr("prepare", lay_out(names), "-o", tmp_path / "out", "--pattern", "{speaker}_*", fails=both)


def test_a_composed_path_finds_a_decomposed_folder(lay_out):
    words = lay_out(["e\u0301te\u0301/1.wav"])
    (words / "manifest.csv").write_text("path,word\n\u00e9t\u00e9/1.wav,x\n", "utf-8")
    assert read_manifest(words / "manifest.csv")[0].path.exists()


@pytest.mark.parametrize(("takes", "options"), [(3, []), (5, ["--no-split"])])
def test_one_person_can_train_on_every_take(takes, options, lay_out, tmp_path, edlasr):
    words = lay_out([f"{word}/me_{take}.wav" for word in "ab" for take in range(takes)])
    edlasr("prepare", words, "-o", tmp_path / "out", "--pattern", "{speaker}_*", *options)
    assert words_in(tmp_path / "out" / "train") == ["a"] * takes + ["b"] * takes
    edlasr("train", tmp_path / "out" / "train", "-o", tmp_path / "model", "--epochs", 1, "--jobs", 1)


@pytest.mark.parametrize(
    ("form", "stray", "pattern"),
    [
        ("{word}/{who}_1.wav", "stray.wav", None),
        ("{word}/{who}_1.wav", "stray.wav", "{speaker}_*"),
        ("{word}/{who}_1.wav", "a_1.wav", "{word}/{speaker}_*"),
        ("all/{word}/{who}_1.wav", "stray.wav", None),
        ("all/{word}/{who}_1.wav", "all/stray.wav", None),
        ("{who}/{word}/1.wav", "stray.wav", None),
        ("{who}/{word}/1.wav", "train/stray.wav", None),
    ],
)
def test_a_recording_beside_the_word_folders_is_passed_over(form, stray, pattern, lay_out, tmp_path, edlasr, caplog):
    words = lay_out([stray, *(form.format(word=word, who=who) for word in ("no", "yes") for who in ("train", "test"))])
    printed = edlasr("prepare", words, "-o", tmp_path / "out", *(["--pattern", pattern] if pattern else []))
    assert "2 words, with their takes: no (2), yes (2)" in printed
    assert f"{words / stray}: passed over" in caplog.text


def test_loose_recordings_that_are_the_corpus_are_not_passed_over(lay_out, tmp_path, edlasr):
    words = lay_out(["no_1.wav", "yes_1.wav", "old/no_2.wav"])
    edlasr("prepare", words, "-o", tmp_path / "out", fails="cannot tell its word")
    lay_out(["old/no_3.wav", "old/no_4.wav"])
    assert "no (4), yes (1)" in edlasr("prepare", words, "-o", tmp_path / "out", "--pattern", "{word}_*")


def test_punctuation_in_transcripts_is_refused_as_case_is(lay_out, tmp_path, edlasr):
    words = lay_out(["1.wav"])
    (words / "manifest.csv").write_text('path,text\n1.wav,"no, no yes."\n')
    edlasr("prepare", words, "-o", tmp_path / "out", fails="'no' and 'no,' differ only in case, punctuation")


@pytest.mark.parametrize(
    "pair",
    [
        *["yes Yes.", "no no?!", 'no "no,"', "no 'no'.", "no \u2018no\u2019", "no (no)", "no no…", "C++ C++,"],
        *["sí ¿sí?", "да «да»", "نعم نعم،", "はい 「はい」。", "हाँ हाँ।", "dogs' dogs',", "a a,", "5 5."],
    ],
)
def test_surrounding_punctuation_makes_no_new_word(pair):
    assert len(look_alikes("words", pair.split())) == 1


def test_marks_that_spell_a_word_keep_it_apart():
    words = "C C++ C# we're were dogs dogs' 'em em a a. com .com 5 -5 5% 1.5 15 noise [noise] <noise> th- th , . ?"
    assert look_alikes("words", words.split()) == []


def test_a_take_that_is_in_two_splits_is_named(lay_out, tmp_path, edlasr, caplog):
    words = lay_out([f"{split}/{word}/1.wav" for split in SPLITS for word in "ab"])
    shutil.copy(words / "train/b/1.wav", words / "train/b/again.wav")
    edlasr("prepare", words, "-o", tmp_path / "out")
    assert "more than one split" not in caplog.text
    soundfile.write(words / "test/a/copy.flac", *soundfile.read(words / "train/a/1.wav", dtype="int16"))
    edlasr("prepare", words, "-o", tmp_path / "out")
    heading, line = caplog.messages[-1].splitlines()
    assert "1 take is in more than one split" in heading
    assert "train/a/1.wav" in line
    assert "test/a/copy.flac" in line
