"""EDL for a pretrained model: θ also shifts and scales the encoder's output, and weighs the head against the GMMs."""

from dataclasses import dataclass, replace

import numpy as np

from edlasr.acoustic.encoder import STRIDE
from edlasr.acoustic.network import outputs_of_states
from edlasr.acoustic.pretrained import Pretrained
from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.edl.model_objective import STEPS, ModelObjective, Prepared

HEAD_STEPS = {"head_shift": 0.05, "head_scale": 0.1, "log_head_weight": 0.3}


@dataclass(frozen=True, eq=False)
class HeadObjective(ModelObjective):
    """An `mce.Objective`, for examples that are encoded already."""

    acoustic: Pretrained

    steps = STEPS | HEAD_STEPS

    def misclassification(self, prepared: Prepared, theta: Parameters) -> tuple[float, Parameters]:
        network, topology = replace(self.acoustic.network, theta=theta), self.acoustic.word_models.topology
        steps, all_outputs = network.steps(prepared.spectrum), outputs_of_states(topology)
        logits = network.logits(steps)
        outputs = [all_outputs[topology.states_of_subset(words)] for words in prepared.words]
        scores = network.weight * (logits - logits.max(axis=1, keepdims=True)).repeat(STRIDE, axis=0)
        finalists = [
            replace(one, added=np.ascontiguousarray(scores[:, own]))
            for one, own in zip(prepared.finalists, outputs, strict=True)
        ]
        margin, gradient, paths = self.measure(prepared._replace(finalists=finalists), theta)

        by_logits: Array = np.zeros_like(logits)
        for sign, own, states in zip((-1, 1), outputs, paths, strict=True):
            np.add.at(by_logits, (np.arange(len(states)) // STRIDE, own[states]), sign)
        by_logits *= network.weight / prepared.frames_per_word
        by_moved = np.exp(theta["log_head_weight"]) * (by_logits @ network.head.discriminant[0].T)
        return margin, gradient | {
            "head_shift": by_moved.sum(axis=0),
            "head_scale": (by_moved * steps).sum(axis=0),
            "log_head_weight": np.array([logits[by_logits != 0] @ by_logits[by_logits != 0]]),
        }
