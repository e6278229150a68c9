"""Recordings of any length, and live audio."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr
from numpy.typing import ArrayLike

from edlasr.arrays import Array
from edlasr.audio.reading import open_audio, read_blocks
from edlasr.audio.samples import Downmix, require_rate, to_float
from edlasr.errors import UserError
from edlasr.features.frontend import FRAMES_PER_SECOND
from edlasr.files import PathLike
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.endpoints import Endpointer
from edlasr.recognition.listening import Listener, Word
from edlasr.recognition.settings import RecognizeSettings

SHORT_SECONDS = 2.0  # a recording up to this long is heard whole


class Stream:
    """Takes audio in pieces of any size, and gives each word once a short pause has followed it.

    `Recognizer.stream` makes one. The words' times count from the first sample that it was fed.
    """

    def __init__(self, decoder: Decoder, rate: int, settings: RecognizeSettings) -> None:
        rate, front_end = require_rate(rate), decoder.model.front_end
        self._downmix = Downmix()
        self._endpointer, self._listener = Endpointer(front_end), Listener(decoder, front_end.rate, settings)
        self._resampler = soxr.ResampleStream(rate, front_end.rate, 1, quality="MQ") if rate != front_end.rate else None
        self._finished = False

    def feed(self, samples: ArrayLike) -> list[Word]:
        """The words that end with this piece, which is integers or floats, (samples,) or (samples, channels)."""
        if self._finished:
            raise UserError("this stream has been finished; start another")
        return self._take(self._downmix(to_float(samples)), last=False)

    def finish(self) -> list[Word]:
        """Any word that the audio ends in."""
        if self._finished:
            return []
        self._finished = True
        return self._take(np.zeros(0, np.float32), last=True) + self._words(self._endpointer.finish())

    def _take(self, samples: Array, last: bool) -> list[Word]:
        if self._resampler is not None:
            samples = self._resampler.resample_chunk(np.ascontiguousarray(samples), last)
        return self._words(self._endpointer.feed(samples))

    def _words(self, stretches: Iterable[tuple[int, Array]]) -> list[Word]:
        return [
            word for frame, samples in stretches for word in self._listener.words(samples, frame / FRAMES_PER_SECOND)
        ]


def recognize(decoder: Decoder, blocks: Iterable[Array], rate: int, settings: RecognizeSettings) -> Iterator[Word]:
    """The words in a recording that arrives as float blocks."""
    require_rate(rate)
    blocks, opening = map(Downmix(), blocks), np.zeros(0, np.float32)
    for block in blocks:
        opening = np.concatenate([opening, block])
        if len(opening) > SHORT_SECONDS * rate:
            break
    else:
        yield from Listener(decoder, rate, settings).words(opening, 0.0)
        return
    stream = Stream(decoder, rate, settings)
    yield from stream.feed(opening)
    for block in blocks:
        yield from stream.feed(block)
    yield from stream.finish()


def recognize_file(decoder: Decoder, settings: RecognizeSettings, path: PathLike) -> list[Word]:
    with open_audio(path) as audio:
        return list(recognize(decoder, read_blocks(audio), audio.rate, settings))
