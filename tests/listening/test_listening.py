import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from edlasr import Recognizer
from edlasr.corpus import synth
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


def heard(recognizer, samples, **options):
    return [one.word for one in recognizer.recognize(samples, **options)]


def thump(rng, peak):
    times = np.arange(1600) / 8000
    return (
        peak * (np.sin(2 * np.pi * rng.uniform(80, 300) * times) + rng.normal(size=1600) / 9) * np.exp(-times / 0.025)
    )


@pytest.mark.parametrize("preset", ["best", "paper"])
def test_talk_gives_next_to_no_words(preset, models, chatter, unseen):
    recognizer = Recognizer.load(models[preset], sample_rate=8000)
    assert sum(len(heard(recognizer, one)) for one in chatter) < 0.02 * 9 * len(chatter)  # of the words said
    assert (
        np.mean([heard(recognizer, clip) == [word] for clip, word in zip(unseen.clean, unseen.words, strict=True)])
        > 0.85
    )


def test_a_word_inside_a_sentence_is_talk(best):
    texts = [
        "there is no reason for it at all",
        "please open the window before you leave",
        "our cat sleeps all day long",
    ]
    assert [heard(best, clip) for voice in range(3) for clip in synth.speak(texts, voice, "en", 0)] == [[]] * 9


def test_most_unknown_words_are_rejected(best):
    words = ["yellow", "stop", "music", "open", "thirteen", "fish", "go back", "louder"]
    assert (
        np.mean([not heard(best, clip) for voice in range(20, 26) for clip in synth.speak(words, voice, "en", 0)])
        >= 0.8
    )


@pytest.mark.parametrize(("before", "after"), [(0, 1), (1, 3.2), (1, 30), (10, 1), (1, 0)])
def test_a_change_in_the_noise_gives_no_word_and_hides_none(before, after, best, unseen):
    for start in range(0, 100_000, 20_000):
        samples = unseen.noise[start : start + 56_000] * np.repeat([before, after], [24_000, 32_000])
        assert heard(best, samples) == []
        word = unseen.clean[4] / np.abs(unseen.clean[4]).max() * 30 * max(after, 1) * unseen.noise.std()
        samples[36_000 : 36_000 + len(word)] += word
        assert heard(best, samples) == ["window"]


def test_beeps_knocks_and_a_melody_give_no_word(best, unseen, rng):
    times = np.arange(2400) / 8000
    notes = [sum(np.sin(2 * np.pi * k * pitch * times) / k for k in (1, 2, 3)) for pitch in (262, 330, 392, 523)]
    for sounds, pause in (
        ([np.sin(2 * np.pi * 1000 * times)] * 3, 2400),
        ([thump(rng, 1) for _ in range(4)], 4000),
        (notes, 0),
    ):
        samples = np.pad(np.concatenate([np.pad(one, (0, pause)) for one in sounds]), 12_000)
        assert heard(best, add_noise(samples, 8000, unseen.noise, 35, rng)) == []


@pytest.mark.parametrize("gap", [800, 4000])
def test_a_loud_bang_neither_becomes_a_word_nor_hides_one(gap, best, unseen, rng):
    scenes = [
        np.concatenate([np.zeros(3000), thump(rng, 5 * np.abs(clip).max()), np.zeros(gap - 800), clip])
        for clip in unseen.clean[:36]
    ]
    found = [heard(best, add_noise(one, 8000, unseen.noise, 45, rng)) for one in scenes]
    assert np.mean([one == [word] for one, word in zip(found, unseen.words, strict=False)]) >= 0.92


def test_a_quiet_word_after_a_loud_one(best, unseen, rng):
    loud, quiet = (np.pad(clip / np.abs(clip).max(), (0, 2400)) for clip in unseen.clean[4:6])
    samples = add_noise(np.pad(np.concatenate([loud, quiet / 15]), 4000), 8000, unseen.noise, 55, rng)
    assert heard(best, samples) == ["window", "zoom in"]


def test_recorded_background_is_stored_and_pushes_talk_further_down(data, chatter, best, unseen, tmp_path, edlasr):
    (tmp_path / "talk").mkdir()
    for number, samples in enumerate(chatter[::2]):
        soundfile.write(tmp_path / "talk" / f"{number}.flac", samples, 8000)
    edlasr("train", data / "train", "-o", tmp_path / "model", "--epochs", 20, "--background", tmp_path / "talk")
    taught = Recognizer.load(tmp_path / "model", sample_rate=8000)

    plain, better = (
        sum(word.confidence for clip in chatter[1::2] for word in one.recognize(clip, threshold=0))
        for one in (best, taught)
    )
    assert better < plain
    assert np.mean([heard(taught, clip) == [word] for clip, word in zip(unseen.clean, unseen.words, strict=True)]) > 0.9


def test_the_named_threshold_gives_the_chosen_rate(models, data, chatter, best, tmp_path, edlasr):
    soundfile.write(tmp_path / "talk.wav", samples := np.concatenate(chatter), 8000)
    rate = 5.5 * 3600 * 8000 / len(samples)
    options = "--background", tmp_path / "talk.wav", "--false-per-hour", rate, "-o", tmp_path / "plot.png"
    threshold = float(edlasr("threshold", models["best"], data / "test", *options).splitlines()[3].split()[-3])
    assert len(heard(best, tmp_path / "talk.wav", threshold=threshold)) <= 5
    assert len(heard(best, tmp_path / "talk.wav", threshold=max(threshold - 1e-4, 0))) > 5
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_model_of_format_1_rejects_talk(chatter, unseen):
    old = Recognizer.load(Path(__file__).parents[1] / "stored" / "format_1" / "best.model", sample_rate=8000)
    tried, given = (sum(len(heard(old, one, **options)) for one in chatter) for options in ({"threshold": 0}, {}))
    assert given < tried / 5
    assert heard(old, unseen.clean[4]) == ["window"]


def test_the_threshold_drops_unsure_words(best, unseen):
    words = [word for clip in unseen.noisy for word in best.recognize(clip, nbest=6)]
    assert len(words) >= 94
    middle = float(np.median([one.confidence for one in words]))
    sure = [word for clip in unseen.noisy for word in best.recognize(clip, threshold=middle, nbest=6)]
    assert sure == [one for one in words if one.confidence >= middle]


@pytest.mark.parametrize("threshold", [0.001, 0.02, 0.5])
def test_the_threshold_only_filters(threshold, best, chatter, talk):
    samples = np.concatenate([*chatter, talk[0]])
    everything = best.recognize(samples, threshold=0)
    assert best.recognize(samples, threshold=threshold) == [one for one in everything if one.confidence >= threshold]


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
