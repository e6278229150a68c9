"""Stage 0: the corpus, its dev and test sets in every condition, and any multi-condition training set."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from edlasr.audio.samples import Sound
from edlasr.corpus.datadir import write_datadir
from edlasr.corpus.noise import TALKERS, generate, halves, read_noise, seeded
from edlasr.corpus.prepare import as_kaldi_files, prepare
from edlasr.corpus.rooms import divide_responses, generate_response, read_response
from edlasr.corpus.splits import complete_splits
from edlasr.corpus.synth import Script, random_strings, synthesise, word_lists
from edlasr.corpus.tables import refuse
from edlasr.corpus.utterance import Utterance, all_words
from edlasr.errors import UserError, blame
from edlasr.experiment.inputs import Inputs, Run
from edlasr.experiment.layout import HELD_OUT, MULTI, Condition
from edlasr.experiment.mixing import Scene, mix
from edlasr.experiment.plan import Room
from edlasr.jobs import Workers

GENERATED_RESPONSES = 8  # for each room: half to adapt or train on, and half to test on

log = logging.getLogger(__name__)

Sets = dict[Path, list[Utterance]]  # by data directory


def make_conditions(inputs: Inputs, run: Run, workers: Workers) -> None:
    settings, data = run.settings, run.layout.root / "data"
    recordings = {name: path and read_noise(path) for name, path in inputs.noises.items()}
    responses = {folder: list(map(read_response, files)) for folder, files in inputs.responses.items()}
    for room in settings.rooms:
        if room.responses and len(responses[room.responses]) == 1:
            log.warning("%s: has one response, so dev and test share it, which flatters adaptation.", room.responses)
    corpus = inputs.corpus or synthesise(
        _script(inputs, settings.seed), settings.synthetic.language, settings.seed, data / "synthetic", workers
    )
    with blame(corpus.path):
        divided = complete_splits(corpus.splits, settings.seed)
        if not set(HELD_OUT) <= set(divided):
            raise UserError("too few recordings to set some aside: record at least 4 of each word")
    splits = prepare(replace(corpus, splits=divided), data, workers)
    log.info("  %s", ", ".join(f"{len(utterances)} {name} recordings" for name, utterances in splits.items()))

    talk = [one.read() for one in splits["train"][:: len(splits["train"]) // (20 * TALKERS) + 1]]
    noises = {name: recording or generate(name, settings.seed, talk) for name, recording in recordings.items()}
    mixer = _Mixer(inputs, run, noises, responses, workers)
    sets = _recorded(inputs, run, set(all_words(splits["train"])), workers)
    for split in HELD_OUT:
        sets |= mixer.held_out(split, splits[split])
    if settings.multi_condition.is_used:
        sets[run.layout.data("train", MULTI)] = mixer.multi_condition(splits["train"])
    for folder, utterances in sets.items():
        write_datadir(folder, utterances, corpus.spellings)


def _script(inputs: Inputs, seed: int) -> Script:
    synthetic = inputs.settings.synthetic
    if synthetic.strings is None:
        return word_lists(inputs.words, synthetic.voices)
    return random_strings(inputs.words, synthetic.voices, synthetic.strings, synthetic.max_words, seed)


def _recorded(inputs: Inputs, run: Run, trained: set[str], workers: Workers) -> Sets:
    sets = {}
    for (name, split), utterances in inputs.recorded.items():
        source, unknown = getattr(run.settings.recorded[name], split), sorted(set(all_words(utterances)) - trained)
        refuse([f"{source}: the word {word} is not in the training set, so it has no model" for word in unknown])
        sets[run.layout.data(split, Condition(name))] = as_kaldi_files(utterances, run.layout.root / "data", workers)
    return sets


@dataclass(frozen=True, eq=False)
class _Mixer:
    """The test sets alone get the second half of each noise, and of each room's responses."""

    inputs: Inputs
    run: Run
    noises: Mapping[str, Sound]
    responses: Mapping[Path, Sequence[Sound]]
    workers: Workers

    def held_out(self, split: str, utterances: Sequence[Utterance]) -> Sets:
        settings, layout, numbered = self.run.settings, self.run.layout, list(enumerate(utterances))
        sets: Sets = {}
        for noise in self.inputs.test_noises if settings.snrs else ():
            snrs = {layout.data(split, Condition(noise, snr)): snr for snr in settings.snrs}
            sets |= mix(self._scene(split, noise), snrs, numbered, self.workers)
        for room in settings.rooms:
            folder = layout.data(split, Condition(room.name))
            sets |= mix(self._room_scene(split, room), {folder: room.snr}, numbered, self.workers)
        return sets

    def multi_condition(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """The conditions share the copies evenly. A copy has a prefix on its id and its speaker, as in Kaldi."""
        multi, folder = self.run.settings.multi_condition, self.run.layout.data("train", MULTI)
        scenes: list[tuple[Scene, float | None]] = [(self._room_scene("train", room), room.snr) for room in multi.rooms]
        scenes += [(self._scene("train", noise), snr) for noise in multi.noises for snr in multi.snrs]
        order = seeded(self.run.settings.seed, "multi-condition").permutation(len(utterances))
        copies = [
            replace(one, id=f"multi{copy}-{one.id}", speaker=f"multi{copy}-{one.speaker}")
            for one in (utterances[index] for index in order)
            for copy in range(1, multi.copies + 1)
        ]
        numbered, mixed = list(enumerate(copies)), list(utterances) if multi.clean else []
        for turn, (scene, snr) in enumerate(scenes):
            mixed += mix(scene, {folder: snr}, numbered[turn :: len(scenes)], self.workers)[folder]
        return mixed

    def _scene(self, split: str, noise: str | None) -> Scene:
        scene = Scene(noise or "", self.run.settings.seed, self.run.settings.channel)
        if noise is None:
            return scene
        sound = self.noises[self.inputs.adaptation_noise(noise) if split == "dev" else noise]
        return replace(scene, noise=(halves(sound, sound[1])[split == "test"], sound[1]))

    def _room_scene(self, split: str, room: Room) -> Scene:
        if room.responses:
            responses = self.responses[room.responses]
        else:
            rng = seeded(self.run.settings.seed, "room", room.name)
            responses = [generate_response(room.t60 or 0, room.drr or 0, rng) for _ in range(GENERATED_RESPONSES)]
        own = divide_responses(responses)[split == "test"]
        return replace(self._scene(split, self.inputs.noise_in(room)), name=room.name, responses=own)
