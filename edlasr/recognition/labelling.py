"""From clips, whose words are text, to examples, whose words are a model's numbers."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from edlasr.corpus.tables import refuse
from edlasr.features.frontend import FRAMES_PER_SECOND
from edlasr.features.levels import is_silent
from edlasr.hmm.search import stretch
from edlasr.recognition.clips import Clip, Source
from edlasr.recognition.model import Model
from edlasr.training.examples import Example

MAX_WORDS_PER_SECOND = 12  # faster than anyone speaks

log = logging.getLogger(__name__)


def to_examples(clips: Sequence[Clip], numbers: Mapping[str, int]) -> list[Example]:
    examples, problems = [], []
    for clip in clips:
        words = tuple(numbers[word] for word in clip.words or ())
        seconds = len(clip.spectrum) / FRAMES_PER_SECOND
        if len(words) > 1 + MAX_WORDS_PER_SECOND * seconds:
            problems.append(f"utterance {clip.id}: {len(words)} words cannot be said in {seconds:.1f} s")
        examples.append(Example(clip.spectrum, words, clip.speaker))
    refuse(problems)
    return examples


def require_audible(examples: Sequence[Example], words: Sequence[str]) -> None:
    """Every word of the examples needs a take with some sound in it."""
    unheard = {word for one in examples for word in one.words}
    for one in examples:
        if not unheard.isdisjoint(one.words) and not is_silent(one.spectrum):
            unheard -= set(one.words)
    refuse([f"the word {words[word]} has no usable take: all are silence or steady noise" for word in sorted(unheard)])


def require_known_words(model: Model, sources: Sequence[Source]) -> None:
    unknown = {word: one.id for one in sources for word in one.words or () if word not in model.numbers}
    refuse([f"utterance {key}: the word {word} has no model" for word, key in unknown.items()])


def examples_for(model: Model, clips: Sequence[Clip]) -> list[Example]:
    """Each has enough frames for its transcript, and for any one word."""
    require_known_words(model, clips)
    return [
        replace(one, spectrum=stretch(one.spectrum, model.topology.ample_frames(one.words)))
        for one in to_examples(clips, model.numbers)
    ]


def with_known_words[S: Source](model: Model, sources: Sequence[S]) -> list[S]:
    """The sources whose words all have models. A notice counts the others."""
    known = [one for one in sources if all(word in model.numbers for word in one.words or ())]
    if len(known) < len(sources):
        log.info("Left out %d utterances that hold a word with no model.", len(sources) - len(known))
    return known
