"""Finding the words in a stretch of speech that may hold several, with or without pauses between them."""

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import kernel
from edlasr.hmm.models import SILENCE
from edlasr.hmm.search import Search


def word_spans(found: Search, penalty: float) -> list[tuple[int, int]]:
    """The first and last-plus-one frame of each word on the best path, when every word costs `penalty`."""
    begins = _loop(found.state_scores, found.models.first_state, found.models.stay, penalty)
    spans, end = [], len(begins) - 1
    while end > 0:
        if begins[end] >= 0:
            spans.append((int(begins[end]), end))
        end = int(begins[end]) if begins[end] >= 0 else end - 1
    return spans[::-1]


@kernel
def _loop(state_scores: Array, first_state: Array, stay: Array, penalty: float) -> Array:
    """For each time, where the word that ends there on the best path began, or -1 if that path is in silence."""
    log_stay, log_leave = np.log(stay), np.log(1 - stay)
    scores, entered = np.full(len(stay), -1e30), np.zeros(len(stay), np.int64)
    begins = np.full(len(state_scores) + 1, -1)
    between = 0.0  # the best score of being outside every word; all scores are relative to silence
    for t in range(len(state_scores)):
        before = between - penalty
        for word in range(len(first_state) - 1):
            first, last = first_state[word], first_state[word + 1] - 1
            for state in range(last, first - 1, -1):
                arriving = before if state == first else scores[state - 1] + log_leave[state - 1]
                scores[state] += log_stay[state]
                if arriving > scores[state]:
                    scores[state], entered[state] = arriving, t if state == first else entered[state - 1]
                scores[state] += state_scores[t, state] - state_scores[t, SILENCE]
            if scores[last] + log_leave[last] > between:
                between, begins[t + 1] = scores[last] + log_leave[last], entered[last]
    return begins
