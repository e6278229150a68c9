"""EDL for a pretrained model: θ also holds what the environment does to the encoder's output."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edlasr.acoustic.encoder import STRIDE
from edlasr.acoustic.head import Moments
from edlasr.acoustic.network import SILENCE_OUTPUT, outputs_of_states
from edlasr.acoustic.pretrained import NUISANCE_DIRECTIONS, Pretrained
from edlasr.arrays import Array, as_float32
from edlasr.compensation.environment import Parameters
from edlasr.edl.model_objective import STEPS, ModelObjective, Prepared
from edlasr.hmm.graph import list_of
from edlasr.training.examples import Example
from edlasr.workers import subsample

START_FRAMES = 100_000
PRIOR_STEPS = 30.0  # τ; chosen on the Arabic dev speakers
HEAD_STEPS = {"head_shift": 0.05, "head_scale": 0.1, "log_head_weight": 0.3}


@dataclass(frozen=True, eq=False)
class HeadObjective(ModelObjective):
    """An `mce.Objective`, for examples that are encoded already."""

    acoustic: Pretrained

    steps = STEPS | HEAD_STEPS

    def start(self, examples: Sequence[Example]) -> Parameters:
        """From the residuals r, by which the words' steps depart from their outputs' means.

        The nuisance is their principal components. Output k, with n steps, moves by (Σ r + τ r̄) / (n + τ).
        """
        theta = super().start(examples)
        network = self.acoustic.network
        decoder = self.decoder(theta)
        all_outputs = outputs_of_states(self.acoustic.word_models.topology)
        residuals, outputs = [], []
        frames = sum(len(one.spectrum) for one in examples)
        for example in subsample(examples, max(START_FRAMES * len(examples) // frames, 1)):
            own = all_outputs[decoder.passes(example.spectrum, list_of((example.words,))).states[::STRIDE]]
            in_words = own != SILENCE_OUTPUT
            residuals.append(network.steps(example.spectrum)[in_words] - network.head.means[own[in_words]])
            outputs.append(own[in_words])
        weights = np.ones(sum(map(len, outputs)), np.float32)
        total = Moments.of(np.concatenate(residuals), np.concatenate(outputs), weights, len(network.head.counts))
        count = max(total.counts.sum(), 1)
        offsets = (total.sums + PRIOR_STEPS * total.sums.sum(axis=0) / count) / (total.counts[:, None] + PRIOR_STEPS)
        variances, directions = np.linalg.eigh(total.squares / count)
        nuisance = (directions * np.sqrt(np.maximum(variances, 0)))[:, -NUISANCE_DIRECTIONS:]
        return theta | {"head_nuisance": as_float32(nuisance), "head_offsets": as_float32(offsets)}

    def misclassification(self, prepared: Prepared, theta: Parameters) -> tuple[float, Parameters]:
        network = replace(self.acoustic.network, theta=theta)
        topology = self.acoustic.word_models.topology
        steps = network.steps(prepared.spectrum)
        all_outputs = outputs_of_states(topology)
        logits = network.logits(steps)
        weight = network.weight_for(prepared.spectrum)
        outputs = [all_outputs[topology.states_of_subset(words)] for words in prepared.words]
        scores = weight * (logits - logits.max(axis=1, keepdims=True)).repeat(STRIDE, axis=0)
        finalists = [
            replace(one, added=np.ascontiguousarray(scores[:, own]))
            for one, own in zip(prepared.finalists, outputs, strict=True)
        ]
        margin, gradient, paths = self.measure(prepared._replace(finalists=finalists), theta)

        by_logits: Array = np.zeros_like(logits)
        for sign, own, states in zip((-1, 1), outputs, paths, strict=True):
            np.add.at(by_logits, (np.arange(len(states)) // STRIDE, own[states]), sign)
        by_logits *= weight / prepared.frames_per_word
        by_moved = np.exp(theta["log_head_weight"]) * (by_logits @ network.discriminant[0].T)
        return margin, gradient | {
            "head_shift": by_moved.sum(axis=0),
            "head_scale": (by_moved * steps).sum(axis=0),
            "log_head_weight": np.array([logits[by_logits != 0] @ by_logits[by_logits != 0]]),
        }
