"""The network's objective: boosted lattice-free MMI (Povey et al. 2016), with some frame cross-entropy.

With z the logits, a path scores Σt z(t, its output at t) plus its log transition weights, and

    loss = log Σ exp(score - b × steps that agree with the labels)       over all paths of a free loop of words
         - log Σ exp(score)                                              over the paths that agree with them throughout
         + c × cross-entropy

An output agrees with the labels if it is the label of a step nearby, so the network may move the GMMs' boundaries.
"""

from typing import NamedTuple

import numpy as np

from edlasr.acoustic.network import SILENCE_OUTPUT
from edlasr.arrays import Array
from edlasr.compiled import HALF, ONE, ZERO, fast_exp, inlined, kernel

NO_LABEL = -1  # of the steps between two takes
BOOST = 0.75  # b
CROSS_ENTROPY_WEIGHT = 0.2  # c: it keeps the outputs usable as posteriors, which verification needs
TOLERANCE_STEPS = 2
WORD_WEIGHT = 0.1  # of entering any word
LEAK = np.float32(1e-6)  # the weight of a jump to any output, so that labels which skip an output still have a path
MID_WORD_WEIGHT = np.float32(1e-3)  # of a take beginning or ending anywhere but in silence: long takes are cut
MIN_LOG_RATIO = np.float32(-20)  # beside a step's best output


class Loss(NamedTuple):
    """`gradient` is that of the loss per labelled step, (steps, outputs). `cross_entropy` is per labelled step too."""

    gradient: Array
    cross_entropy: float


def network_loss(logits: Array, labels: Array, first_output: Array, uses_mmi: bool) -> Loss:
    """`logits` is float32 (steps, outputs). Word w, or the background, has the outputs from `first_output[w]` on."""
    likelihoods = _scaled_exp(logits, logits.max(axis=1))
    steps = np.flatnonzero(labels != NO_LABEL)
    totals = likelihoods.sum(axis=1)
    cross_entropy = -float(np.log(likelihoods[steps, labels[steps]] / totals[steps]).mean())
    weight = CROSS_ENTROPY_WEIGHT if uses_mmi else 1.0
    gradient = likelihoods * (np.float32(weight) * (labels != NO_LABEL) / totals)[:, None]
    gradient[steps, labels[steps]] -= weight
    if uses_mmi:
        agreeing = _agreeing(labels)
        correct = np.zeros_like(likelihoods)
        correct[agreeing] = likelihoods[agreeing]
        likelihoods[agreeing] = correct[agreeing] * np.float32(np.exp(-BOOST))
        gradient += _occupancies(likelihoods, labels, first_output)
        gradient -= _occupancies(correct, labels, first_output)
    gradient /= len(steps)
    return Loss(gradient, cross_entropy)


def _agreeing(labels: Array) -> tuple[Array, Array]:
    """An index of the (step, output) pairs that agree with the labels."""
    steps = np.arange(len(labels))[:, None]
    nearby = labels.take(steps + np.arange(-TOLERANCE_STEPS, TOLERANCE_STEPS + 1), mode="clip")
    return steps, np.where(nearby == NO_LABEL, SILENCE_OUTPUT, nearby)


@kernel
def _scaled_exp(logits: Array, peaks: Array) -> Array:
    result = np.empty_like(logits)
    for t in range(len(logits)):
        for s in range(logits.shape[1]):
            result[t, s] = fast_exp(max(logits[t, s] - peaks[t], MIN_LOG_RATIO))
    return result


def _occupancies(likelihoods: Array, labels: Array, first_output: Array) -> Array:
    """Forward-backward over the loop, for each take between unlabelled steps."""
    edge = np.full(likelihoods.shape[1], MID_WORD_WEIGHT)
    edge[SILENCE_OUTPUT] = 1
    entry = np.float32(WORD_WEIGHT / (len(first_output) - 1))
    return _forward_backward(likelihoods, labels == NO_LABEL, first_output, edge / edge.sum(), entry)


@kernel
def _forward_backward(likelihoods: Array, is_gap: Array, first_output: Array, edge: Array, entry: np.float32) -> Array:
    """γt ∝ αt βt, with αt ∝ (Aᵀ αt-1) pt and βt ∝ A (pt+1 βt+1). Both start from `edge` beside a gap.

    In A, a word's output stays or moves on with a weight of ½ each. Silence, and moving on from a word's last output,
    lead to silence with a weight of 1 and to each word with `entry`. LEAK is added throughout.
    """
    steps, outputs = likelihoods.shape
    result = np.empty_like(likelihoods)
    before = edge
    for t in range(steps):
        alpha = result[t]
        if is_gap[t]:
            alpha[:], before = ZERO, edge
            continue
        between = before[SILENCE_OUTPUT]
        for end in first_output[1:]:
            between += HALF * before[end - 1]
        for s in range(outputs - 1):
            alpha[s + 1] = HALF * (before[s + 1] + before[s])
        for first in first_output[:-1]:
            alpha[first] = HALF * before[first] + entry * between
        alpha[SILENCE_OUTPUT] = between
        for s in range(outputs):
            alpha[s] = (alpha[s] + LEAK) * likelihoods[t, s]
        _normalise(alpha)
        before = alpha

    beta = edge.copy()
    ahead = np.empty(outputs, np.float32)
    for t in range(steps - 1, -1, -1):
        if is_gap[t]:
            beta[:] = edge
            continue
        for s in range(outputs):
            result[t, s] *= beta[s]
            ahead[s] = beta[s] * likelihoods[t, s]
        _normalise(result[t])
        _normalise(ahead)
        between = ahead[SILENCE_OUTPUT]
        for first in first_output[:-1]:
            between += entry * ahead[first]
        for s in range(outputs - 1):
            beta[s] = HALF * (ahead[s] + ahead[s + 1]) + LEAK
        for end in first_output[1:]:
            beta[end - 1] = HALF * (ahead[end - 1] + between) + LEAK
        beta[SILENCE_OUTPUT] = between + LEAK
    return result


@inlined
def _normalise(values: Array) -> None:
    total = ZERO
    for s in range(len(values)):
        total += values[s]
    for s in range(len(values)):
        values[s] *= ONE / total
