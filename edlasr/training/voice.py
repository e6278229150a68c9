"""Teaching trained word models a further voice, from takes whose words are known.

A copy of the models is adapted to the voice. Its most useful Gaussians then join the old ones, so that the voices that
the models knew are served as before.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from edlasr.acoustic.plain import PlainGmm
from edlasr.acoustic.vts import VtsGmm, speaker_statistics
from edlasr.arrays import Array, as_float32, offsets
from edlasr.compensation.model_set import ModelSet
from edlasr.compensation.speaker import SpeakerStatistics, StateShifts, transform_means
from edlasr.gmm.estimation import moments
from edlasr.gmm.models import WordModels, columns
from edlasr.hmm.graph import list_of
from edlasr.hmm.topology import SILENCE
from edlasr.training.adaptive import SPEECH_GAUSSIANS
from edlasr.training.examples import Example, TrainingSet
from edlasr.training.viterbi import viterbi_sums
from edlasr.workers import Workers

TRANSFORM_ROUNDS, SHIFT_ROUNDS = 2, 2
MIN_VOICE_WORDS = 3
MAP_FRAMES, MAP_ROUNDS = 3.0, 2  # how many frames a plain model's own mean is worth
ADDED_GAUSSIANS = 2  # in each state
# The log weight of the added Gaussians, beside the old ones. Where only a word or two get any, they would draw in the
# takes of other words. Chosen on FSDD and on the English dev speakers.
VOICE_LOG_WEIGHT, FEW_WORDS_LOG_WEIGHT = 1.0, -4.0


def adapt_vts_to_voice(acoustic: VtsGmm, examples: Sequence[Example], workers: Workers) -> VtsGmm:
    """Speaker adaptation on the true transcripts: transform all the means, then shift each state.

    Takes of a word or two say nothing of the other words, so they only shift their own states.
    """
    old = new = acoustic.models
    heard = sorted({word for one in examples for word in one.words})
    topology = old.words.topology
    shows_voice = len(heard) >= min(MIN_VOICE_WORDS, topology.word_count)
    for _ in range(TRANSFORM_ROUNDS if shows_voice else 0):
        new = transform_means(new, _statistics(replace(acoustic, models=new), examples))
    for _ in range(SHIFT_ROUNDS):
        statistics = _statistics(replace(acoustic, models=new), examples)
        new = StateShifts(new, statistics).models
    use = np.zeros(len(old.words.log_weights))
    for one in statistics:
        use[one.gaussians] += one.curvature[0]
    if shows_voice:
        states = range(len(topology.stay))
        log_weight = VOICE_LOG_WEIGHT
        speech = with_copies(old.speech, new.speech, range(2), SPEECH_GAUSSIANS)[0]
    else:
        states = topology.states_of_subset(heard).tolist()
        log_weight = FEW_WORDS_LOG_WEIGHT
        speech = old.speech
    words, origins = with_copies(old.words, new.words, states, ADDED_GAUSSIANS, use, log_weight)
    fast_match = with_copies(old.fast_match, new.fast_match, states, 1, log_weight=log_weight)[0]
    return replace(acoustic, models=ModelSet(speech, fast_match, words, old.prior, columns(old.drift, origins)))


def _statistics(acoustic: VtsGmm, examples: Sequence[Example]) -> list[SpeakerStatistics]:
    return [speaker_statistics(acoustic.passes(one.spectrum, list_of((one.words,)))) for one in examples]


def adapt_plain_to_voice(acoustic: PlainGmm, examples: Sequence[Example], workers: Workers) -> PlainGmm:
    """MAP adaptation: the means of a state move together, by its mean error over (its frames + MAP_FRAMES)."""
    models = acoustic.word_models
    data = TrainingSet(sorted(examples, key=lambda one: one.words), (), acoustic.cepstra, 0)
    for _ in range(MAP_ROUNDS):
        _, sums, counts = moments(data.accumulate(models, viterbi_sums, workers).statistics)
        starts = models.first_gaussian[:-1]
        errors = np.add.reduceat(sums - counts * models.means, starts, axis=1)
        frames = np.add.reduceat(counts, starts)
        shifts = errors / (frames + MAP_FRAMES)
        models = models.with_gaussians(models.means + shifts[:, models.state_of_gaussian], models.variances)
    joined = with_copies(acoustic.word_models, models, np.flatnonzero(frames).tolist(), ADDED_GAUSSIANS, counts)[0]
    return PlainGmm(joined, acoustic.cepstra, acoustic.clean_speech)


def with_copies(
    old: WordModels,
    new: WordModels,
    states: Iterable[int],
    count: int,
    use: Array | None = None,
    log_weight: float = 0.0,
) -> tuple[WordModels, Array]:
    """The old models, in which each of the `states` also has the `count` Gaussians of `new` that have the most `use`.

    The two differ only in their means. With no `use`, the heaviest are taken.
    Also returns which old Gaussian each of the result's comes from.
    """
    total = len(old.log_weights)
    by_state = np.split(np.arange(total), old.first_gaussian[1:-1])
    log_weights = np.tile(old.log_weights, 2)
    for state in set(states) - {SILENCE}:
        own = by_state[state]
        chosen = own[np.argsort(-(old.log_weights if use is None else use)[own], kind="stable")[:count]]
        missing = np.logaddexp.reduce(old.log_weights[own]) - np.logaddexp.reduce(old.log_weights[chosen])
        log_weights[total + chosen] += missing + log_weight
        by_state[state] = np.append(own, total + chosen)
    places = np.concatenate(by_state)
    joined = WordModels(
        means=columns(np.hstack([old.means, new.means]), places),
        variances=columns(old.variances, places % total),
        log_weights=as_float32(log_weights[places]),
        first_gaussian=offsets(list(map(len, by_state))),
        topology=old.topology,
    )
    return joined, places % total
