import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from edlasr import Recognizer
from edlasr.corpus.noise import add_noise


@pytest.fixture(scope="module")
def best(models):
    return Recognizer.load(models["best"], sample_rate=8000)


@pytest.fixture(scope="module")
def talk(unseen):
    """Twelve words with pauses, in continuous noise; and the time at which each clip ends."""
    clips = [np.pad(0.3 * clip / np.abs(clip).max(), (0, 3000)) for clip in unseen.clean[:12]]
    samples = add_noise(np.concatenate(clips), 8000, unseen.noise, 25, np.random.default_rng(0))
    return samples, np.cumsum([len(clip) for clip in clips]) / 8000


def test_a_long_recording_gives_the_sequence_with_times(best, talk, unseen):
    words = best.recognize(talk[0])
    assert [one.word for one in words] == unseen.words[:12]
    for one, begins, ends in zip(words, [0, *talk[1]], talk[1], strict=False):
        assert begins - 0.1 < one.start < one.end < ends


def test_words_with_short_pauses_are_parted(best, unseen):
    joined = np.concatenate([unseen.clean[i][800:-800] for i in (4, 5, 0)])
    assert [one.word for one in best.recognize(joined)] == ["window", "zoom in", "007"]


@pytest.mark.parametrize("size", [160, 777])
def test_a_stream_gives_the_same_words_within_half_a_second(size, best, talk):
    stream, words = best.stream(8000), []
    for start in range(0, len(talk[0]), size):
        for word in stream.feed(talk[0][start : start + size]):
            assert start / 8000 < word.end + 0.5
            words.append(word)
    assert words + stream.finish() == best.recognize(talk[0])


def test_silence_and_noise_give_no_word(best, unseen):
    for samples in np.zeros(8000), np.zeros(50_000), np.zeros(3), *unseen.noise[:80_000].reshape(10, -1), unseen.noise:
        assert best.recognize(samples) == []


def test_the_threshold_drops_unsure_words(best, unseen):
    words = [word for clip in unseen.noisy for word in best.recognize(clip, nbest=6)]
    assert len(words) >= 94
    middle = float(np.median([one.confidence for one in words]))
    sure = [word for clip in unseen.noisy for word in best.recognize(clip, threshold=middle, nbest=6)]
    assert sure == [one for one in words if one.confidence >= middle]


def test_the_forms_of_output(models, corpus, talk, unseen, tmp_path, edlasr):
    clip = corpus / "zoom in" / "v1_1.wav"
    assert (
        edlasr("recognize", models["best"], clip, tmp_path / "absent.wav", fails="absent.wav") == f"{clip}\tzoom in\n"
    )
    (word,) = json.loads(edlasr("recognize", models["paper"], clip, "--json", "--nbest", 2))["words"]
    assert word["nbest"][0] == {"word": "zoom in", "confidence": word["confidence"]}
    assert edlasr("recognize", models["best"], clip, "--ctm").split()[::4] == ["v1_1", "zoom_in"]
    soundfile.write(tmp_path / "talk.wav", talk[0], 8000)
    (tmp_path / "hyp").write_text(edlasr("recognize", models["best"], tmp_path / "talk.wav", "--text"))
    (tmp_path / "ref").write_text("talk " + "007 bat cat no window zoom_in " * 2)
    assert edlasr("score", tmp_path / "ref", tmp_path / "hyp").startswith("%WER 0.00")


def test_live_input_answers_before_it_ends(models, talk):
    command = [sys.executable, "-m", "edlasr", "recognize", models["best"], "-", "--rate", "8000"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(np.int16(talk[0][:32000] * 32767).tobytes() + b"\0")
        process.stdin.flush()
        assert process.stdout.readline() == b"-\t007\n"
        process.communicate()
    assert process.returncode == 0
