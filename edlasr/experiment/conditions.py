"""Stage 0: the corpus, and its dev and test sets in every condition."""

import hashlib
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from edlasr.corpus.audio import wav_bytes
from edlasr.corpus.datadir import input_files, read_datadir, write_datadir
from edlasr.corpus.importing import Corpus, read_corpus
from edlasr.corpus.noise import TALKERS, add_noise, choose_noises, generate, halves, read_noise, seeded, through_channel
from edlasr.corpus.prepare import as_kaldi_files, prepare
from edlasr.corpus.samples import Sound, resample
from edlasr.corpus.splits import complete_splits
from edlasr.corpus.synth import Script, random_strings, synthesise, word_lists
from edlasr.corpus.tables import read_lines, refuse, to_token
from edlasr.corpus.utterance import Utterance, all_words
from edlasr.errors import UserError, blame
from edlasr.experiment.plan import CLEAN, Condition, Layout, Settings
from edlasr.files import PathLike, digest, write_bytes
from edlasr.jobs import Workers, batched

DEFAULT_NOISE = "street"
HELD_OUT = ("dev", "test")  # in the order of a noise's halves
CHUNK_SIZE = 300

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    """Everything from outside the experiment folder. Its tables are read, and checked, before any stage runs."""

    settings: Settings
    layout: Layout
    allow_pipes: bool

    @cached_property
    def corpus(self) -> Corpus | None:
        path = self.settings.corpus
        return read_corpus(path, self.settings.pattern, self.allow_pipes) if path else None

    @cached_property
    def words(self) -> list[str]:
        """For a synthetic corpus."""
        source = self.settings.synthetic.words
        words = read_lines(source) if isinstance(source, Path) else source
        twice = [word for word, count in Counter(map(to_token, words)).items() if count > 1]
        refuse(
            [f"{source if isinstance(source, Path) else 'synthetic.words'}: {word} is there twice" for word in twice]
        )
        return words

    @cached_property
    def noises(self) -> Mapping[str, Path | None]:
        """By name: a recording, or None for one that is generated."""
        return choose_noises(self.settings.noise_dir, self.settings.noises, [DEFAULT_NOISE])

    @cached_property
    def recorded(self) -> dict[tuple[str, str], list[Utterance]]:
        sets = self.settings.recorded.items()
        return {
            (name, split): read_datadir(getattr(one, split), True, self.allow_pipes)
            for name, one in sets
            for split in HELD_OUT
        }

    @cached_property
    def conditions(self) -> list[Condition]:
        mixed = [Condition(noise, snr) for noise in self.noises for snr in self.settings.snrs]
        conditions = [CLEAN, *mixed, *map(Condition, self.settings.recorded)]
        names = Counter(one.name.lower() for one in conditions)
        refuse([f"two conditions would both be called {name}" for name, count in names.items() if count > 1])
        return conditions

    @cached_property
    def files(self) -> list[PathLike]:
        settings, words = self.settings, self.settings.synthetic.words
        files = [*(self.corpus.files if self.corpus else []), *filter(None, self.noises.values())]
        for (name, split), utterances in self.recorded.items():
            files += input_files(getattr(settings.recorded[name], split), utterances)
        return [*files, words] if isinstance(words, Path) and not self.corpus else files

    def state(self) -> dict[str, object]:
        """All that stage 0 depends on. The commands of a wav.scp are run, as only their output shows a change."""
        settings = self.settings
        utterances = chain(self.corpus.utterances if self.corpus else [], *self.recorded.values())
        commands = {one.source: one for one in utterances if one.piped}
        corpus = (settings.corpus, settings.pattern) if self.corpus else (settings.synthetic, self.words)
        return {
            "the corpus": corpus,
            "the input files": [(str(path), digest(path)) for path in self.files],
            "the piped audio": [_output_digest(one) for one in commands.values()],
            "the conditions": (self.conditions, settings.channel),
            "the seed": settings.seed,
            "the folder's place": self.layout.root,
        }


def _output_digest(utterance: Utterance) -> str:
    with blame(f"utterance {utterance.id}: {utterance.source}"), utterance.open() as file:
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


def _script(inputs: Inputs) -> Script:
    synthetic = inputs.settings.synthetic
    if synthetic.strings is None:
        return word_lists(inputs.words, synthetic.voices)
    return random_strings(inputs.words, synthetic.voices, synthetic.strings, synthetic.max_words, inputs.settings.seed)


def make_conditions(inputs: Inputs, workers: Workers) -> None:
    settings, layout, data = inputs.settings, inputs.layout, inputs.layout.root / "data"
    noises = {name: path and read_noise(path) for name, path in inputs.noises.items()}
    corpus = inputs.corpus or synthesise(
        _script(inputs), settings.synthetic.language, settings.seed, data / "synthetic", workers
    )
    with blame(corpus.path):
        divided = complete_splits(corpus.splits, settings.seed)
        if not set(HELD_OUT) <= set(divided):
            raise UserError("too few recordings to set some aside: record at least 4 of each word")
    splits = prepare(replace(corpus, splits=divided), data, workers)
    log.info("  %s", ", ".join(f"{len(utterances)} {name} recordings" for name, utterances in splits.items()))
    sets: dict[Path, list[Utterance]] = {}

    talk = [one.read() for one in splits["train"][:: len(splits["train"]) // (20 * TALKERS) + 1]]
    for name, recording in noises.items():
        noise, conditions = (
            recording or generate(name, settings.seed, talk),
            [Condition(name, snr) for snr in settings.snrs],
        )
        for half, split in enumerate(HELD_OUT):
            folders = [layout.data(split, condition) for condition in conditions]
            mix = partial(
                _mix, (halves(noise, noise[1])[half], noise[1]), dict(zip(folders, conditions, strict=True)), settings
            )
            pieces = workers.map(mix, batched(list(enumerate(splits[split])), CHUNK_SIZE), f"mixing {name}")
            sets |= zip(folders, map(list, zip(*(row for piece in pieces for row in piece), strict=True)), strict=True)

    trained = set(all_words(splits["train"]))
    for (name, split), utterances in inputs.recorded.items():
        source, unknown = (
            getattr(settings.recorded[name], split),
            set(all_words(utterances)) - trained,
        )
        refuse(
            [f"{source}: the word {word} is not in the training set, so it has no model" for word in sorted(unknown)]
        )
        sets[layout.data(split, Condition(name))] = as_kaldi_files(utterances, data, workers)
    for folder, utterances in sets.items():
        write_datadir(folder, utterances, corpus.spellings)


def _mix(
    noise: Sound, conditions: Mapping[Path, Condition], settings: Settings, numbered: Sequence[tuple[int, Utterance]]
) -> list[list[Utterance]]:
    """Each utterance in each condition. It meets the same excerpt at every SNR, so the SNRs differ in nothing else."""
    at_rate = {}
    rows: list[list[Utterance]] = []
    for number, utterance in numbered:
        speech, rate = utterance.read()
        speech = through_channel(speech, rate) if settings.channel else speech
        if rate not in at_rate:
            at_rate[rate] = resample(*noise, rate)
        rows.append([])
        for folder, condition in conditions.items():
            rng, path = seeded(settings.seed, condition.noise, utterance.id), folder / "wav" / f"{number:06d}.wav"
            write_bytes(path, wav_bytes(add_noise(speech, rate, at_rate[rate], condition.snr or 0, rng), rate))
            rows[-1].append(replace(utterance, source=str(path)))
    return rows
