import numpy as np
import pytest
import soundfile

from edlasr import UserError
from edlasr.corpus.datadir import read_datadir


@pytest.fixture
def folder(tmp_path, rng):
    soundfile.write(tmp_path / "a b.wav", rng.uniform(-0.5, 0.5, (16000, 2)), 8000)
    (tmp_path / "wav.scp").write_text(f"13_1 {tmp_path}/a b.wav\n1_2 {tmp_path}/a b.wav\n")
    (tmp_path / "text").write_text("1_2 no\n13_1 007\n")
    return tmp_path


def test_tables_as_editors_save_them(folder):
    clean = read_datadir(folder, True)
    (folder / "text").write_bytes("\ufeff13_1\t007 \r\n\r\n  1_2   no".encode())
    assert read_datadir(folder, True) == clean
    assert [(one.id, one.words) for one in clean] == [("13_1", ("007",)), ("1_2", ("no",))]
    (folder / "text").write_text("1_2\n13_1 set  four\ttwo\n")
    assert [one.words for one in read_datadir(folder, True)] == [("set", "four", "two"), ()]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1_2 no\n", "13_1 is missing"),
        ("1_2 no\n13_1 on\n9 x\n", "9 is not in wav.scp"),
        ("1_2 no\n1_2 on\n13_1 x\n", "1_2 is there twice"),
    ],
)
def test_bad_labels_are_named_and_do_not_matter_unlabelled(folder, text, message):
    (folder / "text").write_text(text)
    with pytest.raises(UserError, match=message):
        read_datadir(folder, True)
    assert len(read_datadir(folder, False)) == 2


def test_a_command_runs_only_when_allowed(folder):
    (folder / "wav.scp").write_text(f"u touch {folder}/ran; cat '{folder}/a b.wav' |\n")
    with pytest.raises(UserError, match="--allow-pipes"):
        read_datadir(folder, False)
    assert not (folder / "ran").exists()
    assert len(read_datadir(folder, False, allow_pipes=True)[0].read()[0]) == 16000


def test_segments_cut_a_span_and_a_channel(folder):
    (folder / "segments").write_text("a 1_2 0.5 1.25 1\nb 1_2 1 -1\nc 1_2 1 9\n")
    a, b, c = read_datadir(folder, False)
    np.testing.assert_array_equal(a.read()[0], soundfile.read(folder / "a b.wav")[0][4000:10000, 1])
    assert len(b.read()[0]) == 8000
    with pytest.raises(UserError, match=r"utterance c: .*lasts 2.00 s"):
        c.read()


def test_validate_lists_every_problem_at_once(folder, edlasr, capsys):
    (folder / "empty.wav").touch()
    (folder / "junk.wav").write_text("not audio at all")
    soundfile.write(folder / "short.wav", np.zeros(80), 8000)
    soundfile.write(folder / "long.wav", np.zeros(61 * 8000), 8000)
    soundfile.write(folder / "nan.wav", np.full(8000, np.nan), 8000, "FLOAT")
    causes = {
        "absent": "No such file",
        "empty": "empty",
        "junk": "not audio",
        "short": "too short",
        "long": "60 s",
        "nan": "NaN",
    }
    (folder / "wav.scp").write_text("".join(f"{name} {folder}/{name}.wav\n" for name in causes))
    lines = edlasr("validate", folder, fails="").splitlines()
    for name, cause in causes.items():
        assert any(f"{name}.wav: " in line and cause in line.split(".wav: ")[1] for line in lines)
    assert any("1_2 is not in wav.scp" in line for line in lines)
