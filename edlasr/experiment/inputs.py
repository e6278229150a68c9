"""Everything that a recognition experiment reads from outside its folder."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from edlasr.corpus.datadir import input_files, read_datadir
from edlasr.corpus.importing import Corpus, read_corpus
from edlasr.corpus.noise import choose_noises
from edlasr.corpus.rooms import response_files
from edlasr.corpus.tables import read_lines, refuse, to_token
from edlasr.corpus.utterance import Utterance
from edlasr.errors import blame, require_choice
from edlasr.experiment.denoisers import UserFunction
from edlasr.experiment.layout import CLEAN, HELD_OUT, MULTI, Condition, Layout
from edlasr.experiment.plan import Room, Settings
from edlasr.files import PathLike, digest

DEFAULT_NOISE = "street"
FEATURED_SNR = 10  # the paper's


@dataclass(frozen=True)
class Run:
    """One seed of an experiment: the settings with that seed, and its files."""

    settings: Settings
    layout: Layout

    @property
    def training_set(self) -> Condition:
        return MULTI if self.settings.multi_condition.is_used else CLEAN


@dataclass(frozen=True)
class Inputs:
    """Tables are read, and checked, before any stage runs."""

    settings: Settings
    folder: Path
    allow_pipes: bool

    @cached_property
    def runs(self) -> list[Run]:
        settings, seeds = self.settings, self.settings.all_seeds
        layout = Layout(self.folder, settings.denoised_audio)
        return [Run(replace(settings, seed=seed, seeds=None), layout.of_seed(seed, seeds[0])) for seed in seeds]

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
    def test_noises(self) -> list[str]:
        return list(choose_noises(self.settings.noise_dir, self.settings.noises, [DEFAULT_NOISE]))

    def noise_in(self, room: Room) -> str | None:
        """Unless the room names one, it has the first test noise."""
        if room.snr is None or room.noise:
            return room.noise
        return next(iter(self.test_noises or choose_noises(self.settings.noise_dir, None, [DEFAULT_NOISE])))

    def adaptation_noise(self, noise: str) -> str:
        """What the dev set holds where the test set has this noise."""
        chosen = self.settings.adapt_noise
        return (chosen.get(noise) if isinstance(chosen, dict) else chosen) or noise

    @cached_property
    def noises(self) -> Mapping[str, Path | None]:
        """All that are used, by name: a recording, or None for one that is generated."""
        settings, multi = self.settings, self.settings.multi_condition
        tested = list(dict.fromkeys([*self.test_noises, *filter(None, map(self.noise_in, settings.rooms))]))
        for name in settings.adapt_noise if isinstance(settings.adapt_noise, dict) else ():
            require_choice("a key of adapt_noise", name, tested)
        trained = [*multi.noises, *filter(None, map(self.noise_in, multi.rooms))]
        return choose_noises(settings.noise_dir, [*tested, *map(self.adaptation_noise, tested), *trained], [])

    @cached_property
    def responses(self) -> dict[Path, list[Path]]:
        """The files of each measured room, by its `responses`."""
        rooms = [*self.settings.rooms, *self.settings.multi_condition.rooms]
        return {room.responses: response_files(room.responses) for room in rooms if room.responses}

    @cached_property
    def recorded(self) -> dict[tuple[str, str], list[Utterance]]:
        sets = self.settings.recorded.items()
        return {
            (name, split): read_datadir(getattr(one, split), True, self.allow_pipes)
            for name, one in sets
            for split in HELD_OUT
        }

    @cached_property
    def conditions(self) -> dict[Condition, str]:
        """Each with its kind, as results.json names it."""
        settings = self.settings
        found = [
            (CLEAN, "clean"),
            *((Condition(noise, snr), "noise") for noise in self.test_noises for snr in settings.snrs),
            *((Condition(name), "recorded") for name in settings.recorded),
            *((Condition(room.name), "room") for room in settings.rooms),
        ]
        names = Counter(one.name.lower() for one, _ in found)
        refuse([f"two conditions would both be called {name}" for name, count in names.items() if count > 1])
        return dict(found)

    @cached_property
    def featured(self) -> Condition:
        """Where EDL's progress and the errors are shown: the first noise, at the SNR nearest to FEATURED_SNR."""
        noisy = [one for one in self.conditions if one != CLEAN] or [CLEAN]
        return min(noisy, key=lambda one: (one.noise != noisy[0].noise, abs((one.snr or 0) - FEATURED_SNR)))

    @property
    def denoiser_file(self) -> Path | None:
        function = UserFunction.named(self.settings.denoise)
        return function.path if function else None

    @cached_property
    def data_files(self) -> list[PathLike]:
        """What stage 0 reads."""
        settings, words = self.settings, self.settings.synthetic.words
        files = [*(self.corpus.files if self.corpus else []), *filter(None, self.noises.values())]
        files += chain(*self.responses.values())
        for (name, split), utterances in self.recorded.items():
            files += input_files(getattr(settings.recorded[name], split), utterances)
        return [*files, words] if isinstance(words, Path) and not self.corpus else files

    @property
    def files(self) -> list[PathLike]:
        return [*self.data_files, *filter(None, [self.denoiser_file])]

    def state(self) -> dict[str, object]:
        """All that stage 0 depends on. The commands of a wav.scp are run, as only their output shows a change."""
        settings = self.settings
        utterances = chain(self.corpus.utterances if self.corpus else [], *self.recorded.values())
        commands = {one.source: one for one in utterances if one.piped}
        corpus = (settings.corpus, settings.pattern) if self.corpus else (settings.synthetic, self.words)
        return {
            "the corpus": corpus,
            "the input files": [(str(path), digest(path)) for path in self.data_files],
            "the piped audio": [_output_digest(one) for one in commands.values()],
            "the conditions": (
                self.conditions,
                self.noises,
                settings.channel,
                settings.rooms,
                settings.adapt_noise,
                settings.multi_condition,
            ),
            "the seed": settings.all_seeds,
            "the folder's place": self.folder,
        }


def _output_digest(utterance: Utterance) -> str:
    with blame(f"utterance {utterance.id}: {utterance.source}"), utterance.open() as file:
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
