"""Utterance verification: the probability that a hypothesis is a word of the vocabulary, said as a word of its own.

Each word of a search is measured against the background, the silence and a free choice of states, and by its length and
its surroundings. No measure depends on the language or the vocabulary. A small network turns them into a probability;
`benchmarks/fit_verifier.py` fitted its weights on dev data of several corpora.
"""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edlasr.acoustic.protocol import DecodingResult, FrameScores, NetworkScores
from edlasr.arrays import Array
from edlasr.features.frontend import ENERGY
from edlasr.features.levels import DB, prominence
from edlasr.recognition.model import Model

WEIGHTS = Path(__file__).with_name("verifier.json")
CONTEXT_FRAMES = 25
LOUD_DB = 12.0  # what is within this of a word's peak competes with it
CORE_DB, CORE_RISE_DB = 20.0, 8.0
MIN_LOG_POSTERIOR = -7.0
MAX_RATIO = 20.0  # log-likelihood ratios per frame are limited to this


class Measures(NamedTuple):
    """Of one word. Ratios are log-likelihood ratios per frame. The core is its frames within CORE_DB of its peak."""

    over_background: float
    worst_third_over_background: float
    fast_match_over_background: float
    over_free_states: float
    worst_third_over_free_states: float
    limited_over_background: float
    log_gain_over_silence: float
    log_frames: float
    log_length_ratio: float
    share_of_skimmed_states: float
    log_longest_stay: float
    log_odds_among_words: float
    log_distortion_cost: float
    prominence: float
    level_in_stretch: float
    loud_before: float
    loud_after: float
    log_other_words: float
    others_over_background: float
    others_over_free_states: float
    log_loud_background: float
    log_vocabulary: float
    log_mixture_size: float
    trained_on_strings: float
    has_recorded_background: float
    peak_over_the_rest: float
    log_recent_talk: float
    core_over_background: float
    core_over_free_states: float
    core_log_rank: float
    log_core_frames: float
    core_share_of_states: float
    core_share_of_skimmed: float
    log_frames_to_peak: float
    core_spectral_change: float
    # Those of a hybrid model's network, each times the trust in it.
    network_trust: float = 0.0
    network_path: float = 0.0
    network_worst_third: float = 0.0
    network_background: float = 0.0


GMM_MEASURES = Measures._fields.index("network_trust")


