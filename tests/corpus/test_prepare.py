import shutil

import numpy as np
import pytest
import soundfile
from hypothesis import given, strategies

from edlasr import UserError
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.folders import compile_pattern
from edlasr.corpus.manifest import SPLITS, Recording, read_manifest
from edlasr.corpus.splits import complete_splits
from edlasr.corpus.tables import read_spellings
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
    assert read_manifest(tmp_path / "m.csv") == [Recording(tmp_path / "a.wav", "007", "no")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.wav,yes\n", "needs a header"),
        ("path,word\na.wav,\n", "line 2: no word"),
        ("path,word\na.wav,yes,please\n", "more cells"),
        ("path,word\na.wav,x\na.wav,y\n", "listed twice"),
        ("path,word,split\na.wav,x,later\n", "train, dev or test"),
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
    everything = [Utterance(f"{s}-{w}{t}", "", w, str(s)) for s in range(speakers) for w in "ab" for t in range(takes)]
    splits = complete_splits({"train": everything}, seed)
    assert sorted(one.id for name in SPLITS for one in splits[name]) == sorted(one.id for one in everything)
    assert all(splits.values())
    assert sum(len({one.speaker for one in splits[name]}) for name in SPLITS) == speakers


def test_given_splits_are_checked():
    anna, ben = Utterance("1", "", "yes", "anna"), Utterance("2", "", "maybe", "ben")
    with pytest.raises(UserError, match="anna is in train and in test"):
        complete_splits({"train": [anna], "test": [anna]}, 0)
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
