"""Utterance verification: the probability that a hypothesis is a word of the vocabulary, said as a word of its own.

No measure depends on the language or the words. A small network turns them into a probability;
`benchmarks/fit_verifier.py` fits its weights on dev data of several corpora, and shows what each measure is worth.
"""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edlasr.acoustic.protocol import HANDICAP, AddedScores
from edlasr.arrays import Array
from edlasr.features.cepstra import CEPSTRA
from edlasr.features.frontend import ENERGY
from edlasr.features.levels import DB
from edlasr.hmm.topology import SILENCE
from edlasr.listening.endpoints import Lead
from edlasr.recognition.model import Model

WEIGHTS = Path(__file__).with_name("verifier.json")
CONTEXT_FRAMES = 45
LOUD_DB = 12.0  # what is within this of a word's peak competes with it
CORE_DB, CORE_RISE_DB, AUDIBLE_DB = 20.0, 8.0, 6.0
MAX_RATIO, MAX_NETWORK_RATIO = 20.0, 7.0  # the limits of a frame's log ratios
FEW_FRAMES = 10  # a mean over the other loud frames fades to 0 where there are fewer


class Measures(NamedTuple):
    """Of one word. Its core is the frames near its peak, and the others are the loud frames beside it.

    Attributes
    ----------
    log_rank
        How many of all the states explain a frame of the core better than the word's own does.
    worst_third, worst_over_silence
        The log-likelihood ratios to the background and to the silence, in the third of the word where each is lowest.
    static_match, delta_match
        The correlation over time between the cepstra, or their deltas, and the means of the word's states. It does not
        depend on the channel, or on how sharp the model is.
    log_odds_among_words
        Of this word against the rest of the vocabulary.
    log_length_ratio, log_core_frames
        Its length over the usual one, and the length of its core.
    skimmed
        The share of the core's states that last only one frame.
    spectral_change
        The median deviation of the core's spectral shape from its usual one. A tone has little, edges aside.
    prominence, lead_over_backdrop, lead_over_peaks
        How far its peak lies over the noise, over the backdrop's level, and over the backdrop's usual peak, in dB.
    others_over_background
        How much better words explain the others than the background does. In talk they do not.
    log_vocabulary, trained_on_strings
        Of the model.
    network_over_background, network_others_over_background
        A network's log ratios, for the core and for the others. They are 0 with no network.
    """

    log_rank: float
    worst_third: float
    worst_over_silence: float
    static_match: float
    delta_match: float
    log_odds_among_words: float
    log_length_ratio: float
    log_core_frames: float
    skimmed: float
    spectral_change: float
    prominence: float
    lead_over_backdrop: float
    lead_over_peaks: float
    others_over_background: float
    log_vocabulary: float
    trained_on_strings: float
    network_over_background: float
    network_others_over_background: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the words of one stretch are measured against.

    `rise` is each frame's prominence, and `lead` is the stretch's. `rough` has the scores of every state, with the
    background last, and `added` any network's part of them. `path` has the state that explains each frame.
    """

    model: Model
    spectrum: Array
    rise: Array
    lead: Lead
    rough: Array
    added: AddedScores | None
    path: Array

    def measure(self, word: int, frames: Array, states: Array, scores: Array, posterior: float) -> Measures:
        """`states` and their `scores`, from the full models, are those of the word's `frames`."""
        model, gaussians, energy = self.model, self._of_gaussians, DB * self.spectrum[:, ENERGY]
        if self.added is not None:
            scores = scores - self.added.weight * self.added.log_posteriors[frames, self.added.outputs[states]]
        background = gaussians[:, -1] + HANDICAP
        peak, prominence = energy[frames].max(), self.rise[frames].max()
        is_core = (energy[frames] > peak - CORE_DB) & (self.rise[frames] >= min(prominence - 3, CORE_RISE_DB))
        is_core |= energy[frames] == peak
        core, core_states = frames[is_core], states[is_core]
        is_other = (energy > peak - LOUD_DB) & (self.rise > prominence - LOUD_DB)
        is_other[frames] = False
        others = np.flatnonzero(is_other)
        others = others[(others > frames[0] - CONTEXT_FRAMES) & (others < frames[-1] + CONTEXT_FRAMES)]

        better_states = (gaussians[core] > gaussians[core, core_states, None]).mean(axis=1)
        stays = np.bincount(states - states[0])
        reached = np.unique(core_states) - states[0]
        posterior = min(max(posterior, 1e-3), 1 - 1e-5)
        shapes = self.spectrum[core, :ENERGY] - self.spectrum[core, ENERGY, None]
        of_others = _limited(gaussians[others, self.path[others]] - background[others])
        is_audible = self.rise[frames] >= min(prominence - 3, AUDIBLE_DB)
        static_match, delta_match = self._matches(word, frames[is_audible], states[is_audible])
        return Measures(
            log_rank=_mean(np.log1p(500 * better_states)),
            worst_third=_worst_third(_limited(scores - background[frames])),
            worst_over_silence=_worst_third(_limited(scores - gaussians[frames, SILENCE])),
            static_match=static_match,
            delta_match=delta_match,
            log_odds_among_words=np.log(posterior / (1 - posterior)),
            log_length_ratio=np.log(len(frames) / model.topology.expected_frames[word]),
            log_core_frames=np.log(len(core)),
            skimmed=_mean(stays[reached] == 1),
            spectral_change=float(np.median(np.abs(shapes - np.median(shapes, axis=0)).mean(axis=1))),
            prominence=min(prominence, 45),
            lead_over_backdrop=np.clip(min(self.lead.over_level + peak, prominence), -5, 30),
            lead_over_peaks=np.clip(min(self.lead.over_peaks + peak, prominence), -10, 25),
            others_over_background=_faded_mean(of_others),
            log_vocabulary=np.log(min(len(model.words), 100)),
            trained_on_strings=model.bigram is not None,
            network_over_background=_mean(self._network_ratios(core, core_states)),
            network_others_over_background=_faded_mean(self._network_ratios(others, self.path[others])),
        )

    def _matches(self, word: int, frames: Array, states: Array) -> tuple[float, float]:
        """For the statics without the level, and for the deltas. Each feature counts in its usual deviations."""
        models = self.model.acoustic.word_models.subset([word])
        state_means = np.add.reduceat(models.means, models.first_gaussian[:-1], axis=1) / models.mixture_sizes
        expected = state_means.T[states - self.model.topology.first_state[word] + 1]
        deviations = np.sqrt(models.variances.mean(axis=1))
        heard, expected = ((one - one.mean(axis=0)) / deviations for one in (self._features[frames], expected))
        statics, deltas = slice(1, CEPSTRA), slice(CEPSTRA, 2 * CEPSTRA)
        return _cosine(heard[:, statics], expected[:, statics]), _cosine(heard[:, deltas], expected[:, deltas])

    @cached_property
    def _features(self) -> Array:
        return self.model.acoustic.cepstra.features(self.spectrum)

    @cached_property
    def _of_gaussians(self) -> Array:
        return self.rough if self.added is None else self.rough - self.added.of_states(slice(None))

    def _network_ratios(self, frames: Array, states: Array) -> Array:
        if (added := self.added) is None:
            return np.zeros(len(frames))
        ratios = (
            added.log_posteriors[frames, added.outputs[states]] - added.log_posteriors[frames, added.background_output]
        )
        return np.clip(ratios, -MAX_NETWORK_RATIO, MAX_NETWORK_RATIO)


