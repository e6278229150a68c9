"""Viterbi search through silence, one word and silence."""

from dataclasses import dataclass

import numpy as np

from edlasr.arrays import Array
from edlasr.compiled import LOG_ZERO, ONE, ZERO, fast_exp, kernel
from edlasr.hmm.models import SILENCE, WordModels
from edlasr.hmm.scoring import coefficients, mix

ONLY_WORD = np.ones(1, np.float32)  # the weights of a search through one word


@dataclass(frozen=True, eq=False)
class Search:
    """The best path through each word for one clip.

    `scores` is (words,). `paths` is (words, frames) and holds state numbers. A path passes through every state
    of its word, so a word with more states than the clip has frames scores LOG_ZERO.
    """

    models: WordModels
    frames: Array
    densities: Array
    state_scores: Array
    scores: Array
    paths: Array

    @property
    def silence_score(self) -> float:
        """The score of there being no word."""
        return float(self.state_scores[SILENCE].sum())

    def statistics(self, weights: Array) -> Array:
        """Expanded frames summed by Gaussian along each word's path, weighted by word: (2 * features + 1, gaussians).

        It is also the gradient of `weights @ scores` with respect to the Gaussians' coefficients.
        """
        return self.frames.T @ self.shares(weights)

    def shares(self, weights: Array) -> Array:
        """How much of each frame belongs to each Gaussian, (frames, gaussians), with words weighted."""
        return _shares(self.densities, self.state_scores, self.models.first_gaussian, self.paths, weights)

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
    return Search(models, frames, densities, state_scores, *viterbi(state_scores, models.first_state, models.stay))


@kernel
def viterbi(state_scores: Array, first_state: Array, stay: Array) -> tuple[Array, Array]:
    """Each word's best score and path. Silence has no transition costs, so its length is free."""
    words, frames = len(first_state) - 1, state_scores.shape[1]
    scores = np.full(words, LOG_ZERO)
    paths = np.full((words, frames), SILENCE)
    longest = 0
    for word in range(words):
        longest = max(longest, first_state[word + 1] - first_state[word])
    # leaving[k, i] is the best score of having left k states behind, just before frame k + i.
    # Scores are relative to silence, so the silences on either side add nothing and row 0 is zero.
    leaving = np.full((longest + 1, frames + 1), ZERO)
    silence = state_scores[SILENCE]
    silence_total = ZERO
    for t in range(frames):
        silence_total += silence[t]
    for word in range(words):
        first = first_state[word]
        length = first_state[word + 1] - first
        if length > frames:
            continue
        span = frames - length + 1
        for k in range(length):
            log_stay, log_leave = np.log(stay[first + k]), np.log(ONE - stay[first + k])
            here, quiet, entering, left = state_scores[first + k, k:], silence[k:], leaving[k], leaving[k + 1]
            staying = LOG_ZERO
            for i in range(span):
                best, gain = max(staying, entering[i]), here[i] - quiet[i]
                staying = best + (gain + log_stay)
                left[i] = best + (gain + log_leave)
        i = 0
        for j in range(span):
            if leaving[length, j] > leaving[length, i]:
                i = j
        scores[word] = leaving[length, i] + silence_total
        for k in range(length - 1, -1, -1):
            odds = np.log(stay[first + k] / (ONE - stay[first + k]))
            paths[word, k + i] = first + k
            while i > 0 and leaving[k + 1, i - 1] + odds > leaving[k, i]:
                i -= 1
                paths[word, k + i] = first + k
    return scores, paths


@kernel
def _shares(densities: Array, state_scores: Array, first_gaussian: Array, paths: Array, weights: Array) -> Array:
    shares = np.full((densities.shape[1], len(densities)), ZERO)
    for word in range(len(paths)):
        if abs(weights[word]) < 1e-5:
            continue
        for t in range(paths.shape[1]):
            state = paths[word, t]
            for n in range(first_gaussian[state], first_gaussian[state + 1]):
                shares[t, n] += weights[word] * fast_exp(max(densities[n, t] - state_scores[state, t], np.float32(-30)))
    return shares
