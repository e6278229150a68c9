"""Sentences about an experiment's corpus and models, from the files that its jobs wrote."""

from collections.abc import Mapping
from pathlib import Path

from edlasr.arrays import Array
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.utterance import all_words
from edlasr.evaluation.tables import counted
from edlasr.recognition.model import Model
from edlasr.report.description import Description
from edlasr.report.layout import Layout

SPLIT_NAMES = {"train": "training", "dev": "adaptation (dev)", "test": "test"}


def facts(folder: Path, description: Description, models: Mapping[Path, Model]) -> dict[str, str]:
    """The report's sentences, by topic. The split and the `models` are those of the first seed."""
    whose = f" (seed {description.seeds[0]})" if len(description.seeds) > 1 else ""
    sizes = {
        f"Model: {path.stem}": f"{path.relative_to(folder)}{whose} has {_sizes(model)}."
        for path, model in models.items()
    }
    return _corpus(Layout(folder), description.corpus, whose) | description.facts | sizes


def _corpus(layout: Layout, source: str, whose: str) -> dict[str, str]:
    splits = {split: read_datadir(layout.data(split), True) for split in SPLIT_NAMES}
    form = "one word" if all(len(one.words or ()) == 1 for one in splits["train"]) else "a string of words"
    vocabulary = counted(len(set(all_words(splits["train"]))), "word")
    opening = f"{source.removesuffix('.')}. " if source else ""

    speakers = {split: {one.speaker or one.id for one in own} for split, own in splits.items()}
    known = any(len(speakers[split]) < len(own) for split, own in splits.items())
    sizes = "; ".join(
        f"{SPLIT_NAMES[split]}: {counted(len(own), 'utterance')}"
        + (f" by {counted(len(speakers[split]), 'speaker')}" if known else "")
        for split, own in splits.items()
    )
    if not known:
        overlap = "The speakers are unknown, so a voice may be in several sets, which flatters the scores."
    elif sum(map(len, speakers.values())) > len(set().union(*speakers.values())):
        overlap = "The sets share speakers, so the scores hold for these voices only."
    else:
        overlap = "No speaker is in two sets."
    return {
        "Corpus": f"{opening}It has {vocabulary}, and each utterance is {form}.",
        "Split": f"{sizes.capitalize()}{whose}. {overlap}",
    }


def _sizes(model: Model) -> str:
    word_models = model.acoustic.word_models
    states = _span(model.topology.state_counts, "state")
    gaussians = _span(word_models.mixture_sizes[model.topology.first_state[0] :], "Gaussian")
    cover = ", and adds the covering noise" if model.front_end.cover else ""
    return f"{states} per word and {gaussians} per state, with {word_models.silence_size} for the silence{cover}"


def _span(counts: Array, noun: str) -> str:
    most = counted(int(counts.max()), noun)
    return most if counts.min() == counts.max() else f"{counts.min()} to {most}"
