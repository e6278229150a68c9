"""Whole sentences, their slots, and the wake word."""

import json
import re

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from edlasr import Recognizer, UserError
from edlasr.audio.samples import active_power
from edlasr.cli.main import main
from edlasr.corpus import synth
from edlasr.corpus.noise import add_noise
from edlasr.hmm.jsgf import compile_grammar
from edlasr.listening.hearing import Hypothesis
from edlasr.listening.sentences import Sentences

GRAMMAR = """
public <open> = window ("zoom in" {what:zoom} | 007 {what}) no;
public <count> = 007 (no | window)+ {digits};
"""
WORDS = ["007", "bat", "cat", "no", "window", "zoom in"]


@pytest.fixture(scope="module")
def best(models):
    return Recognizer.load(models["best"], sample_rate=8000)


@pytest.fixture(scope="module")
def say(unseen):
    """Words and pauses in seconds, by a voice that training never met. Between two words the pause is 0.2 s."""

    def say(*items, voice=0, tail=2.0):
        parts = [np.zeros(8000)]
        for item in items:
            if isinstance(item, str):
                (clip,) = synth.speak([item], 14 + voice, "en", 0)
                loud = np.flatnonzero(np.abs(clip) > 0.03 * np.abs(clip).max())
                parts += [clip[loud[0] : loud[-1]] / np.abs(clip).max() / 2, np.zeros(1600)]
            else:
                parts[-1] = np.zeros(round(8000 * item))
        parts[-1] = np.zeros(round(8000 * tail))
        return add_noise(np.concatenate(parts), 8000, unseen.noise, 30, np.random.default_rng(voice))

    return say


def texts(recognizer, samples, grammar=GRAMMAR, **options):
    return [one.text for one in recognizer.commands(samples, grammar, **options)]


def test_a_command_has_its_rule_and_slots(models, say, tmp_path, edlasr):
    soundfile.write(tmp_path / "a.wav", say("window", "zoom in", "no", 2, "007", "no", "window"), 8000)
    (tmp_path / "g").write_text(GRAMMAR)
    lines = edlasr("recognize", models["best"], tmp_path / "a.wav", "--grammar", tmp_path / "g", "--commands")
    first, second = map(json.loads, lines.splitlines())
    assert list(first) == ["path", "rule", "text", "slots", "start", "end", "confidence"]
    assert (first["rule"], first["text"], first["slots"]) == ("open", "window zoom in no", {"what": "zoom"})
    assert (second["rule"], second["slots"]) == ("count", {"digits": "no window"})
    assert 0.9 < first["start"] < 1.1 < first["end"] < second["start"] - 1.5


@pytest.mark.parametrize("pause", [0.1, 0.6])
@pytest.mark.parametrize(
    ("said", "heard"),
    [
        (["window", "zoom in", "no"], ["window zoom in no"]),
        (["007", "no", "window", "no"], ["007 no window no"]),
        (["window", "uh", "zoom in", "no"], ["window zoom in no"]),
        (["zoom in", "no"], []),
        (["window", "zoom in"], []),
        (["window", "cat", "no"], []),
        (["007", "no", "cat", "window"], []),
    ],
    ids=str,
)
def test_all_of_a_sentence_or_nothing(said, heard, pause, best, say):
    items = [item for word in said for item in (word, pause)]
    assert sum(texts(best, say(*items, voice=voice)) == heard for voice in range(8)) >= 7


@given(
    st.lists(st.sampled_from([*WORDS, "yellow", "uh", 0.05, 0.7, 1.5]), max_size=8),
    st.sampled_from([0, 0.01, 0.2, 0.9]),
)
def test_no_audio_and_no_threshold_gives_a_string_outside_the_grammar(best, say, items, threshold):
    sentence = r"(window (zoom in|007) no|007( (no|window))+)"
    samples = say("no", *items)
    commands = texts(best, samples, threshold=threshold)
    assert all(re.fullmatch(sentence, text) for text in commands)
    assert " ".join(one.word for one in best.recognize(samples, threshold, grammar=GRAMMAR)) == " ".join(commands)


@given(st.integers(0, 10_000))
def test_whatever_is_heard_only_whole_sentences_are_whole(seed):
    rng, graph = np.random.default_rng(seed), compile_grammar("public <s> = a [b] c+ | b b a;", "abc", 1, 0).graph
    sentences, found, now = Sentences(graph, 0, 1), [], 0.0
    for _ in range(40):
        now += rng.choice([0.4, 0.8, 1.6, 3])
        found += sentences.ended(now)
        posteriors = dict(zip(rng.permutation(3).tolist(), np.sort(rng.dirichlet([0.3] * 3))[::-1], strict=True))
        sentences.add(Hypothesis(now, now + 0.3, posteriors, None, rng.normal(0, 5)))
    whole = [one for one in found + sentences.ended(np.inf) if one.is_whole]
    assert whole
    assert all(re.fullmatch("ab?c+|bba", "".join("abc"[word] for word in one.words)) for one in whole)
    assert all(0 <= one.confidence <= 1 for one in whole)
    starts = [hypothesis.start for one in whole for hypothesis in one.hypotheses]
    assert starts == sorted(set(starts))  # nothing is given twice