def measure(
    model: Model,
    spectrum: Array,
    result: DecodingResult,
    scores: FrameScores,
    posteriors: list[float],
    recent_talk: float,
) -> dict[int, Measures]:
    """By place in the result, for each word that is not the background, which follows the model's last word.

    `recent_talk` is the seconds of rejected speech before this stretch, fading with their age.
    """
    energy, rise = DB * spectrum[:, ENERGY], prominence(spectrum)
    over_background, fast_over_background, over_free = (
        np.clip(ratio, -MAX_RATIO, MAX_RATIO)
        for ratio in (
            scores.path - scores.background,
            scores.fast_path - scores.background,
            scores.fast_path - scores.free,
        )
    )
    shape = spectrum[:, :ENERGY] - spectrum[:, ENERGY, None]
    places = [place for place, word in enumerate(result.words) if word < len(model.words)]
    in_words = np.zeros(len(spectrum), bool)
    for start, end in result.spans[places]:
        in_words[start:end] = True
    mixture_sizes, first_state = model.acoustic.word_models.mixture_sizes, model.topology.first_state

    measures = {}
    for place in places:
        word, (start, end) = result.words[place], result.spans[place]
        own, others = slice(start, end), in_words.copy()
        others[own] = False
        stays = np.bincount(scores.states[own] - scores.states[start])
        peak = energy[own].max()
        loud = (energy > peak - LOUD_DB) & (rise > rise[own].max() - LOUD_DB)
        core = start + np.flatnonzero(
            (energy[own] > peak - CORE_DB) & (rise[own] >= min(rise[own].max() - 3, CORE_RISE_DB))
            | (energy[own] == peak)
        )
        core_states = np.unique(scores.states[core]) - scores.states[start]
        posterior = min(max(posteriors[place], 1e-3), 1 - 1e-5)
        measures[place] = Measures(
            over_background=_mean(over_background[own]),
            worst_third_over_background=_worst_third(over_background[own]),
            fast_match_over_background=_mean(fast_over_background[own]),
            over_free_states=_mean(over_free[own]),
            worst_third_over_free_states=_worst_third(over_free[own]),
            limited_over_background=_mean(over_background[own].clip(-3, 3)),
            log_gain_over_silence=np.log(np.clip(_mean(scores.path[own] - scores.silence[own]), 0.3, 200)),
            log_frames=np.log(end - start),
            log_length_ratio=np.log((end - start) / model.topology.expected_frames[word]),
            share_of_skimmed_states=_mean(stays == 1),
            log_longest_stay=np.log(stays.max()),
            log_odds_among_words=np.log(posterior / (1 - posterior)),
            log_distortion_cost=np.log1p(-scores.log_prior),
            prominence=min(rise[own].max(), 45),
            level_in_stretch=max(peak, -30),
            loud_before=np.count_nonzero(loud[max(start - CONTEXT_FRAMES, 0) : start]) / CONTEXT_FRAMES,
            loud_after=np.count_nonzero(loud[end : end + CONTEXT_FRAMES]) / CONTEXT_FRAMES,
            log_other_words=np.log(min(len(places), 8)),
            others_over_background=_mean(over_background[others if others.any() else own]),
            others_over_free_states=_mean(over_free[others if others.any() else own]),
            log_loud_background=np.log1p(np.count_nonzero(loud & ~in_words) / 10),
            log_vocabulary=np.log(np.clip(len(model.words), 5, 100)),
            log_mixture_size=np.log(np.clip(mixture_sizes[first_state[word]], 2, 6)),
            trained_on_strings=model.bigram is not None,
            has_recorded_background=model.background is not None,
            peak_over_the_rest=np.clip(peak - np.delete(energy, own).max(initial=-np.inf), -10, 20),
            log_recent_talk=np.log1p(recent_talk / 0.3),
            core_over_background=_mean(over_background[core]),
            core_over_free_states=_mean(over_free[core]),
            core_log_rank=_mean(np.log1p(scores.rank[core] * 500)),
            log_core_frames=np.log(len(core)),
            core_share_of_states=len(core_states) / len(stays),
            core_share_of_skimmed=_mean(stays[core_states] == 1),
            log_frames_to_peak=np.log1p(start + energy[own].argmax() - core[0]),
            core_spectral_change=float(shape[core].std(axis=0).mean()),
        )
        if scores.network:
            measures[place] = _with_network(measures[place], scores.network, own)
    return measures


def _with_network(measures: Measures, network: NetworkScores, frames: slice) -> Measures:
    path = np.maximum(network.path[frames], MIN_LOG_POSTERIOR)
    background = np.logaddexp(np.log(_mean(np.exp(network.background[frames]))), MIN_LOG_POSTERIOR)
    return measures._replace(
        network_trust=network.trust,
        network_path=network.trust * _mean(path),
        network_worst_third=network.trust * _worst_third(path),
        network_background=network.trust * background,
    )


def _mean(values: Array) -> float:
    return float(values.sum()) / len(values)


def _worst_third(values: Array) -> float:
    """The lowest mean over any run of a third of the frames."""
    length, sums = max(len(values) // 3, 1), np.concatenate([[0], np.cumsum(values)])
    return float((sums[length:] - sums[:-length]).min()) / length


@dataclass(frozen=True, eq=False)
class Verifier:
    """log odds = tanh(x W + b) v + c + z u, for the measures x of the GMMs and z of any network.

    If W has rows for them, x includes z.
    """

    hidden_weights: Array
    hidden_bias: Array
    output_weights: Array
    output_bias: Array
    network_weights: Array = field(default_factory=lambda: np.zeros(len(Measures._fields) - GMM_MEASURES))

    @staticmethod
    @cache
    def for_preset(preset: str) -> Verifier:
        """A preset has those of `best` where it has no weights of its own."""
        by_preset = json.loads(WEIGHTS.read_text())
        stored = by_preset["best"] | by_preset[preset]
        return Verifier(**{name: np.array(values) for name, values in stored.items()})

    def log_odds(self, measures: Measures | Array) -> Array:
        values = np.asarray(measures, float)
        hidden = np.tanh(values[..., : len(self.hidden_weights)] @ self.hidden_weights + self.hidden_bias)
        return hidden @ self.output_weights + self.output_bias + values[..., GMM_MEASURES:] @ self.network_weights
