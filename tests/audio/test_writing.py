"""What is written has the length, the timing and the channels of its source, over a grid of formats."""

import io
import itertools

import av
import numpy as np
import pytest
import soundfile
from scipy.signal import correlate

from edlasr.audio.reading import open_audio, read_blocks
from edlasr.audio.samples import resample
from edlasr.audio.writing import WriteError, write_like

RATES = [8000, 11025, 16000, 22050, 32000, 37800, 44100, 48000, 96000]
EXACT = [".wav", ".flac", ".wv", ".mka", ".ogg", ".mp3", ".m4a", ".mp4", ".mov", ".3gp"]
OPUS = [".opus", ".webm"]
# Samples of delay, and the most that may follow the end, in the formats that have no field for them.
LIMITS = {".aac": (1024, 1023), ".wma": (0, 2047)}


@pytest.fixture
def speech(sentence, rng):
    """Makes (samples, channels) of a length that fits no frame, with other speech in each channel."""

    def make(rate, channels, seconds=0.5):
        length = round(8000 * seconds * rng.uniform(1, 1.3))
        clips = [np.roll(sentence, -1000 - 1500 * channel)[:length] for channel in range(channels)]
        return resample(np.stack(clips, axis=1) / np.abs(sentence).max() / 2, 8000, rate)

    return make


def copy(source, target):
    with open_audio(source) as reader:
        write_like(reader, source, read_blocks(reader), target)


def read(path):
    if path.suffix == ".ogg":  # FFmpeg does not trim the end of a Vorbis file that has a single page
        return soundfile.read(path, dtype="float32", always_2d=True)
    with open_audio(path) as reader:
        return np.concatenate(list(reader.blocks())), reader.rate


def assert_in_time(source, target, opus=False):
    (samples, own_rate), (result, rate) = read(source), read(target)
    samples = resample(samples, own_rate, rate)
    delay, padding = LIMITS.get(target.suffix, (0, 0))
    slack = rate // 4000 if opus else int(rate != own_rate)  # Opus's filters shift the phase a little
    case = f"{samples.shape} at {own_rate} Hz"
    assert result.shape[1] == samples.shape[1], case
    assert -slack <= len(result) - delay - len(samples) <= padding + slack, case
    bass = {3} if samples.shape[1] >= 6 else set()  # lossy formats keep nothing else of that channel
    for channel in set(range(samples.shape[1])) - bass:
        lag = correlate(result[:, channel], samples[:, channel]).argmax() - len(samples) + 1
        assert abs(lag - delay) <= slack, case


@pytest.mark.parametrize("suffix", [*EXACT, *OPUS, *LIMITS])
def test_every_rate_and_channel_count(suffix, speech, tmp_path):
    many = [] if suffix in (".mp3", ".wma") else [(16000, channels) for channels in range(3, 9)]
    for rate, channels in [*itertools.product(RATES, [1, 2]), *many]:
        soundfile.write(tmp_path / "in.wav", speech(rate, channels), rate)
        copy(tmp_path / "in.wav", tmp_path / f"out{suffix}")
        assert_in_time(tmp_path / "in.wav", tmp_path / f"out{suffix}", suffix in OPUS)


@pytest.mark.parametrize(
    ("container", "codec", "suffixes", "rates", "kilobits"),
    [
        ("mp3", "libmp3lame", [".mp3"], [44100, 48000], [64, 128, 192, 320]),
        ("mp3", "libmp3lame", [".mp3", ".mp4", ".mka"], [8000, 16000, 24000], [16, 64]),
        ("ipod", "aac", [".m4a", ".aac"], [8000, 44100], [32, 256]),
        ("ogg", "libopus", [".opus", ".webm", ".mp4"], [48000], [24, 256]),
        ("asf", "wmav2", [".wma"], [8000, 44100], [24, 192]),
    ],
)
def test_every_bit_rate(container, codec, suffixes, rates, kilobits, speech, rng, tmp_path):
    for rate, channels, size in itertools.product(rates, [1, 2], kilobits):
        samples = speech(rate, channels, 1.4)  # LAME holds back up to 51 frames
        samples += rng.standard_normal(samples.shape, np.float32) / 300
        file = io.BytesIO()
        with av.open(file, "w", container) as output:
            options = {"abr": "1"} if codec == "libmp3lame" else {}
            track = output.add_stream(codec, rate, options, layout=f"{channels}c", bit_rate=1000 * size)
            frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", f"{channels}c")
            frame.sample_rate, frame.pts = rate, 0
            output.mux(track.encode(frame) + track.encode(None))
        (tmp_path / "in").write_bytes(file.getvalue())
        for suffix in suffixes:
            copy(tmp_path / "in", tmp_path / f"out{suffix}")
            assert_in_time(tmp_path / "in", tmp_path / f"out{suffix}", codec == "libopus")


@pytest.mark.parametrize(("suffix", "channels"), [(".mp3", 3), (".wma", 6), (".flac", 9), (".opus", 9)])
def test_too_many_channels_are_refused(suffix, channels, speech, tmp_path):
    soundfile.write(tmp_path / "in.wav", speech(8000, channels), 8000)
    with pytest.raises(WriteError, match=f"out{suffix}: .* channels, not {channels}"):
        copy(tmp_path / "in.wav", tmp_path / f"out{suffix}")
    assert [path.name for path in tmp_path.iterdir()] == ["in.wav"]
