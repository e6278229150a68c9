"""Copies of utterances as they would be heard in a room, through a microphone and in noise."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from edlasr.audio.reading import wav_bytes
from edlasr.audio.samples import Sound, resample
from edlasr.corpus.corruption_options import HALVES, SceneOptions
from edlasr.corpus.noise import TALKERS, add_noise, generate, halves, read_noise, seeded, through_channel
from edlasr.corpus.rooms import (
    TAIL_SECONDS,
    divide_responses,
    generate_response,
    read_response,
    response_files,
    reverberate,
)
from edlasr.corpus.utterance import MAX_CLIP_SECONDS, Utterance
from edlasr.files import write_bytes
from edlasr.workers import Workers, batched

CHUNK_SIZE = 300
GENERATED_RESPONSES = 8  # for each room: half to adapt or train on, and half to test on
BABBLE_TAKES = 20 * TALKERS

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Scene:
    """Speech passes through one of the `responses`, if there are any, then the `channel`, and then meets the `noise`.

    The `seed`, the `name` and an utterance's id decide its response and its excerpt of the noise. So an utterance
    meets the same excerpt at every SNR.
    """

    name: str
    seed: int
    channel: bool
    noise: Sound | None
    snr: float | None
    responses: Sequence[Sound]


def load_scenes(
    options: Sequence[SceneOptions], half: str | None, channel: bool, talkers: Sequence[Utterance], seed: int
) -> list[Scene]:
    """With a `half`, only that part of each noise and of each room's responses is used. Babble is made of `talkers`."""

    @cache
    def noise_of(source: str | Path) -> Sound:
        if isinstance(source, Path):
            sound = read_noise(source)
        else:
            talk = talkers[:: len(talkers) // BABBLE_TAKES + 1] if source == "babble" else []
            sound = generate(source, seed, [one.read() for one in talk])
        return sound if half is None else (halves(sound, sound[1])[HALVES.index(half)], sound[1])

    def responses_of(scene: SceneOptions) -> Sequence[Sound]:
        if scene.room is None:
            return ()
        if isinstance(scene.room, Path):
            responses = list(map(read_response, response_files(scene.room)))
        else:
            rng = seeded(seed, "room", scene.label)
            responses = [generate_response(scene.room, scene.drr or 0, rng) for _ in range(GENERATED_RESPONSES)]
        if half == "second" and len(responses) == 1:
            log.warning("%s: has one response, so both halves share it, which flatters adaptation.", scene.room)
        return responses if half is None else divide_responses(responses)[HALVES.index(half)]

    return [
        Scene(one.label, seed, channel, noise_of(one.noise) if one.noise else None, one.snr, responses_of(one))
        for one in options
    ]


def prefixed_copies(utterances: Sequence[Utterance], copies: int, seed: int) -> list[Utterance]:
    """The copies, in a random order. Each has a prefix on its id and its speaker, as in Kaldi."""
    order = seeded(seed, "multi-condition").permutation(len(utterances))
    return [
        replace(one, id=f"multi{copy}-{one.id}", speaker=f"multi{copy}-{one.speaker or one.id}")
        for one in (utterances[index] for index in order)
        for copy in range(1, copies + 1)
    ]


def corrupt(
    utterances: Sequence[Utterance], scenes: Sequence[Scene], home: Path, staging: Path, workers: Workers
) -> list[Utterance]:
    """The utterances take the scenes in turns. Their audio is written to `staging`, and named as lying in `home`."""
    numbered = list(enumerate(utterances))
    tasks: list[Callable[[], list[Utterance]]] = [
        partial(_corrupt, scene, chunk, home, staging)
        for turn, scene in enumerate(scenes)
        for chunk in batched(numbered[turn :: len(scenes)], CHUNK_SIZE)
    ]
    return [one for chunk in workers.run(tasks, "mixing") for one in chunk]


def _corrupt(scene: Scene, numbered: Sequence[tuple[int, Utterance]], home: Path, staging: Path) -> list[Utterance]:
    noise_at_rate = {}
    written = []
    for number, utterance in numbered:
        speech, rate = utterance.read()
        if scene.responses:
            place = seeded(scene.seed, "response", scene.name, utterance.id).integers(len(scene.responses))
            tail = min(TAIL_SECONDS, MAX_CLIP_SECONDS - len(speech) / rate)
            speech = reverberate(speech, rate, scene.responses[int(place)], tail)
        if scene.channel:
            speech = through_channel(speech, rate)
        if scene.noise is not None and scene.snr is not None:
            if rate not in noise_at_rate:
                noise_at_rate[rate] = resample(*scene.noise, rate)
            speech = add_noise(
                speech, rate, noise_at_rate[rate], scene.snr, seeded(scene.seed, scene.name, utterance.id)
            )
        name = Path("wav", f"{number:06d}.wav")
        write_bytes(staging / name, wav_bytes(speech, rate))
        written.append(Utterance(utterance.id, str(home / name), utterance.words, utterance.speaker))
    return written
