"""setup.json: what an experiment was, in words, for a reader who has only its report."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.utterance import all_words
from edlasr.evaluation.tables import counted, listed
from edlasr.experiment.conditions import GENERATED_RESPONSES
from edlasr.experiment.config import as_yaml
from edlasr.experiment.inputs import Inputs
from edlasr.experiment.plan import Room, Settings
from edlasr.experiment.systems import DENOISED, SYSTEMS

SPLIT_NAMES = {"train": "training", "dev": "adaptation (dev)", "test": "test"}


def describe(inputs: Inputs, command: str) -> dict[str, Any]:
    settings, places = inputs.settings, {system.name: place for place, system in enumerate(SYSTEMS)}
    systems = {
        system.name: {
            "summary": system.summary + (_denoiser(settings) if system.model == DENOISED else ""),
            "model": system.model,
            "environment": system.environment,
            "style": places[role],
        }
        for role, system in settings.chosen_by_role.items()
    }
    return {
        "version": version("edlasr"),
        "command": command,
        "facts": dict(_facts(inputs)),
        "systems": systems,
        "featured": [inputs.featured.noise, inputs.featured.snr],
        "config": as_yaml(settings),
    }


def _denoiser(settings: Settings) -> str:
    apart = ", which the stored model does not hold: it suits denoised audio only" if settings.denoised_audio else ""
    return f" The denoiser is {settings.denoise}{apart}."


def _facts(inputs: Inputs) -> Iterator[tuple[str, str]]:
    settings, seeds = inputs.settings, inputs.settings.all_seeds
    yield from _corpus(inputs)
    yield "Training", _training(inputs) + _augmentation(settings)
    if inputs.test_noises and settings.snrs:
        yield "Noise", _noise(inputs)
    if settings.channel:
        yield "Channel", "Speech that is put in noise or in a room also passes a small microphone, 250 to 3500 Hz."
    for name, one in settings.recorded.items():
        yield f"Recorded: {name}", f"Noisy as it was recorded. Adaptation uses {one.dev}, and the test is {one.test}."
    for room in settings.rooms:
        yield f"Room: {room.name}", _room(inputs, room)
    if any(system.environment == "learnt" for system in settings.chosen):
        yield "EDL", _edl(settings)
    if len(seeds) == 1:
        yield "Seed", str(seeds[0])
    else:
        drawn = "the noise excerpts, the training, and any split, voices or rooms that the recipe draws itself"
        yield "Seeds", f"{listed(map(str, seeds))}. Each is a whole run: it decides {drawn}."


def _corpus(inputs: Inputs) -> Iterator[tuple[str, str]]:
    first, synthetic = inputs.runs[0], inputs.settings.synthetic
    splits = {split: read_datadir(first.layout.data(split), True) for split in SPLIT_NAMES}
    voices = f"Synthetic speech from eSpeak NG, in {synthetic.voices} voices (language {synthetic.language})"
    source = f"Recordings from {inputs.settings.corpus}" if inputs.corpus else voices
    form = "one word" if all(len(one.words or ()) == 1 for one in splits["train"]) else "a string of words"
    yield "Corpus", f"{source}. It has {len(set(all_words(splits['train'])))} words, and each utterance is {form}."

    speakers = {split: {one.speaker for one in own} for split, own in splits.items()}
    known = not inputs.corpus or all(one.speaker for one in inputs.corpus.utterances)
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
    whose = f" (seed {first.settings.seed})" if len(inputs.runs) > 1 else ""
    yield "Split", f"{sizes.capitalize()}{whose}. {overlap}"


def _training(inputs: Inputs) -> str:
    multi = inputs.settings.multi_condition
    if not multi.is_used:
        return "On the training set as it is: the recipe adds none of its noises or rooms to it."
    noises = [f"{listed(multi.noises)} noise at {_decibels(multi.snrs)}"] if multi.noises else []
    places = "; ".join([*noises, *(f"the room {room.name}" for room in multi.rooms)])
    copies = f"{multi.copies} {'copy' if multi.copies == 1 else 'copies'} of each utterance"
    return f"Multi-condition: {copies}{', beside the original' if multi.clean else ''}, shared among {places}."


def _augmentation(settings: Settings) -> str:
    varied = [
        system.name
        for system in settings.chosen
        if (training := settings.training(system.model)).augment and training.preset != "paper" and training.epochs != 0
    ]
    return f" The model of {listed(varied)} is also trained on random variations of it." if varied else ""


def _decibels(snrs: list[float]) -> str:
    return f"{listed(f'{snr:g}' for snr in snrs)} dB"


def _noise(inputs: Inputs) -> str:
    folder = inputs.settings.noise_dir
    others = [
        f"{inputs.adaptation_noise(noise)} in place of {noise}"
        for noise in inputs.test_noises
        if inputs.adaptation_noise(noise) != noise
    ]
    return (
        f"{listed(inputs.test_noises)} ({f'recordings in {folder}' if folder else 'generated'}), at a signal-to-noise "
        f"ratio (SNR) of {_decibels(inputs.settings.snrs)} against active speech; lower is noisier. "
        "The test has the second half of each noise to itself."
        + (f" The adaptation set has {listed(others)}." if others else "")
    )


def _room(inputs: Inputs, room: Room) -> str:
    if room.responses:
        count, origin = len(inputs.responses[room.responses]), f"From {room.responses}"
    else:
        count = GENERATED_RESPONSES
        origin = (
            f"Generated, with a reverberation time (T60) of {room.t60:g} s "
            f"and a direct-to-reverberant ratio of {room.drr or 0:g} dB"
        )
    shared = "Adaptation and test share its one impulse response, which flatters adaptation."
    apart = f"Adaptation and test take different ones of its {count} impulse responses."
    text = f"{origin}. {shared if count == 1 else apart}"
    if (noise := inputs.noise_in(room)) is None:
        return f"{text} No noise is added."
    other = inputs.adaptation_noise(noise)
    return f"{text} It has {noise} noise at {room.snr:g} dB{f' ({other} for adaptation)' if other != noise else ''}."


def _edl(settings: Settings) -> str:
    edl = settings.adapt
    check = (
        "Cross-validation by speaker within the adaptation set decides how much of the result is used."
        if edl.check
        else "The check is off, so the result is always used."
    )
    return (
        f"{counted(edl.iterations, 'iteration')} of MCE on at most {edl.words} confusable words, with slope "
        f"{edl.slope:g}, offset {edl.offset:g} and step {edl.step:g}, moving "
        f"{listed(edl.parameters) if edl.parameters else 'all parameters'}. {check}"
    )
