"""Viterbi search through silence, one word and silence."""

from dataclasses import dataclass

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import LOG_ZERO, ONE, ZERO, fast_exp, fast_log, kernel
from edlasr.hmm.models import SILENCE, WordModels
from edlasr.hmm.scoring import coefficients, mix

ONLY_WORD = np.ones(1, np.float32)  # the weights of a search through one word


@dataclass(frozen=True, eq=False)
class Search:
    """The score of the best path through each word for one clip, (words,), and all that finding the paths takes.

    A path passes through every state of its word, so a word with more states than the clip has frames scores
    about LOG_ZERO. `densities` is (gaussians, frames); `state_scores` and `lattice` are (frames, states).
    """

    models: WordModels
    frames: Array
    densities: Array
    state_scores: Array
    scores: Array
    lattice: Array

    @property
    def silence_score(self) -> float:
        """The score of there being no word."""
        return float(self.state_scores[:, SILENCE].sum())

    def path(self, word: int | np.integer) -> Array:
        """The state of each frame."""
        return _path(self.lattice, self.models.first_state, self.models.stay, int(word))

    def statistics(self, weights: Array) -> Array:
        """Expanded frames summed by Gaussian along each word's path, weighted by word: (2 * features + 1, gaussians).

        It is also the gradient of `weights @ scores` with respect to the Gaussians' coefficients.
        """
        return self.frames.T @ self.shares(weights)

    def shares(self, weights: Array) -> Array:
        """How much of each frame belongs to each Gaussian, (frames, gaussians), with words weighted."""
        models, shares = self.models, np.zeros(self.densities.shape[::-1], np.float32)
        for word in (np.abs(weights) > 1e-5).nonzero()[0]:
            _share_out(self.densities, self.state_scores, models.first_gaussian, self.path(word), weights[word], shares)
        return shares

    def misclassification(self) -> tuple[float, Array]:
        """By how much, per frame, the best other word beats word 0; and the weights that give this from `scores`."""
        weights = np.zeros(len(self.scores), np.float32)
        weights[0], weights[1 + self.scores[1:].argmax()] = -1 / len(self.frames), 1 / len(self.frames)
        return float(weights @ self.scores), weights


def search(models: WordModels, frames: Array, table: Array | None = None) -> Search:
    """Score expanded frames. `table` saves working out the models' coefficients again."""
    if table is None:
        table = coefficients(models.means, models.variances, models.log_weights)
    densities = table.T @ frames.T
    state_scores = mix(densities, models.first_gaussian)
    return Search(models, frames, densities, state_scores, *_viterbi(state_scores, models.first_state, models.stay))


@kernel
def _viterbi(state_scores: Array, first_state: Array, stay: Array) -> tuple[Array, Array]:
    """All the states of all the words advance together, one frame at a time.

    The lattice holds scores relative to silence, so the silences on either side of a word add nothing, and their
    length is free.
    """
    frames, states = state_scores.shape
    log_stay, log_arrive = np.empty(states, np.float32), np.empty(states, np.float32)
    entry, peak = np.empty(states, np.float32), np.empty(states, np.float32)
    for s in range(states - 1):
        log_stay[s + 1], log_arrive[s + 1] = fast_log(stay[s + 1]), fast_log(ONE - stay[s])
        entry[s + 1] = peak[s + 1] = LOG_ZERO
    for word in range(len(first_state) - 1):
        log_arrive[first_state[word]], entry[first_state[word]] = LOG_ZERO, ZERO
    lattice, silence = np.empty((frames, states), np.float32), ZERO
    for t in range(frames):
        before, now, heard = lattice[t - 1] if t else peak.copy(), lattice[t], state_scores[t]
        now[SILENCE] = before[SILENCE] = ZERO
        quiet = heard[SILENCE]
        silence += quiet
        for s in range(states - 1):
            best = max(before[s + 1] + log_stay[s + 1], max(before[s] + log_arrive[s + 1], entry[s + 1]))
            now[s + 1] = best + (heard[s + 1] - quiet)
        for s in range(states):
            peak[s] = max(peak[s], now[s])
    scores = np.empty(len(first_state) - 1, np.float32)
    for word in range(len(scores)):
        last = first_state[word + 1] - 1
        scores[word] = peak[last] + fast_log(ONE - stay[last]) + silence
    return scores, lattice


@kernel
def _path(lattice: Array, first_state: Array, stay: Array, word: int) -> Array:
    first, last, t = first_state[word], first_state[word + 1] - 1, 0
    path = np.zeros(len(lattice), np.int64)
    for other in range(len(lattice)):
        if lattice[other, last] > lattice[t, last]:
            t = other
    for state in range(last, first - 1, -1):
        log_stay, log_arrive = fast_log(stay[state]), fast_log(ONE - stay[state - 1])
        while t >= 0:
            path[t], t = state, t - 1
            if lattice[t, state] + log_stay < (ZERO if state == first else lattice[t, state - 1] + log_arrive):
                break
    return path


@kernel
def _share_out(
    densities: Array, state_scores: Array, first_gaussian: Array, path: Array, weight: np.float32, shares: Array
) -> None:
    for t in range(len(path)):
        for n in range(first_gaussian[path[t]], first_gaussian[path[t] + 1]):
            shares[t, n] += weight * fast_exp(max(densities[n, t] - state_scores[t, path[t]], np.float32(-30)))
