"""Every recording is read to its true end, whatever its header says."""

import io
import struct
import subprocess
import sys
from types import SimpleNamespace

import av
import kaldiio
import numpy as np
import pytest
import soundfile
from scipy.signal import correlate

from edlasr import UserError
from edlasr.audio.live import open_live
from edlasr.audio.reading import read_audio
from edlasr.audio.samples import to_mono
from edlasr.corpus.datadir import read_datadir

RATE = 48000


def sweep(seconds, rate=RATE):
    """A rising tone: it is never the same twice, so any shift or hole shows."""
    times = np.arange(round(seconds * rate)) / rate
    return np.float32(0.4 * np.sin(2 * np.pi * (200 + 100 * times) * times))


def encode(samples, container, codec, rate=RATE, piped=False, bit_rate=None, tags=None):
    """`piped` is how a browser or a pipe writes: it cannot go back to fill in the length."""
    file = io.BytesIO()
    with av.open(SimpleNamespace(write=file.write) if piped else file, "w", container) as output:
        track = output.add_stream(codec, rate, layout="mono")
        track.codec_context.bit_rate = bit_rate or 96000
        output.metadata.update(tags or {})
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux(track.encode(frame))
        output.mux(track.encode(None))
    return file.getvalue()


def assert_holds(heard, samples):
    """All of the samples, with no hole, after whatever delay the codec adds."""
    delay = correlate(heard[:RATE], samples[: RATE // 2], "valid").argmax()
    assert len(samples) - 10 <= len(heard) - delay < len(samples) + RATE // 10
    errors = (heard[delay : delay + len(samples) - 10] - samples[:-10])[RATE // 10 : -RATE // 10]
    assert np.abs(errors).max() < 0.15


@pytest.mark.parametrize(
    ("container", "codec", "piped"),
    [
        ("mp3", "libmp3lame", False),
        ("mp3", "libmp3lame", True),
        ("flac", "flac", True),
        ("wav", "pcm_s16le", True),
        ("ogg", "flac", False),
        ("ipod", "aac", False),
        ("mov", "alac", False),
        ("3gp", "aac", False),
        ("webm", "libopus", True),
        ("matroska", "flac", False),
    ],
)
def test_what_phones_browsers_and_pipes_write(container, codec, piped, tmp_path):
    samples = sweep(7)
    (tmp_path / "a.wav").write_bytes(encode(samples, container, codec, piped=piped))  # the name must not matter
    heard, rate = read_audio(tmp_path / "a.wav")
    assert rate == RATE
    assert_holds(heard, samples)


@pytest.mark.parametrize(("container", "codec"), [("mp3", "libmp3lame"), ("ogg", "libopus")])
def test_files_joined_end_to_end(container, codec, tmp_path):
    parts = [encode(sweep(2, rate), container, codec, rate, tags={"title": "x"}) for rate in (RATE, 16000, RATE)]
    (tmp_path / "joined").write_bytes(b"".join(parts))
    heard, rate = read_audio(tmp_path / "joined")
    assert len(heard) / rate == pytest.approx(6, abs=0.25)


@pytest.mark.parametrize("stated", [0, 2000, 0x7FFFFFFF])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_U8", "FLOAT"])
def test_a_wav_header_with_the_wrong_length(stated, subtype, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", sweep(1), RATE, subtype)
    expected, content = read_audio(path)[0], bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.index(b"data") + 4, stated)
    path.write_bytes(content)
    np.testing.assert_array_equal(read_audio(path)[0], expected)


@pytest.mark.parametrize("trailer", [b"LIST" + struct.pack("<I", 900) + bytes(900), b"ID3\3" + b"x" * 900, b"x" * 9])
def test_tags_after_a_wav_file_are_not_samples(trailer, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", sweep(1), RATE)
    path.write_bytes(path.read_bytes() + trailer)
    assert len(read_audio(path)[0]) == RATE


def test_what_cannot_be_read_whole_is_refused(tmp_path):
    flac, wav = bytearray(encode(sweep(3), "flac", "flac")), encode(sweep(1), "wav", "pcm_s16le")
    flac[len(flac) // 2 : len(flac) // 2 + 20] = bytes(20)
    (tmp_path / "other.wav").write_bytes(wav)
    playlist = b"ffconcat version 1.0\nfile other.wav\n"
    for content, cause in (flac, "damaged"), (wav * 2, "joined"), (playlist, "not audio"):
        (tmp_path / "a").write_bytes(content)
        with pytest.raises(UserError, match=f"a: .*{cause}"):
            read_audio(tmp_path / "a")


def test_wav_does_not_load_ffmpeg(tmp_path):
    soundfile.write(tmp_path / "a.wav", sweep(1), RATE)
    code = "import sys; from edlasr.audio.reading import *; read_audio(sys.argv[1]); assert 'av' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.wav"], check=True)


def test_opposite_channels_do_not_cancel_and_others_are_averaged(rng):
    one, other = rng.standard_normal((2, 4000), np.float32)
    np.testing.assert_allclose(to_mono(np.c_[one, -0.8 * one]), 0.9 * one, rtol=1e-5)
    np.testing.assert_allclose(to_mono(np.c_[one, other]), (one + other) / 2, atol=1e-6)


@pytest.mark.parametrize("raw_rate", [None, 8000])
@pytest.mark.parametrize(("container", "codec"), [("wav", "pcm_s24le"), ("webm", "libopus")])
def test_a_header_on_standard_input_is_obeyed(container, codec, raw_rate):
    with open_live(io.BytesIO(encode(sweep(2), container, codec, piped=True)), raw_rate) as audio:
        assert audio.rate == RATE
        assert_holds(np.concatenate(list(audio.blocks()))[:, 0], sweep(2))


@pytest.mark.parametrize("kind", ["mp3", "gsm"])
def test_segments_are_slices_of_the_whole(kind, tmp_path):
    if kind == "mp3":
        (tmp_path / "a").write_bytes(encode(sweep(9, 44100), "mp3", "libmp3lame", 44100))
    else:
        soundfile.write(tmp_path / "a", sweep(9, 8000), 8000, "GSM610", format="WAV")
    (tmp_path / "wav.scp").write_text(f"r {tmp_path}/a\n")
    (tmp_path / "segments").write_text("a r 7 8.5\nb r 1 6\n")
    whole, rate = read_audio(tmp_path / "a")
    for one in read_datadir(tmp_path, False):
        np.testing.assert_array_equal(one.read()[0], whole[int(one.segment.start * rate) : int(one.segment.end * rate)])


def test_recordings_inside_a_kaldi_archive(tmp_path, rng):
    sounds = {key: (8000, rng.integers(-9999, 9999, 4000, np.int16)) for key in ("a", "b")}
    kaldiio.save_ark(str(tmp_path / "wav.ark"), sounds, scp=str(tmp_path / "wav.scp"))
    for one in read_datadir(tmp_path, False):
        np.testing.assert_array_equal(one.read()[0] * 32768, sounds[one.id][1])


@pytest.mark.parametrize(
    ("name", "container", "codec"),
    [
        ("a.mp3", "mp3", "libmp3lame"),
        ("a.flac", "flac", "flac"),
        ("a.m4a", "ipod", "aac"),
        ("a.webm", "webm", "libopus"),
        ("a.ogg", "ogg", "libopus"),
        ("a.wav", "wav", "pcm_s24le"),
    ],
)
def test_denoising_keeps_the_encoding_and_the_tags(name, container, codec, tmp_path, edlasr, rng):
    noisy = sweep(3) * (np.arange(3 * RATE) % RATE < RATE // 3) + rng.standard_normal(3 * RATE, np.float32) / 50
    bit_rate = 320_000 if container == "mp3" else 64_000
    (tmp_path / name).write_bytes(encode(noisy, container, codec, bit_rate=bit_rate, tags={"title": "Née"}))
    edlasr("denoise", tmp_path / name, "-o", tmp_path / "out" / name)
    with av.open(str(tmp_path / name)) as source, av.open(str(tmp_path / "out" / name)) as result:
        before, after = source.streams.audio[0], result.streams.audio[0]
        assert after.codec_context.name == before.codec_context.name
        assert (result.metadata | after.metadata)["title"] == "Née"
        assert container != "mp3" or after.codec_context.bit_rate == bit_rate
    assert len(read_audio(tmp_path / "out" / name)[0]) == pytest.approx(len(read_audio(tmp_path / name)[0]), abs=1024)


def test_a_tag_that_is_not_utf8_is_kept_without_a_word(tmp_path):
    content = encode(sweep(1), "flac", "flac", tags={"title": "N?e Smith"})
    (tmp_path / "a.flac").write_bytes(content.replace(b"N?e Smith", "Née Smith".encode("latin-1")))
    command = [sys.executable, "-m", "edlasr", "denoise", tmp_path / "a.flac", "-o", tmp_path / "b.wav"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    with soundfile.SoundFile(tmp_path / "b.wav") as result:
        assert result.title == "N\ufffde Smith"


def test_denoising_keeps_rf64(tmp_path, edlasr):
    soundfile.write(tmp_path / "a.wav", sweep(1), RATE, format="RF64")
    edlasr("denoise", tmp_path / "a.wav", "-o", tmp_path / "b.wav")
    assert soundfile.info(tmp_path / "b.wav").format == "RF64"
