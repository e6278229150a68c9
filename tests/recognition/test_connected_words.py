"""Strings of words through every command: training from a flat start, grammars and alignment."""

import csv

import numpy as np
import pytest
import soundfile

from edlasr import Recognizer
from edlasr.audio.samples import resample
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.noise import add_noise
from edlasr.corpus.rooms import generate_response
from edlasr.corpus.tables import read_table
from edlasr.recognition import decoding

GRAMMAR = """#JSGF V1.0;
grammar desk;
public <command> = window <thing> [no];
<thing> = zoom in | cat | 007;
"""


@pytest.fixture(scope="module")
def best(models):
    return Recognizer.load(models["best"], sample_rate=8000)


def spoken(unseen, words, pause=0.1, voice=0):
    """Isolated words of one voice joined by pauses; and the time at which each word's clip ends."""
    clips = [unseen.clean[6 * (voice + n // 6) % 96 + unseen.words.index(word)] for n, word in enumerate(words)]
    clips = [np.pad(clip[900:-900] / np.abs(clip).max() / 2, (0, int(8000 * pause))) for clip in clips]
    samples = add_noise(np.pad(np.concatenate(clips), 2400), 8000, unseen.noise, 25, np.random.default_rng(0))
    return samples, 0.3 + np.cumsum([len(clip) for clip in clips]) / 8000


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_a_flat_start_learns_strings(preset, string_models, strings, tmp_path):
    string_models[preset].save(tmp_path / "model")
    recognizer = Recognizer.load(tmp_path / "model", sample_rate=8000)
    assert recognizer.score(strings.clean[-40:], strings.said[-40:]) > 0.93
    longest = max(range(-40, 0), key=lambda place: len(strings.said[place]))
    assert [one.word for one in recognizer.recognize(strings.clean[longest])] == strings.said[longest]


def test_edl_removes_errors_in_strings(string_models, strings):
    paper = Recognizer.load(string_models["path"], sample_rate=8000)
    before = 1 - paper.score(strings.noisy[-40:], strings.said[-40:])
    paper.adapt(strings.noisy[:60], strings.said[:60])
    assert 1 - paper.score(strings.noisy[-40:], strings.said[-40:]) < before / 2


def test_from_a_manifest_to_a_score(strings, tmp_path, edlasr):
    with (tmp_path / "manifest.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["path", "text", "speaker"])
        for number, (clip, words) in enumerate(
            [*zip(strings.clean, strings.said, strict=True), (strings.clean[0][:900], [])]
        ):
            soundfile.write(tmp_path / f"{number}.wav", clip, 8000)
            rows.writerow([f"{number}.wav", " ".join(words), number // 10 % 14])
    edlasr("prepare", tmp_path, "-o", tmp_path / "data")
    assert "no problems" in edlasr("validate", tmp_path / "data" / "train")
    edlasr("train", tmp_path / "data" / "train", "-o", tmp_path / "model", "--epochs", 1)
    edlasr("adapt", tmp_path / "model", tmp_path / "data" / "dev", "-o", tmp_path / "env", "--iterations", 2)
    edlasr("decode", tmp_path / "model", tmp_path / "data" / "test", "-o", tmp_path / "hyp", "--env", tmp_path / "env")
    assert float(edlasr("score", tmp_path / "data" / "test" / "text", tmp_path / "hyp").split()[1]) < 10


def test_a_grammar_over_isolated_word_models(best, models, unseen, tmp_path, edlasr, caplog):
    said = ["window", "zoom in", "no"]
    soundfile.write(tmp_path / "a.wav", spoken(unseen, said)[0], 8000)
    (tmp_path / "wav.scp").write_text(f"a {tmp_path}/a.wav\n")
    (tmp_path / "g.jsgf").write_bytes(("\ufeff" + GRAMMAR.replace("\n", "\r\n")).encode())
    decode = "decode", models["best"], tmp_path, "-o", tmp_path / "hyp"
    edlasr(*decode, "--grammar", tmp_path / "g.jsgf")
    assert read_table(tmp_path / "hyp") == {"a": "window zoom_in no"}
    assert "more speech" not in caplog.text
    edlasr(*decode)
    assert "a: there is far more speech than one word" in caplog.text
    assert best.predict([tmp_path / "a.wav"], grammar=GRAMMAR).tolist() == [said]
    assert best.predict([spoken(unseen, ["window", "bat"])[0]], grammar=tmp_path / "g.jsgf").tolist() == [
        ["window", "cat"]
    ]
    (tmp_path / "g.jsgf").write_text(GRAMMAR.replace("cat", "dog"))
    edlasr(*decode, "--grammar", tmp_path / "g.jsgf", fails="g.jsgf: line 4: the model has no word dog")


@pytest.mark.parametrize("pause", [0.05, 0.9])
def test_listening_follows_a_grammar_across_pauses(pause, best, unseen):
    said = ["window", "zoom in", "no", "window", "007"]
    assert [one.word for one in best.recognize(spoken(unseen, said, pause)[0], grammar=GRAMMAR)] == said


def test_a_rooms_echo_is_no_extra_speech(trained, unseen, rng, monkeypatch):
    monkeypatch.setattr(decoding, "LOOP_PENALTY", 0.0)  # so that a second search would find words in the echo
    decoder, room = decoding.Decoder.of(trained["paper"]), resample(*generate_response(1.0, -6.0, rng), 8000)
    spectra = [trained["paper"].front_end.spectrum(np.convolve(clip, room), 8000) for clip in unseen.clean[:48]]
    assert sum(decoder.leaves_speech_out(one, decoder.decode(one)) for one in spectra) <= 2


def test_half_a_sentence_gives_nothing(best, unseen):
    assert best.recognize(spoken(unseen, ["window", "007"], pause=3)[0], grammar=GRAMMAR) == []


def test_a_word_said_twice_comes_out_twice(best, unseen):
    pairs = [(word, spoken(unseen, [word] * 2, 0.05, voice)[0]) for voice in range(7) for word in unseen.words[:6]]
    assert np.mean([[one.word for one in best.recognize(clip)] == [word] * 2 for word, clip in pairs]) >= 0.95


def test_aligning_a_long_take_and_cutting_it_into_words(models, unseen, tmp_path, edlasr, caplog, rng):
    said = rng.choice(unseen.words[:6], 110).tolist()
    samples, ends = spoken(unseen, said, pause=0.2)
    samples, ends = (
        np.insert(samples, int(8000 * ends[49]), np.tile(samples[:2400], 100)),
        ends + 30 * (np.arange(110) > 49),
    )
    assert len(samples) > 90 * 8000
    soundfile.write(tmp_path / "take.flac", samples, 8000)
    (tmp_path / "wav.scp").write_text(f"take {tmp_path}/take.flac\n")
    tokens = [word.replace(" ", "_") for word in said]
    (tmp_path / "text").write_text(f"take {' '.join(tokens)}\n")
    align = "align", models["best"], tmp_path, "-o", tmp_path / "ctm", "--segments", tmp_path / "words"
    edlasr(*align)
    lines = [line.split() for line in (tmp_path / "ctm").read_text().splitlines()]
    assert [line[:2] + line[4:] for line in lines] == [["take", "1", token] for token in tokens]
    starts, lengths = np.array([line[2:4] for line in lines], float).T
    assert (starts > np.r_[0.3, ends[:-1]] - 0.15).all()
    assert (starts + lengths < ends).all()
    edlasr("decode", models["best"], tmp_path / "words", "-o", tmp_path / "hyp")
    wrong = int(edlasr("score", tmp_path / "words" / "text", tmp_path / "hyp").split()[3])
    doubted = caplog.text.count("was probably not said")  # a take that the model misrecognises
    assert wrong + doubted < 0.05 * 110
    assert len(read_datadir(tmp_path / "words", True)) == 110 - doubted
    edlasr(*align, fails="words: exists already")