def _limited(ratios: Array) -> Array:
    return np.clip(ratios, -MAX_RATIO, MAX_RATIO)


def _mean(values: Array) -> float:
    return float(values.sum()) / len(values)


def _faded_mean(values: Array) -> float:
    return float(values.sum()) / (len(values) + FEW_FRAMES)


def _cosine(first: Array, second: Array) -> float:
    return float(np.vdot(first, second) / np.sqrt(np.vdot(first, first) * np.vdot(second, second) + 1e-3))


def _worst_third(values: Array) -> float:
    """The lowest mean over any run of a third of the frames."""
    length, sums = max(len(values) // 3, 1), np.concatenate([[0], np.cumsum(values)])
    return float((sums[length:] - sums[:-length]).min()) / length


@dataclass(frozen=True, eq=False)
class Verifier:
    """log odds = tanh(x W + b) v + c, for the measures x."""

    hidden_weights: Array
    hidden_bias: Array
    output_weights: Array
    output_bias: float

    @staticmethod
    @cache
    def for_preset(preset: str) -> Verifier:
        stored = json.loads(WEIGHTS.read_text())[preset]
        rows = [stored["hidden_weights"][name] for name in Measures._fields]
        return Verifier(
            np.array(rows), np.array(stored["hidden_bias"]), np.array(stored["output_weights"]), stored["output_bias"]
        )

    def as_stored(self) -> dict[str, Any]:
        """With each row of W under its measure's name."""
        stored = {name: np.round(values, 5).tolist() for name, values in vars(self).items()}
        return stored | {"hidden_weights": dict(zip(Measures._fields, stored["hidden_weights"], strict=True))}

    def log_odds(self, measures: Measures) -> float:
        hidden = np.tanh(np.array(measures, float) @ self.hidden_weights + self.hidden_bias)
        return float(hidden @ self.output_weights + self.output_bias)
