"""Synthetic speech from eSpeak NG: any words, in seeded voices."""

import _ctypes
import ctypes
import os
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.reading import wav_bytes
from edlasr.audio.samples import resample, to_float
from edlasr.corpus.noise import seeded
from edlasr.corpus.synth_options import voice_name
from edlasr.corpus.tables import read_lines, refuse, to_token
from edlasr.corpus.utterance import Utterance
from edlasr.errors import UserError
from edlasr.files import PathLike, write_bytes
from edlasr.workers import Workers

Script = Sequence[Sequence[Sequence[str]]]  # for each voice, the strings of words that it says

RATE = 8000
ENGLISH_ACCENTS = (
    "en-us",
    "en",
    "en-gb-scotland",
    "en-gb-x-rp",
    "en-029",
    "en-gb-x-gbclan",
    "en-gb-x-gbcwmd",
    "en-us-nyc",
)
VARIANTS = ("m1", "f1", "m2", "f2", "m3", "f3", "m4", "f4", "m5", "f5", "m6", "m7", "klatt", "klatt2", "klatt3")
ROOM_NOISE_DB = -50  # under the peak: real recordings are never digitally silent

_SYNCHRONOUS, _DONT_EXIT, _UTF8 = 2, 0x8000, 1
_SPEED, _PITCH, _PITCH_RANGE = 1, 3, 4
_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.c_void_p)
_MAX_PATH_BYTES = 100  # eSpeak NG keeps the paths of its data files in buffers of 160 bytes
_ENGINE_LOCK = threading.Lock()  # the library has one global state


class _Voice(ctypes.Structure):
    """espeak_VOICE"""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("languages", ctypes.c_char_p),
        ("identifier", ctypes.c_char_p),
        ("traits", ctypes.c_ubyte * 4),
        ("score", ctypes.c_int),
        ("spare", ctypes.c_void_p),
    )


