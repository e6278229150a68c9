"""How far error rates can be trusted. Both measures take utterances as independent."""

from collections.abc import Set
from math import sqrt

from scipy.special import bdtr

Z_95 = 1.959964


def wilson_interval(errors: int, words: int) -> tuple[float, float]:
    """The 95% confidence interval of an error rate, in percent."""
    centre = errors + Z_95**2 / 2
    reach = Z_95 * sqrt(errors * (words - errors) / words + Z_95**2 / 4)
    return max(100 * (centre - reach) / (words + Z_95**2), 0), min(100 * (centre + reach) / (words + Z_95**2), 100)


def mcnemar(wrong: Set[str], other_wrong: Set[str]) -> float:
    """The exact two-sided p-value that two systems, which got these utterances wrong, are equally good."""
    only, other_only = len(wrong - other_wrong), len(other_wrong - wrong)
    return min(2 * float(bdtr(min(only, other_only), only + other_only, 0.5)), 1.0)
