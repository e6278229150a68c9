"""Rooms: generating impulse responses, reading measured ones, and passing speech through them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.signal import fftconvolve

from edlasr.arrays import Array
from edlasr.audio.reading import open_audio, read_blocks
from edlasr.audio.samples import Sound, require_rate, resample
from edlasr.corpus.finding import named_recordings
from edlasr.errors import UserError, require_number

GENERATED_RATE = 16000
T60_LIMITS, DRR_LIMITS = (0.05, 5), (-30, 30)
# Walls and air absorb high frequencies sooner. T60 is quoted for the octaves at 500 and 1000 Hz (ISO 3382).
T60_SHARE_BY_OCTAVE = {125: 1.2, 250: 1.1, 500: 1.03, 1000: 0.97, 2000: 0.85, 4000: 0.7, 8000: 0.5}
LEAD_SECONDS = 0.004  # kept before the direct sound, which band limiting spreads in time
FIRST_REFLECTION_SECONDS = 0.004  # after the direct sound
ONSET_DB = -20  # the direct sound is the first to come this near to the peak (ISO 3382)
TAIL_SECONDS = 0.25
LONGEST_RESPONSE_SECONDS = 30
MIN_CREST_FACTOR = 10  # peak over RMS; steady noise has about 4, and a sweep less


def require_room(t60: float, drr: float) -> None:
    require_number("t60", t60, *T60_LIMITS)
    require_number("drr", drr, *DRR_LIMITS)


def generate_response(t60: float, drr: float, rng: np.random.Generator) -> Sound:
    """A direct impulse, and then Gaussian noise that decays exponentially in each octave (Polack's model).

    `t60` is the reverberation time in seconds, and `drr` the direct-to-reverberant energy ratio in dB. Every octave
    has that ratio, so it holds at any sample rate. Each draw from `rng` is like another place in the same room.
    """
    require_room(t60, drr)
    seconds = np.arange(round(t60 * max(T60_SHARE_BY_OCTAVE.values()) * GENERATED_RATE)) / GENERATED_RATE
    white = np.fft.rfft(rng.standard_normal(len(seconds)))
    centres = np.array(list(T60_SHARE_BY_OCTAVE))
    octaves = np.searchsorted(np.sqrt(centres[:-1] * centres[1:]), np.fft.rfftfreq(len(seconds), 1 / GENERATED_RATE))
    tail = np.zeros(len(seconds))
    for octave, share in enumerate(T60_SHARE_BY_OCTAVE.values()):
        envelope = 10 ** (-3 * seconds / (t60 * share))
        tail += np.fft.irfft(white * (octaves == octave), len(seconds)) * envelope / np.linalg.norm(envelope)
    lead, gap = (np.zeros(round(span * GENERATED_RATE)) for span in (LEAD_SECONDS, FIRST_REFLECTION_SECONDS))
    response = np.concatenate([lead, [1], gap, tail / np.linalg.norm(tail) * 10 ** (-drr / 20)])
    return response.astype(np.float32), GENERATED_RATE


def response_files(path: Path) -> list[Path]:
    """The impulse responses of one room: a folder of them, or a single file."""
    if not path.exists():
        raise UserError(f"{path}: no such file or folder of impulse responses")
    return named_recordings([path])


def read_response(path: Path) -> Sound:
    """The first channel, since a mean of several microphones is the response of none.

    The delay before the direct sound is cut off, so that words keep their times.
    """
    with open_audio(path) as reader:
        rate = require_rate(reader.rate)
        blocks = []
        for block in read_blocks(reader):
            blocks.append(block[:, 0])
            if sum(map(len, blocks)) > LONGEST_RESPONSE_SECONDS * rate:
                raise UserError(f"too long for an impulse response, which may last {LONGEST_RESPONSE_SECONDS} s")
        samples = np.concatenate(blocks)
        power = np.square(samples, dtype=float)
        if not power.any():
            raise UserError("the impulse response is digital silence in its first channel")
        lasting = power[len(power) // 2 :].sum() > power.sum() / 4
        if len(power) > rate / 10 and lasting and power.max() < MIN_CREST_FACTOR**2 * power.mean():
            raise UserError("not an impulse response, as it does not die away; a recorded sweep needs deconvolving")
    onset = int(np.argmax(power >= power.max() * 10 ** (ONSET_DB / 10)))
    return np.pad(samples, (round(LEAD_SECONDS * rate), 0))[onset:], rate


def divide_responses(responses: Sequence[Sound]) -> tuple[Sequence[Sound], Sequence[Sound]]:
    """Those to adapt or train on, and those to test on, in turns. A lone response has to serve for both."""
    return responses[::2], responses[1::2] or responses


def reverberate(speech: Array, rate: int, response: Sound, tail_seconds: float = TAIL_SECONDS) -> Array:
    """The speech as heard in the room, with its energy unchanged, and longer by `tail_seconds` of the decay."""
    taps, response_rate = response
    taps = resample(np.pad(taps, (0, round(LEAD_SECONDS * response_rate))), response_rate, rate)
    start = round(LEAD_SECONDS * rate)
    heard = fftconvolve(speech, taps)[start : start + len(speech) + round(tail_seconds * rate)]
    return (heard * np.linalg.norm(speech) / max(np.linalg.norm(heard), 1e-30)).astype(np.float32)
