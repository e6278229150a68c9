"""Transcripts that are not exact, in recordings whose true word times are known."""

from itertools import product

import numpy as np
import pytest
import soundfile
from hypothesis import given, strategies

from edlasr import Recognizer, UserError
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.noise import add_noise
from edlasr.corpus.tables import to_token
from edlasr.corpus.utterance import Waveform
from edlasr.recognition import anchors
from edlasr.recognition.alignment import align
from edlasr.recognition.decoding import Decoder
from edlasr.workers import ONE_WORKER

RATE = 8000


class WordList:
    """Seventy words in new voices, none the same as the one before it. `times` has each take's start and end."""

    def __init__(self, unseen, rng, opening=(), long_pause=0.0, snr=30):
        numbers = np.take([0, 2, 3, 4, 5], np.cumsum(rng.integers(1, 5, 70)) % 5)
        self.words = [to_token(unseen.words[number]) for number in numbers]
        parts, times = [np.zeros(RATE // 2), *(clip / np.abs(clip).max() / 2 for clip in opening)], []
        for place, number in enumerate(numbers):
            clip = unseen.clean[12 * (place // 20) + number][900:-900]
            start = sum(map(len, parts)) / RATE
            times.append((start, start + len(clip) / RATE))
            pause = rng.uniform(0.4, 0.9) + (long_pause if place == 33 else 0)
            parts += [clip / np.abs(clip).max() / 2, np.zeros(round(pause * RATE))]
        self.times, self.samples = np.array(times), np.float32(np.concatenate(parts))
        if snr:
            self.samples = add_noise(self.samples, RATE, unseen.noise, snr, rng)

    def misplaced(self, found, places=slice(None)):
        (first, last), (start, end) = self.times[places].T, found.T
        return np.count_nonzero((start < first - 0.2) | (end > last + 0.2) | (end - start < 0.1))

    def aligned(self, model, words):
        return align(Decoder.of(model), [Waveform("list", (self.samples, RATE), tuple(words))], ONE_WORKER)[0]


def overlaps(spans, span):
    return (spans[:, 0] < span[1]) & (spans[:, 1] > span[0])


@pytest.fixture(params=["best", "paper"])
def model(request, trained):
    return trained[request.param]


def test_spoken_words_that_the_transcript_lacks_are_named(model, unseen, rng):
    spoken, missing = WordList(unseen, rng), [7, 30, 66]
    kept = np.delete(np.arange(70), missing)
    found = spoken.aligned(model, np.take(spoken.words, kept))
    assert spoken.misplaced(found.times, kept) <= 1
    assert len(found.left_out) == 3
    assert all(overlaps(found.left_out, spoken.times[place]).any() for place in missing)


@pytest.mark.parametrize("sentences", [4, 40])
def test_talk_before_the_list(sentences, model, unseen, chatter, rng):
    spoken = WordList(unseen, rng, opening=chatter[:sentences])
    found = spoken.aligned(model, spoken.words)
    assert spoken.times[0, 0] > 10
    assert spoken.misplaced(found.times) <= 2
    assert found.left_out.max() < spoken.times[0, 0] + 0.1
    assert np.ptp(found.left_out, axis=1).sum() > 0.8 * (spoken.times[0, 0] - 0.5)


@pytest.mark.parametrize(("seconds", "snr"), [(30, 30), (150, 30), (2, None)])
def test_long_pauses_in_noise_or_digital_silence(seconds, snr, model, unseen, rng):
    spoken = WordList(unseen, rng, long_pause=seconds, snr=snr)
    found = spoken.aligned(model, spoken.words)
    assert spoken.misplaced(found.times) == 0
    assert not len(found.left_out)


def test_a_bang_does_not_set_the_level(trained, unseen, rng):
    spoken = WordList(unseen, rng)
    spoken.samples[1000:1100] += 30 * rng.standard_normal(100, np.float32)
    assert spoken.misplaced(spoken.aligned(trained["best"], spoken.words).times) == 0


def test_a_reversed_transcript_is_doubted(trained, unseen, rng):
    spoken = WordList(unseen, rng)
    found = spoken.aligned(trained["best"], spoken.words[::-1])
    believed = np.flatnonzero(found.said)
    under_them = [spoken.words[overlaps(spoken.times, found.times[place]).argmax()] for place in believed]
    assert np.mean(np.take(spoken.words[::-1], believed) == under_them) > 0.9
    assert len(believed) < 50


def test_a_word_that_was_not_said_is_named_and_is_no_take(models, unseen, tmp_path, edlasr, caplog, rng):
    spoken = WordList(unseen, rng)
    extra = next(word for word in ("window", "zoom_in", "007") if word not in spoken.words[19:21])
    soundfile.write(tmp_path / "list.wav", spoken.samples, RATE)
    (tmp_path / "wav.scp").write_text(f"list {tmp_path}/list.wav\n")
    (tmp_path / "text").write_text(f"list {' '.join([*spoken.words[:20], extra, *spoken.words[20:-1]])}\n")
    edlasr("align", models["best"], tmp_path, "-o", tmp_path / "ctm", "--segments", tmp_path / "words")
    unsaid, left_out = caplog.messages
    assert f"list: word 21, {extra}, was probably not said, at " in unsaid
    assert spoken.times[19, 0] < float(unsaid.split()[-2]) < spoken.times[20, 1]
    assert float(left_out.split()[7]) == pytest.approx(spoken.times[-1, 0], abs=0.3)
    assert len((tmp_path / "ctm").read_text().splitlines()) == 70
    takes = read_datadir(tmp_path / "words", True)
    assert [one.words[0] for one in takes] == spoken.words[:-1]
    assert takes[-1].segment.end < spoken.times[-1, 0]


def test_times_by_recording(models, unseen, tmp_path, edlasr):
    soundfile.write(tmp_path / "a.wav", np.pad(unseen.clean[4], (3 * RATE, 0), "wrap"), RATE)
    tables = {"wav.scp": f"reco {tmp_path}/a.wav", "segments": "utt reco 3 -1", "text": "utt window"}
    for name, line in tables.items():
        (tmp_path / name).write_text(line)

    def line(*options):
        edlasr("align", models["best"], tmp_path, "-o", tmp_path / "ctm", *options)
        name, channel, start, *rest = (tmp_path / "ctm").read_text().split()
        return name, channel, float(start), *rest

    name, channel, start, *rest = line()
    assert (name, channel) == ("utt", "1")
    assert line("--by-recording") == ("reco", "1", pytest.approx(start + 3), *rest)
    (tmp_path / "reco2file_and_channel").write_text("reco call B\n")
    assert line("--by-recording") == ("call", "B", pytest.approx(start + 3), *rest)
    (tmp_path / "reco2file_and_channel").write_text("other call B\n")
    edlasr("align", models["best"], tmp_path, "-o", tmp_path / "ctm", "--by-recording", fails="reco needs a line")


def test_transcripts_that_cannot_be_aligned(models, unseen, caplog):
    best = Recognizer.load(models["best"], sample_rate=RATE)
    ((word, start, end),) = best.align(np.pad(unseen.clean[4], RATE), ["window"])
    assert word == "window"
    assert 1.1 < start < end < 1 + len(unseen.clean[4]) / RATE - 0.1
    assert not caplog.text
    best.align(np.zeros(30 * RATE), ["cat"])
    assert "cat, was probably not said" in caplog.text
    with pytest.raises(UserError, match="the word dog has no model"):
        best.align(unseen.clean[0], ["dog"])
    with pytest.raises(UserError, match="the audio ends before the transcript"):
        best.align(unseen.clean[0], ["window"] * 30)


def edit_cost(steps, written, heard):
    """None unless the steps use up both strings."""
    cost = i = j = 0
    for place, step in enumerate(steps):
        i, j = i + (step != anchors.UNWRITTEN), j + (step != anchors.UNHEARD)
        if i > len(written) or j > len(heard):
            return None
        if step == anchors.PAIRED:
            cost += anchors.SUBSTITUTION * (written[i - 1] != heard[j - 1])
        else:
            cost += anchors.GAP_WORD + anchors.GAP_OPENING * (place == 0 or steps[place - 1] != step)
    return cost if (i, j) == (len(written), len(heard)) else None


@given(*[strategies.lists(strategies.integers(0, 2), max_size=4)] * 2)
def test_the_edit_path_is_the_cheapest(written, heard):
    every = (steps for length in range(len(written) + len(heard) + 1) for steps in product(range(3), repeat=length))
    least = min(cost for steps in every if (cost := edit_cost(steps, written, heard)) is not None)
    found = anchors._edit_path(np.array(written, np.int64), np.array(heard, np.int64))
    assert edit_cost(found.tolist(), written, heard) == least


@given(strategies.integers(0, 2**16))
def test_parts_cover_everything_and_stay_small(seed):
    rng = np.random.default_rng(seed)
    written, heard = (tuple(rng.integers(3, size=rng.integers(600)).tolist()) for _ in range(2))
    edges = np.cumsum(rng.choice([5, 50, 9000], 2 * len(heard) + 1, p=[0.5, 0.495, 0.005]))
    found = np.array(anchors.cuts(written, heard, edges[:-1].reshape(-1, 2), int(edges[-1])))[:, :2]
    assert found[[0, -1]].tolist() == [[0, 0], [edges[-1], len(written)]]
    sizes = np.diff(found, axis=0)
    assert (sizes >= 0).all()
    assert (sizes <= [anchors.MAX_FRAMES, anchors.MAX_WORDS]).all()
