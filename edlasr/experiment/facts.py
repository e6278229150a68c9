"""What the settings of a recognition experiment amount to, in words, for a reader who has only its report."""

from collections.abc import Iterator

from edlasr.corpus.corruption import GENERATED_RESPONSES
from edlasr.corpus.rooms import response_files
from edlasr.edl.settings import ADDITIONS
from edlasr.evaluation.tables import counted, listed
from edlasr.experiment.recognition import Recognition
from edlasr.experiment.settings import Room, Settings


def corpus_of(settings: Settings) -> str:
    synthetic = settings.synthetic
    if settings.corpus:
        source = f"Recordings from {settings.corpus}."
    else:
        source = f"Synthetic speech from eSpeak NG, in {synthetic.voices} voices (language {synthetic.language})."
    given = (f"{text.rstrip('.')}." for text in (settings.corpus_name, settings.corpus_credit) if text)
    return " ".join([*given, source])


def facts_of(design: Recognition) -> Iterator[tuple[str, str]]:
    settings = design.settings
    seeds = design.settings.all_seeds
    yield "Training", _training(design) + _augmentation(settings)
    if design.test_noises and settings.snrs:
        yield "Noise", _noise(design)
    if settings.channel:
        yield "Channel", "Speech that is put in noise or in a room also passes a small microphone, 250 to 3500 Hz."
    for name, one in settings.recorded.items():
        yield f"Recorded: {name}", f"Noisy as it was recorded. Adaptation uses {one.dev}, and the test is {one.test}."
    for room in settings.rooms:
        yield f"Room: {room.name}", _room(design, room)
    if any(system.environment == "learnt" for system in settings.chosen):
        yield "EDL", _edl(settings)
    if len(seeds) == 1:
        yield "Seed", str(seeds[0])
    else:
        drawn = "the noise excerpts, the training, and any split, voices or rooms that the recipe draws itself"
        yield "Seeds", f"{listed(map(str, seeds))}. Each is a whole run: it decides {drawn}."


def _training(design: Recognition) -> str:
    multi = design.settings.multi_condition
    if not multi.is_used:
        return "On the training set as it is: the recipe adds none of its noises or rooms to it."
    noises = [f"{listed(multi.noises)} noise at {_decibels(multi.snrs)}"] if multi.noises else []
    places = "; ".join([*noises, *(f"the room {room.name}" for room in multi.rooms)])
    copies = f"{multi.copies} {'copy' if multi.copies == 1 else 'copies'} of each utterance"
    return f"Multi-condition: {copies}{', beside the original' if multi.clean else ''}, shared among {places}."


def _augmentation(settings: Settings) -> str:
    trained = {"best": settings.best, "hybrid": settings.hybrid, "pretrained": settings.pretrained}
    varied = [
        one.name for one in settings.chosen if (own := trained.get(one.model)) and own.augment and own.epochs != 0
    ]
    return f" The model of {listed(varied)} is also trained on random variations of it." if varied else ""


def _decibels(snrs: list[float]) -> str:
    return f"{listed(f'{snr:g}' for snr in snrs)} dB"


def _noise(design: Recognition) -> str:
    folder = design.settings.noise_dir
    others = [
        f"{design.adaptation_noise(noise)} in place of {noise}"
        for noise in design.test_noises
        if design.adaptation_noise(noise) != noise
    ]
    return (
        f"{listed(design.test_noises)} ({f'recordings in {folder}' if folder else 'generated'}), at a signal-to-noise "
        f"ratio (SNR) of {_decibels(design.settings.snrs)} against active speech; lower is noisier. "
        "The test has the second half of each noise to itself."
        + (f" The adaptation set has {listed(others)}." if others else "")
    )


def _room(design: Recognition, room: Room) -> str:
    if room.responses:
        count = len(response_files(room.responses))
        origin = f"From {room.responses}"
    else:
        count = GENERATED_RESPONSES
        origin = (
            f"Generated, with a reverberation time (T60) of {room.t60:g} s "
            f"and a direct-to-reverberant ratio of {room.drr or 0:g} dB"
        )
    shared = "Adaptation and test share its one impulse response, which flatters adaptation."
    apart = f"Adaptation and test take different ones of its {count} impulse responses."
    text = f"{origin}. {shared if count == 1 else apart}"
    if (noise := design.noise_in(room)) is None:
        return f"{text} No noise is added."
    other = design.adaptation_noise(noise)
    return f"{text} It has {noise} noise at {room.snr:g} dB{f' ({other} for adaptation)' if other != noise else ''}."


def _edl(settings: Settings) -> str:
    edl = settings.adapt
    check = (
        "Cross-validation by speaker within the adaptation set decides how much of the result is used."
        if "check" in edl.additions
        else "The check is off, so the result is always used."
    )
    additions = [name for name in ADDITIONS if name in edl.additions]
    method = f"The paper's method, with the additions {listed(additions)}." if additions else "As published."
    return (
        f"{method} {counted(edl.iterations, 'iteration')} of MCE on at most {edl.word_count} confusable words, "
        f"with slope {edl.slope:g}, offset {edl.offset:g} and step {edl.step:g}, moving "
        f"{listed(edl.parameters) if edl.parameters else 'all parameters'}. {check}"
    )
