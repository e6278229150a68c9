import hashlib
import io
import os
import subprocess
import sys
import tarfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import pytest

from edlasr.corpus.tables import read_table

LOCAL = Path(__file__).parents[2] / "local"


@pytest.fixture
def fetch(tmp_path):
    """Serves an archive of these members on loopback, and runs a script against it."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    Thread(target=server.serve_forever, daemon=True).start()

    def run(script, members, name="corpus.tar.gz", give_checksum=True):
        with tarfile.open(tmp_path / "corpus.tar.gz", "w:gz") as archive:
            for path, content in members.items():
                member = tarfile.TarInfo(path)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        command = [
            sys.executable,
            LOCAL / script,
            tmp_path / "out",
            "--url",
            f"http://127.0.0.1:{server.server_port}/{name}",
        ]
        if give_checksum:
            command += ["--sha256", hashlib.sha256((tmp_path / "corpus.tar.gz").read_bytes()).hexdigest().upper()]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"no_proxy": "127.0.0.1"})

    yield run
    server.shutdown()
    server.server_close()


@pytest.fixture
def wav(corpus):
    return (corpus / "no" / "v1_1.wav").read_bytes()


def test_speech_commands_keeps_its_splits(fetch, wav, tmp_path):
    members = {f"./no/{speaker}_nohash_0.wav": wav for speaker in "abc"} | {"./_background_noise_/x.wav": wav}
    lists = {"./validation_list.txt": b"no/b_nohash_0.wav\n", "./testing_list.txt": b"no/c_nohash_0.wav\n"}
    assert fetch("speech_commands.py", members | lists).returncode == 0
    assert [list(read_table(tmp_path / "out" / name / "spk2utt")) for name in ("train", "dev", "test")] == [
        ["a"],
        ["b"],
        ["c"],
    ]


def test_arabic_commands_keeps_five_takes_of_the_listed_speakers(fetch, wav, tmp_path):
    names = [f"{speaker:08d}_NO_{take:02d}" for speaker in (1, 2, 3, 5) for take in (5, 6)]
    assert fetch("arabic_commands.py", {f"top/dataset/zoom in/{name}.wav": wav for name in names}).returncode == 0
    for split, speaker in ("train", "00000001"), ("dev", "00000005"), ("test", "00000002"):
        assert list(read_table(tmp_path / "out" / split / "utt2spk").values()) == [speaker]
        assert list(read_table(tmp_path / "out" / split / "text").values()) == ["zoom_in"]


def test_fsdd_is_split_by_speaker(fetch, wav, tmp_path):
    assert fetch("fsdd.py", {f"fsdd/recordings/{n}_{who}_0.wav": wav for n in "01" for who in "abcd"}).returncode == 0
    assert len(read_table(tmp_path / "out" / "train" / "spk2utt")) == 2


@pytest.mark.parametrize(("name", "cause"), [("corpus.tar.gz", "outside"), ("absent", "404")])
def test_a_bad_download_leaves_nothing(name, cause, fetch, tmp_path):
    done = fetch("fsdd.py", {"../../escaped": b"x"}, name)
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("script", ["yesno.py", "speech_commands.py"])
def test_a_mirror_must_have_the_published_checksum(script, fetch, wav, tmp_path):
    done = fetch(script, {"waves_yesno/0_1.wav": wav}, give_checksum=False)
    assert done.returncode == 1
    assert f"SHA-256 is {hashlib.sha256((tmp_path / 'corpus.tar.gz').read_bytes()).hexdigest()}" in done.stderr
    assert "Traceback" not in done.stderr
    assert not list((tmp_path / "out").iterdir())


def test_yesno_has_kaldis_split(fetch, wav, tmp_path):
    names = ["_".join(f"{number:08b}") for number in range(60)]
    assert fetch("yesno.py", {f"waves_yesno/{name}.wav": wav for name in names}).returncode == 0
    texts = read_table(tmp_path / "out" / "test" / "text").values()
    assert (len(texts), min(texts)) == (29, "no no no yes yes yes yes yes")


def test_an4_keeps_its_test_set(fetch, wav, tmp_path):
    train, members = [f"an4_clstk/{who}/an1-{who}-b" for who in "abcd"], {}
    for split, names, line in (
        ("train", train, "<s> GO NO </s> (x)"),
        ("test", ["an4test_clstk/e/an2-e-b"], "NO YES (x)"),
    ):
        members[f"an4/etc/an4_{split}.fileids"] = "\n".join(names).encode()
        members[f"an4/etc/an4_{split}.transcription"] = f"{line}\n".encode() * len(names)
        members |= {f"an4/wav/{name}.sph": wav for name in names}
    assert fetch("an4.py", members, give_checksum=False).returncode == 0
    assert [set(read_table(tmp_path / "out" / name / "text").values()) for name in ("dev", "test")] == [
        {"go no"},
        {"no yes"},
    ]
