import pytest

from edlasr.evaluation.choosing import best_on_dev
from edlasr.evaluation.wer import score


def with_errors(count):
    return score({str(n): "yes" for n in range(100)}, {str(n): "no" if n < count else "yes" for n in range(100)})


@pytest.mark.parametrize(
    ("errors", "best"),
    [([[5, 50], [5, 20], [5, 10]], 2), ([[5, 50], [6, 10]], 0), ([[5, 50], [4, 49]], 0)],
    ids=["clearly better", "worse on one set", "within chance"],
)
def test_the_first_model_stays_unless_it_is_clearly_beaten(errors, best):
    assert best_on_dev([list(map(with_errors, own)) for own in errors]) == best
