"""Learning a model's environment from labelled clips."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from edlasr.compensation.room import is_reverberant
from edlasr.edl.environment import Environment
from edlasr.edl.feature_objective import FeatureObjective
from edlasr.edl.learning import learn
from edlasr.edl.mce import Objective
from edlasr.edl.model_objective import ModelObjective
from edlasr.edl.settings import ADDITIONS, AdaptSettings
from edlasr.errors import UserError
from edlasr.hmm.bigram import Bigram
from edlasr.hmm.graph import WordGraph
from edlasr.hmm.search import NO_PATH
from edlasr.recognition.clips import Clip
from edlasr.recognition.labelling import examples_for
from edlasr.recognition.model import Model, graph_of
from edlasr.training.examples import Example
from edlasr.workers import Workers

OBJECTIVES: dict[str, Callable[[Any, WordGraph, frozenset[str]], Objective]] = {
    "feature": FeatureObjective,
    "model": ModelObjective,
}


def adapt(model: Model, clips: Sequence[Clip], settings: AdaptSettings, workers: Workers) -> Environment:
    compensation = settings.compensation or model.acoustic.environment_domain
    model.require_compensation(compensation)
    if compensation != "feature" and (settings.published or settings.method == "vts"):
        raise UserError("EDL as published, and the method vts, compensate features: train with --preset paper")
    if len(clips) < 2:
        raise UserError("adapting needs at least two recordings")
    examples = examples_for(model, clips)
    if not any(one.words for one in examples):
        raise UserError("adapting needs transcripts with words in them")
    learnt = learn(objective_of(model, examples, settings.additions), examples, settings, workers)
    return Environment(model.id, compensation, learnt, is_reverberant([clip.spectrum for clip in clips]))


def objective_of(model: Model, examples: Sequence[Example], additions: Collection[str] = ADDITIONS) -> Objective:
    """Competitors come from the model's own graph, or from a bigram of the examples if it cannot say them all."""
    graph, transcripts = model.graph, [one.words for one in examples]
    if any(graph.weight_of(words) < NO_PATH for words in set(transcripts)):
        graph = graph_of(Bigram.of(transcripts, len(model.words)), len(model.words), model.settings)
    usable = frozenset(name for name in additions if name != "denoiser" or model.front_end.keeps_input)
    return OBJECTIVES[model.acoustic.environment_domain](model.acoustic, graph, usable)
