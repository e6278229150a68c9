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
from edlasr.recognition.model import Model

WEIGHTS = Path(__file__).with_name("verifier.json")
CONTEXT_FRAMES = 45
LOUD_DB = 12.0  # what is within this of a word's peak competes with it
CORE_DB, CORE_RISE_DB, AUDIBLE_DB = 20.0, 8.0, 6.0
MAX_RATIO, MAX_NETWORK_RATIO = 20.0, 7.0  # the limits of a frame's log ratios
MIN_LOG_LIKELIHOOD = -200.0
COHORT, MAX_LEAD = 5, 30.0
SHORT_TALK_SECONDS = 0.05
FEW_FRAMES = 10  # a mean over the other loud frames fades to 0 where there are fewer


class Measures(NamedTuple):
    """Of one word. Its core is the frames near its peak, and the others are the loud frames beside it.

    Attributes
    ----------
    core_over_background, worst_third
        Its log-likelihood ratio to the background: in the core, and in the third of the word where that is lowest.
    core_as_background
        The background's log likelihood of the core. It is low for a sound that is unlike any speech.
    spectral_match, level_match
        The correlation over time of the cepstra, and of the level, with the means of the word's states. It does not
        depend on the channel, or on how sharp the model is.
    lead_over_rivals
        How far it leads the mean of the best few words, for each frame of the core.
    states_in_core, skimmed
        The share of its states that lie in the core, and the share of those that last only one frame.
    distortion_cost
        How unusual a channel, noise and voice it takes to explain the stretch.
    prominence, lead_over_backdrop
        How far its peak lies over the noise and over the backdrop, in dB.
    recent_talk
        How much sound went before it that was about as loud and was no word.
    others_over_background
        How much better words explain the others than the background does. In talk they do not.
    log_vocabulary, trained_on_strings
        Of the model.
    network_over_background, network_others_over_background
        A network's log ratios, for the core and for the others. They are 0 with no network.
    """

    core_over_background: float
    worst_third: float
    core_as_background: float
    spectral_match: float
    level_match: float
    lead_over_rivals: float
    states_in_core: float
    skimmed: float
    distortion_cost: float
    prominence: float
    lead_over_backdrop: float
    recent_talk: float
    others_over_background: float
    log_vocabulary: float
    trained_on_strings: float
    network_over_background: float
    network_others_over_background: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the words of one stretch are measured against.

    `rise` is each frame's prominence. `lead` and `recent_talk` are the stretch's. `rough` has the scores of every
    state, with the background last, and `added` any network's part of them. `path` has the state that explains each
    frame, and `log_prior` is that of the distortion under which it does.
    """

    model: Model
    spectrum: Array
    rise: Array
    lead: float
    recent_talk: float
    rough: Array
    added: AddedScores | None
    path: Array
    log_prior: float

    def measure(self, frames: Array, states: Array, scores: Array, totals: Array) -> Measures:
        """`states` and their `scores` are those of a word's `frames`. `totals` are its score and its rivals'."""
        model = self.model
        gaussians = self._of_gaussians
        energy = DB * self.spectrum[:, ENERGY]
        if self.added is not None:
            scores = scores - self.added.weight * self.added.log_posteriors[frames, self.added.outputs[states]]
        background = gaussians[:, -1] + HANDICAP
        peak = energy[frames].max()
        prominence = self.rise[frames].max()
        is_core = (energy[frames] > peak - CORE_DB) & (self.rise[frames] >= min(prominence - 3, CORE_RISE_DB))
        is_core |= energy[frames] == peak
        core = frames[is_core]
        core_states = states[is_core]
        is_other = (energy > peak - LOUD_DB) & (self.rise > prominence - LOUD_DB)
        is_other[frames] = False
        others = np.flatnonzero(is_other)
        others = others[(others > frames[0] - CONTEXT_FRAMES) & (others < frames[-1] + CONTEXT_FRAMES)]

        over_background = _limited(scores - background[frames])
        stays = np.bincount(states - states[0])
        reached = np.unique(core_states) - states[0]
        is_audible = self.rise[frames] >= min(prominence - 3, AUDIBLE_DB)
        heard = self._features[frames, :CEPSTRA]
        expected = self._mean_cepstra(states)
        return Measures(
            core_over_background=_mean(over_background[is_core]),
            worst_third=_worst_third(over_background),
            core_as_background=_mean(np.maximum(background[core], MIN_LOG_LIKELIHOOD)),
            spectral_match=_correlation(heard[is_audible, 1:], expected[is_audible, 1:]),
            level_match=_correlation(heard[:, 0], expected[:, 0]),
            lead_over_rivals=min((totals.max() - _mean(np.sort(totals)[-COHORT:])) / len(core), MAX_LEAD),
            states_in_core=len(reached) / len(stays),
            skimmed=_mean(stays[reached] == 1),
            distortion_cost=np.log1p(-self.log_prior),
            prominence=min(prominence, 45),
            lead_over_backdrop=np.clip(min(self.lead + peak, prominence), -5, 30),
            recent_talk=np.log1p(self.recent_talk / SHORT_TALK_SECONDS),
            others_over_background=_faded_mean(_limited(gaussians[others, self.path[others]] - background[others])),
            log_vocabulary=np.log(min(len(model.words), 100)),
            trained_on_strings=model.bigram is not None,
            network_over_background=_mean(self._network_ratios(core, core_states)),
            network_others_over_background=_faded_mean(self._network_ratios(others, self.path[others])),
        )

    def _mean_cepstra(self, states: Array) -> Array:
        """(frames, CEPSTRA): the plain mean of the Gaussians of each frame's state. The states are one word's."""
        models = self.model.acoustic.word_models
        first = models.first_gaussian[states[0] : states[-1] + 2]
        sums = np.add.reduceat(models.means[:CEPSTRA, first[0] : first[-1]], first[:-1] - first[0], axis=1)
        return (sums / np.diff(first)).T[states - states[0]]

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


def _correlation(first: Array, second: Array) -> float:
    """Over the frames, which are the first axis, and pooled over any other."""
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    return float(np.vdot(first, second) / np.sqrt(np.vdot(first, first) * np.vdot(second, second) + 1e-3))


def _worst_third(values: Array) -> float:
    """The lowest mean over any run of a third of the frames."""
    length = max(len(values) // 3, 1)
    sums = np.concatenate([[0], np.cumsum(values)])
    return float((sums[length:] - sums[:-length]).min()) / length


@dataclass(frozen=True, eq=False)
class Verifier:
    """log odds = tanh(x W + b) v + c, for the measures x. `usual_midpoint` is as in `operating_point.py`."""

    hidden_weights: Array
    hidden_bias: Array
    output_weights: Array
    output_bias: float
    usual_midpoint: float = 0.0

    @staticmethod
    @cache
    def for_preset(preset: str) -> Verifier:
        stored = json.loads(WEIGHTS.read_text())[preset]
        rows = [stored["hidden_weights"][name] for name in Measures._fields]
        return Verifier(
            hidden_weights=np.array(rows),
            hidden_bias=np.array(stored["hidden_bias"]),
            output_weights=np.array(stored["output_weights"]),
            output_bias=stored["output_bias"],
            usual_midpoint=stored["usual_midpoint"],
        )

    def as_stored(self) -> dict[str, Any]:
        """With each row of W under its measure's name."""
        stored = {name: np.round(values, 5).tolist() for name, values in vars(self).items()}
        return stored | {"hidden_weights": dict(zip(Measures._fields, stored["hidden_weights"], strict=True))}

    def log_odds(self, measures: Measures) -> float:
        hidden = np.tanh(np.array(measures, float) @ self.hidden_weights + self.hidden_bias)
        return float(hidden @ self.output_weights + self.output_bias)
