"""Joined files, gaps in timestamps, damage and the choice of track."""

import io
import struct
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile
from av.stream import Disposition

from edlasr import UserError
from edlasr.audio.live import open_live
from edlasr.audio.reading import read_audio


def tone(hertz, seconds, rate):
    return np.float32(0.4 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate))


def pitch(samples, rate, start, end):
    """The frequency between two times, or 0 for silence."""
    part = samples[round(start * rate) : round(end * rate)]
    return round(np.abs(np.fft.rfft(part)).argmax() / (end - start), -2) if part.std() > 0.01 else 0


def packets(track, samples):
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate, frame.pts = track.codec_context.sample_rate, 0
    return track.encode(frame) + track.encode(None)


def encode(samples, rate, container, codec, layout="mono", gaps=()):
    """`gaps` are (time, seconds): the timestamps from that time on are so much later."""
    file = io.BytesIO()
    if codec == "vorbis":
        soundfile.write(file, np.c_[samples, samples] if layout == "stereo" else samples, rate, format="OGG")
        return file.getvalue()
    options = {"page_duration": "20000"} if container == "ogg" else {}
    with av.open(file, "w", container, container_options=options) as output:
        track = output.add_stream(codec, rate, layout=layout, bit_rate=32000)
        for packet in packets(track, samples):
            later = sum(seconds for time, seconds in gaps if packet.pts * packet.time_base >= time)
            packet.pts = packet.dts = packet.pts + round(later / packet.time_base)
            output.mux(packet)
    return file.getvalue()


@pytest.fixture(params=["file", "pipe"])
def read(request, tmp_path):
    """Reads content as a file, or from a pipe that gives a few bytes at a time."""

    def from_file(content):
        (tmp_path / "a").write_bytes(content)
        return read_audio(tmp_path / "a")

    def from_pipe(content):
        file = io.BytesIO(content)
        with open_live(SimpleNamespace(read=file.read, read1=lambda _: file.read(5)), None) as reader:
            return np.concatenate(list(reader.blocks())).mean(axis=1), reader.rate

    return from_file if request.param == "file" else from_pipe


@pytest.mark.parametrize(("codec", "rate"), [("g722", 16000), ("g726", 8000), ("adpcm_yamaha", 16000)])
def test_wav_encodings_that_libsndfile_lacks(codec, rate, tmp_path):
    content = encode(tone(500, 2.048, rate), rate, "wav", codec)
    (tmp_path / "a").write_bytes(content + b"LIST" + struct.pack("<I", 2000) + bytes(2000))
    samples, own_rate = read_audio(tmp_path / "a")
    assert (own_rate, len(samples), pitch(samples, rate, 0, 2)) == (rate, 2.048 * rate, 500)


@pytest.mark.parametrize(
    "parts",
    [
        [(16000, "flac", "flac"), (44100, "flac", "flac"), (8000, "flac", "flac", "stereo")],
        [(16000, "ogg", "vorbis"), (44100, "ogg", "vorbis"), (44100, "ogg", "vorbis", "stereo")],
        [(44100, "ogg", "flac"), (48000, "ogg", "libopus", "stereo"), (8000, "ogg", "vorbis")],
    ],
)
def test_joined_files_may_differ_in_rate_channels_and_codec(parts, read):
    contents = [encode(tone(500 + 200 * index, 3, part[0]), *part) for index, part in enumerate(parts)]
    samples, rate = read(b"".join(contents))
    assert rate == parts[0][0]
    assert len(samples) / rate == pytest.approx(9, abs=0.05)
    assert [pitch(samples, rate, start, start + 2.8) for start in (0.1, 3.1, 6.1)] == [500, 700, 900]


def test_joined_flac_files_with_tags_around_them(read):
    before, after = b"ID3\3\0\0\0\0\1\0" + bytes(128), b"TAG" + bytes(125)
    parts = [before + encode(tone(500, 1, rate), rate, "flac", "flac") + after for rate in (16000, 44100)]
    assert len(read(b"".join(parts))[0]) == 32000


