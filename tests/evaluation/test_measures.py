from functools import cache

import numpy as np
import pytest
from hypothesis import given, strategies
from scipy.stats import binom, binomtest

from edlasr.evaluation.quality import quality, segmental_snr
from edlasr.evaluation.significance import interval, mcnemar, p_value, wilson_interval
from edlasr.evaluation.wer import score


@cache
def distance(a, b):
    if not a or not b:
        return len(a) + len(b)
    return min(distance(a[1:], b) + 1, distance(a, b[1:]) + 1, distance(a[1:], b[1:]) + (a[0] != b[0]))


@given(strategies.text("abc", max_size=7), strategies.text("abc", max_size=7))
def test_errors_are_the_edit_distance(said, heard):
    result = score({"u": " ".join(said)}, {"u": " ".join(heard)})
    assert result.errors == distance(said, heard)
    assert result.insertions - result.deletions == len(heard) - len(said)


def test_the_lines_of_compute_wer_with_a_missing_hypothesis(tmp_path, edlasr):
    (tmp_path / "ref").write_text("a one two\nb three\nc four\nd five\n")
    (tmp_path / "hyp").write_text("d five\na one too many\nb\n")
    assert edlasr("score", tmp_path / "ref", tmp_path / "hyp").splitlines() == [
        "%WER 80.00 [ 4 / 5, 1 ins, 2 del, 1 sub ] [PARTIAL]",
        "%SER 75.00 [ 3 / 4 ]",
        "Scored 4 sentences, 1 not present in hyp.",
    ]
    edlasr("score", tmp_path / "hyp", tmp_path / "ref", fails="c is not in")


@given(strategies.integers(0, 40), strategies.integers(1, 40))
def test_statistics_against_scipy(some, others):
    reference = binomtest(some, some + others)
    assert wilson_interval(some, some + others) == pytest.approx(
        100 * np.array(reference.proportion_ci(method="wilson")), abs=1e-4
    )
    assert mcnemar({-1, *range(some)}, {-1, *range(100, 100 + others)}) == pytest.approx(reference.pvalue)


def test_segmental_snr_is_clamped(rng):
    clean = rng.normal(size=8000)
    assert [segmental_snr(clean, gain * clean, 8000) for gain in (0.9, 1, 100)] == pytest.approx([20, 35, -10])


def test_pesq_takes_more_words_than_its_code_has_room_for(unseen, rng):
    clean = np.concatenate([np.pad(unseen.clean[4][2000:4200], (0, 2400))] * 70)
    better, worse = (quality(clean, clean + level * rng.normal(size=len(clean)), 8000).pesq for level in (1e-3, 0.03))
    assert 4.6 > better > worse > 1


def test_strings_are_resampled_whole():
    """Ten utterances are wholly wrong. Their 100 errors are 10 events, so the interval is that of 10 in 100."""
    references = dict.fromkeys(map(str, range(100)), "a " * 10)
    bad, better = (
        score(references, {key: ("b " if int(key) < count else "a ") * 10 for key in references}) for count in (10, 8)
    )
    assert interval(bad) == pytest.approx(100 * binom.ppf([0.025, 0.975], 100, 0.1) / 100, abs=1.01)
    assert p_value(bad, better) == pytest.approx(2 * 0.98**100, abs=0.04)
    assert p_value(bad, score(references, references)) < 0.01


def test_errors_by_word_speaker_and_pair(tmp_path, edlasr):
    (tmp_path / "text").write_text("a one two\nb two\nc one\nd two\n")
    (tmp_path / "hyp").write_text("a one too\nb too\nc one one\nd two\n")
    (tmp_path / "utt2spk").write_text("a anna\nb ben\nc ben\nd anna\n")
    out = edlasr("score", tmp_path / "text", tmp_path / "hyp", "--by", "word", "--by", "speaker", "--by", "pair")
    words, speakers, pairs = ([line.split() for line in table.splitlines()[2:-1]] for table in out.split("\n\n")[1:])
    assert words == [["two", "2", "3", "66.7"], ["one", "0", "2", "0.0"]]
    assert speakers == [["ben", "2", "2", "100.0"], ["anna", "1", "3", "33.3"]]
    assert pairs == [["two", "too", "2"], ["(no", "word)", "one", "1"]]
