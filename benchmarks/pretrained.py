"""Word error rates of `pretrained` beside `best`, on folders that build_conditions.py wrote. Models are kept."""

import argparse
import logging
import re
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from conditions import KEPT, NOISY, Condition, Conditions, show, without_network

from edlasr.corpus import synth
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.synth_options import SynthOptions
from edlasr.corpus.utterance import Utterance, all_words
from edlasr.edl.saved import Saved
from edlasr.estimator.training import train
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.model import Model
from edlasr.training.settings import TrainSettings
from edlasr.workers import Workers, subsample

STREET = ("street", 10)
NOISY_STEP = 5  # each noisy set gives every fifth clip, and the next set others
TYPED_SENTENCES = 420
TASKS = ("N people", "N takes", "typed", "train_multi")


def takes_of(data: Conditions, task: str) -> list[Utterance]:
    """The first N people, the first N takes of each word, synthetic takes of the words, or the multi-condition set."""
    takes = read_datadir(data.path("train_multi" if task == "train_multi" else "train"), True)
    if task == "typed":
        script = synth.word_lists(sorted(set(all_words(takes))), SynthOptions.voices)
        if any(len(one.words or ()) > 1 for one in takes):
            sentences = [one.words or () for one in subsample(takes, TYPED_SENTENCES)]
            script = [sentences[voice :: SynthOptions.voices] for voice in range(SynthOptions.voices)]
        folder = data.folder.resolve() / KEPT / "typed"
        return synth.synthesise(script, "en", 0, folder, folder, data.workers)
    if task.endswith("people"):
        people = sorted({str(one.speaker) for one in takes})[: int(task.split()[0])]
        return [one for one in takes if one.speaker in people]
    if task.endswith("takes"):
        counts, chosen = Counter(), []
        for one in takes:
            counts[one.words] += 1
            chosen += [one] * (counts[one.words] <= int(task.split()[0]))
        return chosen
    return takes


def model_of(data: Conditions, task: str) -> Model:
    kept = data.folder / KEPT / f"pretrained_{task}.model"
    if not kept.exists():
        takes, began = takes_of(data, task), time.perf_counter()
        Saved(train(takes, {}, TrainSettings("pretrained"), data.workers)).save(kept)
        print(f"{task}: {len(takes)} takes, trained in {time.perf_counter() - began:.0f} s", file=sys.stderr)
    return Saved.load(kept).model


def row_of(data: Conditions, task: str) -> list[object]:
    model = model_of(data, task)
    noisy: Sequence[tuple[Condition, slice]] = [(STREET, slice(None))]
    if task == "train_multi":
        noisy = [(one, slice(place % NOISY_STEP, None, NOISY_STEP)) for place, one in enumerate(NOISY)]
    clean, *in_noise = (data.clips(model, "test", *part) for part in [((), slice(None)), *noisy])
    decoders = Decoder.of(without_network(model)), Decoder.of(model)
    clean_wers = [data.wer(decoder, clean) for decoder in decoders]
    return [
        re.sub("^1 people", "1 person", task),
        *clean_wers,
        *(fmean(data.wer(decoder, clips) for clips in in_noise) for decoder in decoders),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conditions", type=Path)
    parser.add_argument("tasks", nargs="+", help=f"of: {', '.join(TASKS)}")
    parser.add_argument("--jobs", type=int, default=Workers().count)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    data = Conditions(args.conditions, Workers(args.jobs))
    header = ["Training", "Clean: best", "pretrained", "In noise: best", "pretrained"]
    show(header, [row_of(data, task) for task in args.tasks])


if __name__ == "__main__":
    main()