@pytest.mark.parametrize(("said", "delay"), [(["window", "007", "no"], 0.4), (["007", "no", 0.6, "window"], 1.2)])
def test_a_command_comes_once_and_soon(said, delay, best, say):
    samples, stream = say(*said, tail=3), best.command_stream(8000, GRAMMAR)
    given = [
        (end / 8000, one) for end in range(160, len(samples), 160) for one in stream.feed(samples[end - 160 : end])
    ]
    ((when, command),) = given
    assert when - command.end <= delay
    assert stream.finish() == []
    assert [command] == best.commands(samples, GRAMMAR)


def test_a_wake_word_lets_one_command_through(best, say):
    command = "window", "007", "no"

    def heard(*items):
        return [one.rule for one in best.commands(say(*items), GRAMMAR, wake="cat")]

    assert heard(*command) == []
    assert heard("cat", *command) == heard("cat", 6, *command) == ["wake", "open"]
    assert heard("cat", 9, *command) == ["wake"]
    assert heard("cat", 1, *command, 2, *command, 2, "cat", 1, *command) == ["wake", "open", "wake", "open"]
    assert texts(best, say("no", 2, "cat", 1, "window", 2, "no"), None, wake="cat") == ["cat", "window"]
    with pytest.raises(UserError, match="the model has no word dog"):
        best.commands(say("no"), wake="dog")


def test_a_vocabulary_of_one_word(unseen, chatter):
    takes = [synth.speak(["window"], voice, "en", 0)[0] for voice in range(40, 52)]
    recognizer = Recognizer(sample_rate=8000).fit(takes, ["window"] * 12)
    woken = [bool(recognizer.commands(clip, wake="window")) for clip in unseen.clean]
    assert np.mean(woken[4::6]) > 0.9
    assert sum(woken) - sum(woken[4::6]) <= 4  # of 80 other words
    assert sum(len(recognizer.commands(one, wake="window")) for one in chatter) <= 1


def test_explain_says_why(models, say, tmp_path, capsys):
    (tmp_path / "g").write_text(GRAMMAR)

    def explained(samples, *options):
        soundfile.write(tmp_path / "a.wav", samples, 8000)
        main(["recognize", str(models["best"]), str(tmp_path / "a.wav"), "--explain", "--commands", *map(str, options)])
        out, err = capsys.readouterr()
        assert out.count("\n") == err.count(", given")
        return err

    grammar = "--grammar", tmp_path / "g"
    assert re.search(
        r'a.wav: [01]\.\d\d to .* s: "window 007 no", confidence .*, given',
        explained(say("window", "007", "no"), *grammar),
    )
    assert "dropped: it is no sentence of the grammar" in explained(say("window", "007"), *grammar)
    assert "dropped: no wake word came before it" in explained(say("no"), "--wake", "cat")
    assert re.search('may have been "cat"|"cat" was said too', explained(say("007", "no", "cat", "window"), *grammar))
    assert "dropped: it sounds like other speech or noise" in explained(say("a thin fog crept over the harbour"))
    assert "nothing stands out" in explained(np.zeros(24_000))


def test_threshold_counts_the_sentences_that_recognize_gives(models, best, data, say, chatter, tmp_path, edlasr):
    said = {"a": ["window", "007", "no"], "b": ["007", "no"], "c": ["007", "window"], "d": ["cat"]}
    for name, words in said.items():
        soundfile.write(tmp_path / f"{name}.wav", say(*words) if name != "c" else say("bat"), 8000)
    (tmp_path / "wav.scp").write_text("".join(f"{name} {tmp_path / name}.wav\n" for name in said))
    (tmp_path / "text").write_text("".join(f"{name} {' '.join(words)}\n" for name, words in said.items()))
    background = np.concatenate([say("007", "no", "no"), *chatter[:5]])
    soundfile.write(tmp_path / "room.wav", background, 8000)
    (tmp_path / "g").write_text(GRAMMAR)
    options = "--grammar", tmp_path / "g", "--background", tmp_path / "room.wav"
    table = edlasr("threshold", models["best"], tmp_path, *options)
    *_, missed, false = table.splitlines()[2].split()
    assert len(texts(best, tmp_path / "room.wav")) == 1
    assert (missed, float(false)) == ("33.3", pytest.approx(3600 * 8000 / len(background), abs=0.1))
    assert "From 3 sentences" in table
    edlasr("threshold", models["best"], data / "test", *options, fails="no transcript is a sentence of the grammar")


def test_words_over_a_radio(best, say, chatter):
    radio = np.concatenate([np.trim_zeros(one) / np.sqrt(active_power(one, 8000)) for one in chatter])
    right = 0
    for voice in range(6):
        samples = say(3, *(item for word in WORDS[2:] for item in (word, 1.5)), voice=voice)
        level = np.sqrt(active_power(samples, 8000)) * 10 ** (-15 / 20)
        heard = texts(best, samples + level * radio[voice * 100_000 :][: len(samples)], None)
        right += sum(word in heard for word in WORDS[2:]) - sum(word not in WORDS[2:] for word in heard)
    assert right >= 0.8 * 24


@pytest.mark.parametrize("tail", [0.1, 2])
def test_a_phrase_with_a_pause_inside_comes_once(tail, best, say):
    start = 4000 if tail < 1 else 0  # a recording under 2 s is heard whole
    heard = [texts(best, say("zoom", 0.4, "in", voice=voice, tail=tail)[start:], None) for voice in range(10)]
    counts = [own.count("zoom in") for own in heard]  # its first half may be given as another word before it is whole
    assert counts.count(1) >= 8
    assert max(counts) == 1
