"""Writing copies of utterances as they would be heard in a room, through a microphone and in noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from edlasr.audio.reading import wav_bytes
from edlasr.audio.samples import Sound, resample
from edlasr.corpus.noise import add_noise, seeded, through_channel
from edlasr.corpus.rooms import TAIL_SECONDS, reverberate
from edlasr.corpus.utterance import MAX_CLIP_SECONDS, Utterance
from edlasr.files import write_bytes
from edlasr.jobs import Workers, batched

CHUNK_SIZE = 300


@dataclass(frozen=True, eq=False)
class Scene:
    """Speech passes through one of the `responses`, if there are any, then the `channel`, and then meets the `noise`.

    The `seed`, the `name` and an utterance's id decide its response and its excerpt of the noise.
    """

    name: str
    seed: int
    channel: bool
    noise: Sound | None = None
    responses: Sequence[Sound] = ()


def mix(
    scene: Scene, snrs: Mapping[Path, float | None], numbered: Sequence[tuple[int, Utterance]], workers: Workers
) -> dict[Path, list[Utterance]]:
    """The utterances in each folder of `snrs`, at its SNR. Their numbers name their files.

    An utterance meets the same excerpt at every SNR, so the SNRs differ in nothing else.
    """
    pieces = list(workers.map(partial(_mix, scene, snrs), batched(numbered, CHUNK_SIZE), f"mixing {scene.name}"))
    return {folder: [one for piece in pieces for one in piece[folder]] for folder in snrs}


def _mix(
    scene: Scene, snrs: Mapping[Path, float | None], numbered: Sequence[tuple[int, Utterance]]
) -> dict[Path, list[Utterance]]:
    noise_at_rate = {}
    written: dict[Path, list[Utterance]] = {folder: [] for folder in snrs}
    for number, utterance in numbered:
        speech, rate = utterance.read()
        if scene.responses:
            place = seeded(scene.seed, "response", scene.name, utterance.id).integers(len(scene.responses))
            tail = min(TAIL_SECONDS, MAX_CLIP_SECONDS - len(speech) / rate)
            speech = reverberate(speech, rate, scene.responses[int(place)], tail)
        speech = through_channel(speech, rate) if scene.channel else speech
        if scene.noise and rate not in noise_at_rate:
            noise_at_rate[rate] = resample(*scene.noise, rate)
        for folder, snr in snrs.items():
            rng, path = seeded(scene.seed, scene.name, utterance.id), folder / "wav" / f"{number:06d}.wav"
            heard = speech if snr is None else add_noise(speech, rate, noise_at_rate[rate], snr, rng)
            write_bytes(path, wav_bytes(heard, rate))
            written[folder].append(replace(utterance, source=str(path)))
    return written