def speak(texts: Sequence[str], voice: int, language: str, seed: int) -> list[Array]:
    """Each text at RATE, between short pauses. A voice has its own accent, timbre, pitch and pace, and each take
    varies a little about those."""
    rng = seeded(seed, "voice", voice)
    accent = ENGLISH_ACCENTS[voice % len(ENGLISH_ACCENTS)] if language == "en" else language
    speed = rng.uniform(135, 190)
    pitch = rng.uniform(30, 70)
    level = rng.uniform(0.1, 0.7)
    takes = []
    with _ENGINE_LOCK, _engine(accent, VARIANTS[voice % len(VARIANTS)]) as say:
        for text in texts:
            samples = say(text, speed * rng.uniform(0.9, 1.1), pitch + rng.uniform(-8, 8), rng.uniform(30, 80))
            samples = np.pad(samples / np.abs(samples).max(), rng.integers(RATE // 8, RATE // 4, 2))
            samples += 10 ** (ROOM_NOISE_DB / 20) * rng.standard_normal(len(samples), np.float32)
            takes.append(samples * np.float32(level * rng.uniform(0.7, 1.3)))
    return takes


def synthesise(
    script: Script, language: str, seed: int, home: Path, staging: Path, workers: Workers
) -> list[Utterance]:
    """Each voice's strings of words. The audio is written to `staging`, and named as lying in `home`."""
    write = partial(_write_voice, language, seed, home, staging)
    return [one for voice in workers.map(write, enumerate(script), "synthesising") for one in voice]


def read_words(path: PathLike) -> list[str]:
    """A word or a phrase on each line."""
    words = read_lines(path)
    twice = [word for word, count in Counter(map(to_token, words)).items() if count > 1]
    refuse([f"{path}: {word} is there twice" for word in twice] if words else [f"{path}: holds no words"])
    return words


def word_lists(words: Sequence[str], voices: int) -> Script:
    """Every voice says every word once."""
    return [[(word,) for word in words]] * voices


def random_strings(words: Sequence[str], voices: int, strings: int, max_words: int, seed: int) -> Script:
    """Every voice says its own `strings` strings, of 1 to `max_words` words."""
    rng = seeded(seed, "strings")
    return [
        [tuple(words[i] for i in rng.integers(len(words), size=rng.integers(1, max_words + 1))) for _ in range(strings)]
        for _ in range(voices)
    ]


def _write_voice(
    language: str, seed: int, home: Path, staging: Path, numbered: tuple[int, Sequence[Sequence[str]]]
) -> list[Utterance]:
    voice, strings = numbered
    speaker = voice_name(voice)
    utterances = []
    for number, samples in enumerate(speak([" ".join(string) for string in strings], voice, language, seed)):
        name = Path(speaker, f"{number:04d}.wav")
        write_bytes(staging / name, wav_bytes(samples, RATE))
        utterances.append(
            Utterance(f"{speaker}-{number:04d}", str(home / name), tuple(map(to_token, strings[number])), speaker)
        )
    return utterances


@contextmanager
def _engine(language: str, variant: str) -> Iterator[Callable[[str, float, float, float], Array]]:
    """The library is loaded afresh each time, because its output depends on all that it has said before."""
    try:
        import espeakng_loader
    except ImportError as error:
        raise UserError("synthetic speech needs edlasr's `synth` extra; or give recordings of your own") from error
    library = ctypes.CDLL(espeakng_loader.get_library_path())
    pieces = []

    @_Callback
    def collect(samples: ctypes.c_void_p, count: int, _: object) -> int:
        pieces.append(ctypes.string_at(samples, 2 * count) if count > 0 else b"")
        return 0

    def say(text: str, speed: float, pitch: float, pitch_range: float) -> Array:
        for parameter, value in (_SPEED, speed), (_PITCH, pitch), (_PITCH_RANGE, pitch_range):
            library.espeak_SetParameter(parameter, round(value), 0)
        pieces.clear()
        library.espeak_Synth(text.encode(), ctypes.c_size_t(len(text.encode()) + 1), 0, 1, 0, _UTF8, None, None)
        samples = np.trim_zeros(np.frombuffer(b"".join(pieces), np.int16))
        if not len(samples):
            raise UserError(f"eSpeak NG has no way to say {text!r} in the language {language}")
        return resample(to_float(samples), rate, RATE)

    with ExitStack() as stack:
        data = espeakng_loader.get_data_path()
        if len(os.fsencode(data)) > _MAX_PATH_BYTES:
            link = Path(stack.enter_context(tempfile.TemporaryDirectory()), "espeak-ng-data")
            link.symlink_to(data)
            data = link
        rate = library.espeak_Initialize(_SYNCHRONOUS, 0, os.fsencode(data), _DONT_EXIT)
        stack.callback(_ctypes.dlclose, library._handle)
        stack.callback(library.espeak_Terminate)
        library.espeak_SetSynthCallback(collect)
        library.espeak_ng_SetRandSeed(ctypes.c_long(1))
        ctypes.CDLL(None).srand(1)  # the Klatt voices draw from the C library
        _choose_voice(library, language, variant)
        yield say


def _choose_voice(library: ctypes.CDLL, language: str, variant: str) -> None:
    """A variant can be added only to a voice's name. Codes such as en-gb and zh are not names, but lead to one."""
    if not library.espeak_SetVoiceByName(f"{language}+{variant}".encode()):
        return
    library.espeak_GetCurrentVoice.restype = ctypes.POINTER(_Voice)
    code = language.lower().replace("_", "-").encode()
    unknown = library.espeak_SetVoiceByProperties(ctypes.byref(_Voice(languages=code)))
    if unknown or library.espeak_SetVoiceByName(
        library.espeak_GetCurrentVoice().contents.identifier + f"+{variant}".encode()
    ):
        raise UserError(f"eSpeak NG has no language {language!r}")
