"""From labelled utterances to a model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from edlasr.corpus.tables import look_alikes
from edlasr.errors import UserError
from edlasr.features.cepstra import Cepstra
from edlasr.features.frontend import MODEL_RATE, FrontEnd
from edlasr.files import PathLike
from edlasr.hmm.bigram import Bigram
from edlasr.listening.operating_point import with_operating_point
from edlasr.recognition.clips import Source, analyse
from edlasr.recognition.labelling import require_audible, to_examples
from edlasr.recognition.model import Model, graph_of
from edlasr.training.background import fit_background
from edlasr.training.excerpts import read_excerpts
from edlasr.training.presets import PRESETS
from edlasr.training.settings import TrainSettings
from edlasr.workers import Workers

log = logging.getLogger(__name__)


def train(
    sources: Sequence[Source],
    spellings: Mapping[str, str],
    settings: TrainSettings,
    workers: Workers,
    background: Sequence[PathLike] = (),
    noises: Sequence[PathLike] = (),
    checkpoint: Path | None = None,
) -> Model:
    """The sources' words are tokens. Those that are clips already must come from the same front end.

    `background` is audio files of what must not be taken for a word, and `noises` are those to vary the takes with.
    A network saves its progress in `checkpoint`, and resumes from there.
    """
    settings.require_installed()
    preset = PRESETS[settings.preset]
    if noises and not (preset.augments and settings.augment):
        raise UserError("recorded noise varies the takes, so it goes with neither the preset paper nor no augmentation")
    words = sorted({word for one in sources for word in one.words or ()})
    if not 1 <= len(words) <= preset.max_words:
        raise UserError(f"a vocabulary needs from 1 to {preset.max_words} words, and this one has {len(words)}")
    for problem in look_alikes("words", words):
        log.warning("Warning: %s.", problem)
    front_end = front_end_of(settings)
    numbers = {word: number for number, word in enumerate(words)}
    cepstra = Cepstra(preset.c0, settings.cmn)
    not_words, noise = (read_excerpts(paths, front_end, workers) for paths in (background, noises))
    recorded = fit_background(not_words, cepstra, settings.seed) if background else None
    examples = to_examples(analyse(front_end, sources, workers), numbers)
    require_audible(examples, words)
    isolated = all(len(one.words) == 1 for one in examples)
    bigram = None if isolated else Bigram.of((one.words for one in examples), len(words))
    graph = graph_of(bigram, len(words), settings)
    plan = preset.plan(examples, words, graph, settings, workers, noise)
    model = Model(
        settings=settings,
        front_end=front_end,
        words=tuple(words),
        spellings={word: spellings[word] for word in words if word in spellings},
        acoustic=preset.fit(replace(plan, background=not_words, checkpoint=checkpoint)),
        bigram=bigram,
        background=recorded,
    )
    return with_operating_point(model, examples, workers)


def front_end_of(settings: TrainSettings) -> FrontEnd:
    return replace(FrontEnd.at(MODEL_RATE), **settings.front_end_options)
