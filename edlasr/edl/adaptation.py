"""Learning a model's environment from labelled clips."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from edlasr.acoustic.pretrained import EncoderNetwork, Pretrained
from edlasr.compensation.room import is_reverberant
from edlasr.edl.environment import Environment
from edlasr.edl.feature_objective import FeatureObjective
from edlasr.edl.head_objective import HeadObjective
from edlasr.edl.learning import learn
from edlasr.edl.margins import CHUNK_SIZE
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
from edlasr.workers import Workers, batched

OBJECTIVES: dict[str, Callable[[Any, WordGraph, frozenset[str]], Objective]] = {
    "paper": FeatureObjective,
    "best": ModelObjective,
    "hybrid": ModelObjective,
    "pretrained": HeadObjective,
}


def adapt(model: Model, clips: Sequence[Clip], settings: AdaptSettings, workers: Workers) -> Environment:
    compensation = model.acoustic.environment_domain
    if compensation != "feature" and (settings.published or settings.method == "vts"):
        raise UserError("EDL as published, and the method vts, compensate features: train with --preset paper")
    if len(clips) < 2:
        raise UserError("adapting needs at least two recordings")
    examples = examples_for(model, clips)
    if not any(one.words for one in examples):
        raise UserError("adapting needs transcripts with words in them")
    encoded, examples = encoded_once(model, examples, workers)
    learnt = learn(objective_of(encoded, examples, settings.additions), examples, settings, workers)
    return Environment(model.id, compensation, learnt, is_reverberant([clip.spectrum for clip in clips]))


def encoded_once(model: Model, examples: list[Example], workers: Workers) -> tuple[Model, list[Example]]:
    """EDL hears each example many times, so a frozen encoder's output goes into its spectrum, and the encoder goes."""
    if not isinstance(model.acoustic, Pretrained):
        return model, examples
    network = model.acoustic.network
    chunks = workers.map(partial(_encoded, network), batched(examples, CHUNK_SIZE), "encoding")
    without_encoder = replace(model.acoustic, network=replace(network, encoder=None))
    return replace(model, acoustic=without_encoder), [one for chunk in chunks for one in chunk]


def _encoded(network: EncoderNetwork, examples: Sequence[Example]) -> list[Example]:
    return [replace(one, spectrum=network.encoded(one.spectrum)) for one in examples]


def objective_of(model: Model, examples: Sequence[Example], additions: Collection[str] = ADDITIONS) -> Objective:
    """Competitors come from the model's own graph, or from a bigram of the examples if it cannot say them all."""
    graph = model.graph
    transcripts = [one.words for one in examples]
    if any(graph.weight_of(words) < NO_PATH for words in set(transcripts)):
        graph = graph_of(Bigram.of(transcripts, len(model.words)), len(model.words), model.settings)
    usable = frozenset(name for name in additions if name != "denoiser" or model.front_end.keeps_input)
    return OBJECTIVES[model.settings.preset](model.acoustic, graph, usable)
