"""Adding words or a voice to a model, without the corpus that it was trained on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from edlasr.corpus.tables import look_alikes, refuse
from edlasr.errors import UserError
from edlasr.hmm.graph import renumbered, vocabulary_of
from edlasr.recognition.clips import Source, analyse
from edlasr.recognition.labelling import examples_for, require_audible, to_examples
from edlasr.recognition.model import Model
from edlasr.training.presets import PRESETS
from edlasr.workers import Workers

MIN_TAKES = 3  # of a new word; with fewer it is seldom heard


def enroll(model: Model, sources: Sequence[Source], spellings: Mapping[str, str], workers: Workers) -> Model:
    """Takes of words that the model has adapt it to their voice. Words that it lacks are added after its own."""
    preset = PRESETS[model.settings.preset]
    said = {word for one in sources for word in one.words or ()}
    added = sorted(said - set(model.words))
    words = (*model.words, *added)
    if not said:
        raise UserError("there are no words to enrol")
    if len(words) > preset.max_words:
        raise UserError(f"a vocabulary may have {preset.max_words} words, and this one would have {len(words)}")
    refuse([problem for problem in look_alikes("words", words) if problem not in look_alikes("words", model.words)])
    clips = analyse(model.front_end, sources, workers)
    examples = to_examples(clips, {word: number for number, word in enumerate(words)})
    require_audible(examples, words)
    takes = Counter(word for one in sources for word in one.words or ())
    few = [word for word in added if takes[word] < MIN_TAKES]
    refuse([f"the new word {word} needs at least {MIN_TAKES} takes, and has {takes[word]}" for word in few])

    acoustic = model.acoustic
    if familiar := [clip for clip in clips if clip.words and set(clip.words) <= set(model.words)]:
        acoustic = preset.adapt_to_voice(acoustic, examples_for(model, familiar), workers)
    if novel := [one for one in examples if max(one.words, default=0) >= len(model.words)]:
        used = vocabulary_of(one.words for one in novel)
        own = [
            replace(one, words=new)
            for one, new in zip(novel, renumbered((one.words for one in novel), used), strict=True)
        ]
        plan = preset.plan(own, [words[word] for word in used], model.graph, model.settings, workers)
        acoustic = preset.add_words(acoustic, plan, [used.index(word) for word in range(len(model.words), len(words))])
    if preset.add_takes:
        acoustic = preset.add_takes(acoustic, examples, model.settings, workers)
    return replace(
        model,
        words=words,
        spellings={**{word: spellings[word] for word in added if word in spellings}, **model.spellings},
        acoustic=acoustic,
        bigram=model.bigram and model.bigram.extended((one.words for one in novel), len(words)),
    )
