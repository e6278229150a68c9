"""One recorded word, and how to get its samples."""

from dataclasses import dataclass
from functools import lru_cache

import soundfile

from edlasr.arrays import Array
from edlasr.corpus.audio import Sound, open_audio, read_frames, require_rate, to_mono
from edlasr.errors import UserError, blame

SHORTEST_CLIP_SECONDS = 0.1
LONGEST_CLIP_SECONDS = 60
OVERSHOOT_SECONDS = 0.5  # how far a segment may end past its recording, as in Kaldi's extract-segments


@dataclass(frozen=True)
class Segment:
    start: float
    end: float | None = None
    channel: int | None = None


@dataclass(frozen=True)
class Utterance:
    """`source` is a path, or a shell command if `piped`. `word` is a Kaldi token."""

    id: str
    source: str
    word: str | None = None
    speaker: str | None = None
    segment: Segment | None = None
    piped: bool = False

    def read(self) -> Sound:
        with blame(f"utterance {self.id}"):
            content = _output_of(self.source) if self.piped else None
            with open_audio(self.source, content) as sound, blame(self.source):
                return _long_enough(self._samples(sound), sound.samplerate)

    def _samples(self, sound: soundfile.SoundFile) -> Array:
        frames = sound.frames if self.segment is None else self._seek(sound, self.segment)
        if frames > LONGEST_CLIP_SECONDS * sound.samplerate:
            raise UserError(
                f"{frames / sound.samplerate:.0f} s long, and a clip of one word may last "
                f"{LONGEST_CLIP_SECONDS} s; cut it with a `segments` file, or use `edlasr recognize`"
            )
        samples = read_frames(sound, frames)
        if self.segment is None or self.segment.channel is None:
            return to_mono(samples)
        return samples.reshape(len(samples), -1)[:, self.segment.channel]

    def _seek(self, sound: soundfile.SoundFile, segment: Segment) -> int:
        """Move to the start of the segment, and return its length in frames."""
        seconds = sound.frames / sound.samplerate
        end = seconds if segment.end is None else segment.end
        if segment.start >= seconds or end > seconds + OVERSHOOT_SECONDS:
            raise UserError(f"lasts {seconds:.2f} s, but the segment is {segment.start:g} to {end:g} s")
        if (segment.channel or 0) >= sound.channels:
            raise UserError(f"there is no channel {segment.channel} (the first is 0)")
        first = sound.seek(round(segment.start * sound.samplerate))
        return round(min(end, seconds) * sound.samplerate) - first


@dataclass(frozen=True, eq=False)
class Waveform:
    """An utterance whose samples are in memory."""

    id: str
    sound: Sound
    word: str | None = None
    speaker: str | None = None

    def read(self) -> Sound:
        if len(self.sound[0]) > LONGEST_CLIP_SECONDS * self.sound[1]:
            raise UserError(f"{self.id}: a clip of one word may last {LONGEST_CLIP_SECONDS} s; use `recognize`")
        with blame(self.id):
            return _long_enough(*self.sound)


def _long_enough(samples: Array, rate: int) -> Sound:
    if len(samples) < SHORTEST_CLIP_SECONDS * rate:
        raise UserError(f"too short: {len(samples) / rate:.3f} s, and a word needs {SHORTEST_CLIP_SECONDS} s")
    return samples, require_rate(rate)


@lru_cache(maxsize=2)  # consecutive segments mostly share a recording
def _output_of(command: str) -> bytes:
    import subprocess

    done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().splitlines()[-1:]
        raise UserError(": ".join([f"`{command}` failed with status {done.returncode}", *said]))
    return done.stdout
