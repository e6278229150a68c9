"""Adapting trained word models to a voice, from takes whose words are known."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edlasr.acoustic.plain import PlainGmm
from edlasr.acoustic.vts import VtsGmm, speaker_statistics
from edlasr.compensation.speaker import StateShifts, transform_means
from edlasr.gmm.estimation import moments
from edlasr.hmm.graph import list_of
from edlasr.training.examples import Example, TrainingSet
from edlasr.training.viterbi import viterbi_sums
from edlasr.workers import Workers

TRANSFORM_ROUNDS, SHIFT_ROUNDS = 2, 2
MIN_VOICE_WORDS = 3
MAP_FRAMES, MAP_ROUNDS = 3.0, 2  # how many frames a plain model's own mean is worth


def adapt_vts_to_voice(acoustic: VtsGmm, examples: Sequence[Example], workers: Workers) -> VtsGmm:
    """Speaker adaptation on the true transcripts: transform all the means, then shift each state.

    Takes of a word or two say nothing of the other words, so they only shift their own states.
    """
    heard = {word for one in examples for word in one.words}
    shows_voice = len(heard) >= min(MIN_VOICE_WORDS, acoustic.word_models.topology.word_count)
    for turn in range(0 if shows_voice else TRANSFORM_ROUNDS, TRANSFORM_ROUNDS + SHIFT_ROUNDS):
        statistics = [speaker_statistics(acoustic.passes(one.spectrum, list_of((one.words,)))) for one in examples]
        models = acoustic.models
        models = (
            transform_means(models, statistics) if turn < TRANSFORM_ROUNDS else StateShifts(models, statistics).models
        )
        acoustic = replace(acoustic, models=models)
    return acoustic


def adapt_plain_to_voice(acoustic: PlainGmm, examples: Sequence[Example], workers: Workers) -> PlainGmm:
    """MAP adaptation: the means of a state move together, by its mean error over (its frames + MAP_FRAMES)."""
    models = acoustic.word_models
    data = TrainingSet(sorted(examples, key=lambda one: one.words), (), acoustic.cepstra, 0)
    for _ in range(MAP_ROUNDS):
        _, sums, counts = moments(data.accumulate(models, viterbi_sums, workers).statistics)
        starts = models.first_gaussian[:-1]
        errors, frames = np.add.reduceat(sums - counts * models.means, starts, axis=1), np.add.reduceat(counts, starts)
        shifts = errors / (frames + MAP_FRAMES)
        models = models.with_gaussians(models.means + shifts[:, models.state_of_gaussian], models.variances)
    return PlainGmm(models, acoustic.cepstra, acoustic.clean_speech)
