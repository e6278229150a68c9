"""Recordings of any length, and live audio."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import soxr
from numpy.typing import ArrayLike

from edlasr.arrays import Array
from edlasr.audio.reading import open_audio, read_blocks
from edlasr.audio.samples import Downmix, require_rate, resample, to_float
from edlasr.errors import UserError
from edlasr.files import PathLike
from edlasr.listening.endpoints import Endpointer, Stretch, Tick
from edlasr.listening.listener import Listener
from edlasr.listening.results import Decision
from edlasr.listening.settings import RecognizeSettings
from edlasr.recognition.decoding import Decoder

SHORT_SECONDS = 2.0  # a recording up to this long is heard whole


class Stream[T]:
    """Takes audio in pieces of any size, and gives each word or command as soon as it has ended.

    `Recognizer.stream` and `Recognizer.command_stream` make one. Times count from the first sample that it was fed.
    """

    def __init__(
        self, decoder: Decoder, rate: int, settings: RecognizeSettings, view: Callable[[Decision], list[T]]
    ) -> None:
        rate = require_rate(rate)
        front_end = decoder.model.front_end
        self._downmix = Downmix()
        self._view = view
        self._endpointer = Endpointer(front_end)
        self._listener = Listener(decoder, settings)
        self._resampler = soxr.ResampleStream(rate, front_end.rate, 1, quality="MQ") if rate != front_end.rate else None
        self._finished = False

    def feed(self, samples: ArrayLike) -> list[T]:
        """What ends with this piece, which is integers or floats, (samples,) or (samples, channels)."""
        if self._finished:
            raise UserError("this stream has been finished; start another")
        return self._take(self._downmix(to_float(samples)), last=False)

    def finish(self) -> list[T]:
        """Whatever the audio ends in."""
        if self._finished:
            return []
        self._finished = True
        return self._take(np.zeros(0, np.float32), last=True) + self._results([self._endpointer.finish()])

    def _take(self, samples: Array, last: bool) -> list[T]:
        if self._resampler is not None:
            samples = self._resampler.resample_chunk(np.ascontiguousarray(samples), last)
        return self._results(self._endpointer.feed(samples))

    def _results(self, ticks: Iterable[Tick]) -> list[T]:
        return [one for tick in ticks for decision in self._decisions(tick) for one in self._view(decision)]

    def _decisions(self, tick: Tick) -> Iterator[Decision]:
        for stretch in tick.stretches:
            hypotheses = self._listener.hear(stretch)
            for one in hypotheses:
                if self._listener.is_the_users(one):
                    self._endpointer.mark_word(one.start, one.end)
            yield from self._listener.take(hypotheses)
        yield from self._listener.wait(tick.settled)


def recognize[T](
    decoder: Decoder,
    blocks: Iterable[Array],
    rate: int,
    settings: RecognizeSettings,
    view: Callable[[Decision], list[T]],
) -> Iterator[T]:
    """The `view` of each decision in a recording that arrives as float blocks."""
    require_rate(rate)
    blocks = map(Downmix(), blocks)
    opening = np.zeros(0, np.float32)
    for block in blocks:
        opening = np.concatenate([opening, block])
        if len(opening) > SHORT_SECONDS * rate:
            break
    else:
        listener = Listener(decoder, settings)
        hypotheses = listener.hear(Stretch(resample(opening, rate, decoder.model.front_end.rate), 0.0))
        for decision in [*listener.take(hypotheses), *listener.wait(math.inf)]:
            yield from view(decision)
        return
    stream = Stream(decoder, rate, settings, view)
    yield from stream.feed(opening)
    for block in blocks:
        yield from stream.feed(block)
    yield from stream.finish()


def recognize_file[T](
    decoder: Decoder, settings: RecognizeSettings, path: PathLike, view: Callable[[Decision], list[T]]
) -> list[T]:
    with open_audio(path) as audio:
        return list(recognize(decoder, read_blocks(audio), audio.rate, settings, view))
