from dataclasses import replace

import numpy as np
import pytest

from edlasr import Recognizer
from edlasr.edl.saved import Saved
from edlasr.listening.operating_point import MAX_BIAS, Rehearsal
from edlasr.listening.verification import Measures, Verifier

COUNT = len(Measures._fields)
# Its log odds are close to the first measure.
PLAIN = Verifier(np.eye(COUNT, 1) / 100, np.zeros(1), np.full(1, 100), 0.0, usual_midpoint=0.5)


def bias(words, non_words, takes=100):
    spread = np.linspace(-1, 1, takes)
    measures = ([Measures(one, *np.zeros(COUNT - 1)) for one in level + spread] for level in (words, non_words))
    return Rehearsal(*measures).bias(PLAIN)


def test_a_model_that_doubts_its_takes_accepts_more_and_a_credulous_one_less():
    assert bias(0, -1) > bias(3, -1) > bias(3, 2) >= -MAX_BIAS
    assert bias(0, -1) > 0 > bias(3, 2)


def test_few_takes_move_it_little():
    assert 0 < bias(-2, -3, takes=3) < bias(-2, -3) / 2
    assert bias(-2, -3, takes=0) == 0


def test_training_stores_a_bias_that_listening_adds(models, unseen, tmp_path):
    model = Saved.load(models["best"]).model
    assert 0 < abs(model.verifier_bias) <= MAX_BIAS
    Saved(replace(model, verifier_bias=model.verifier_bias - 1)).save(tmp_path / "stricter")
    usual, stricter = (
        Recognizer.load(path).recognize((unseen.clean[4], 8000), threshold=0)[0].confidence
        for path in (models["best"], tmp_path / "stricter")
    )
    assert usual / (1 - usual) == pytest.approx(np.e * stricter / (1 - stricter), rel=0.05)