@pytest.mark.parametrize(
    ("container", "codec"), [("webm", "libopus"), ("ogg", "libopus"), ("matroska", "aac"), ("mpegts", "mp2")]
)
def test_a_gap_in_the_timestamps_is_silence(container, codec, read):
    sound = np.r_[tone(500, 2, 48000), tone(900, 2, 48000)]
    samples, rate = read(encode(sound, 48000, container, codec, gaps=[(1, 2)]))
    assert len(samples) / rate == pytest.approx(6, abs=0.03)
    spans = [(0, 0.9), (1.1, 2.9), (3.85, 3.95), (4.05, 4.15)]
    assert [pitch(samples, rate, *span) for span in spans] == [500, 0, 500, 900]


def test_small_gaps_do_not_add_up(read):
    gaps = [(time / 10, 0.04) for time in range(1, 26)]
    samples, rate = read(encode(tone(500, 3, 48000), 48000, "webm", "libopus", gaps=gaps))
    assert len(samples) / rate == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize("gaps", [[(1, 1e7)], [(0.5, 400), (1, 400)]])
def test_absurd_timestamps_are_refused(gaps, read):
    with pytest.raises(UserError, match="timestamps jump"):
        read(encode(tone(500, 2, 8000), 8000, "matroska", "aac", gaps=gaps))


def test_a_broadcast_may_reset_its_clock(read):
    samples, rate = read(encode(tone(500, 2, 48000), 48000, "mpegts", "mp2", gaps=[(1, 5000)]))
    assert len(samples) / rate == pytest.approx(2, abs=0.03)


@pytest.mark.parametrize("codec", ["libopus", "vorbis", "flac"])
def test_a_lost_ogg_page_is_damage_and_a_cut_off_end_is_not(codec, read, rng):
    content = encode(rng.standard_normal(6 * 48000, np.float32) / 10, 48000, "ogg", codec)
    page = content.index(b"OggS", len(content) // 2)
    following = content.index(b"OggS", page + 1)
    flipped = content[: page + 40] + bytes([content[page + 40] ^ 1]) + content[page + 41 :]
    for damaged in flipped, content[:page] + content[following:], content[: page + 40] + content:
        with pytest.raises(UserError, match=r"damaged at [23]\.\d\d s"):
            read(damaged)
    assert 2 * 48000 < len(read(content[: page + 40])[0]) < 4 * 48000


def test_damage_in_any_of_joined_flac_files(read, rng):
    content = encode(rng.standard_normal(48000, np.float32) / 10, 16000, "flac", "flac")
    middle = len(content) // 2
    for damaged in content + content[:middle] + bytes(20) + content[middle + 20 :], content[:middle] + content:
        with pytest.raises(UserError, match="damaged at"):
            read(damaged)


@pytest.mark.parametrize("container", ["matroska", "mp4"])
@pytest.mark.parametrize("delay", [0, 1])
def test_a_video_gives_its_default_track_in_time_with_its_picture(container, delay, tmp_path):
    with av.open(str(tmp_path / "a"), "w", container) as output:
        video = output.add_stream("mpeg4", 5, width=16, height=16)
        tracks = {hertz: output.add_stream("aac", 16000, layout="mono") for hertz in (500, 700, 900)}
        tracks[700].disposition = Disposition.default.value
        for _ in range(10):
            output.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
        output.mux(video.encode(None))
        for hertz, track in tracks.items():
            for packet in packets(track, tone(hertz, 1, 16000)):
                packet.pts = packet.dts = packet.pts + 16000 * delay
                output.mux(packet)
    samples, rate = read_audio(tmp_path / "a")
    assert np.argmax(samples > 0.2) / rate == pytest.approx(delay, abs=0.01)
    assert pitch(samples, rate, delay, delay + 1) == 700
