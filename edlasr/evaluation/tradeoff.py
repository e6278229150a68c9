"""Misses against false words an hour, as the threshold of `recognize` moves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from kaldialign import align

from edlasr.arrays import Array
from edlasr.audio.reading import open_audio, read_blocks
from edlasr.corpus.tables import to_token
from edlasr.corpus.utterance import MAX_LONG_SECONDS, Utterance
from edlasr.evaluation.drawing import Plot, Shown
from edlasr.files import PathLike
from edlasr.listening.results import Decision
from edlasr.listening.settings import RecognizeSettings
from edlasr.listening.stream import recognize
from edlasr.recognition.decoding import Decoder
from edlasr.workers import Workers, batched

CHUNK_SIZE = 50
EVERYTHING = RecognizeSettings(threshold=0)


@dataclass(frozen=True, eq=False)
class Tradeoff:
    """The confidences of the `right` words among so many `words` said, and of the `false` ones in so many `hours`.

    With a grammar, these are whole sentences.
    """

    right: Array
    words: int
    false: Array
    hours: float

    def misses(self, threshold: float) -> float:
        """The percentage of the words said that are dropped or taken for another."""
        return 100 - 100 * np.count_nonzero(self.right >= threshold) / self.words

    def false_per_hour(self, threshold: float) -> float:
        return np.count_nonzero(self.false >= threshold) / self.hours

    def threshold_for(self, per_hour: float) -> float:
        """The lowest threshold, in steps of 0.0001, that gives no more false words than this."""
        allowed = int(per_hour * self.hours)
        ranked = np.sort(self.false)[::-1]
        return 0.0 if allowed >= len(ranked) else min(float(np.floor(ranked[allowed] * 10_000) + 1) / 10_000, 1.0)


def measure_tradeoff(
    decoder: Decoder, utterances: Sequence[Utterance], background: Sequence[PathLike], workers: Workers
) -> Tradeoff:
    others = list(workers.map(partial(_false_words, decoder), background, "background"))
    right = workers.map(partial(_right_words, decoder), batched(utterances, CHUNK_SIZE), "words")
    return Tradeoff(
        right=np.array([confidence for chunk in right for confidence in chunk]),
        words=sum(len(_units(decoder, one.words or ())) for one in utterances),
        false=np.array([confidence for own, _ in others for confidence in own]),
        hours=sum(seconds for _, seconds in others) / 3600,
    )


def _units(decoder: Decoder, tokens: Sequence[str]) -> Sequence[str]:
    """What `recognize` should give for a transcript: its words, or with a grammar one sentence."""
    return ["_".join(tokens)] if decoder.grammar and tokens else tokens


def _right_words(decoder: Decoder, utterances: Sequence[Utterance]) -> list[float]:
    confidences = []
    for utterance in utterances:
        samples, rate = utterance.read(MAX_LONG_SECONDS)
        heard = list(recognize(decoder, [samples], rate, EVERYTHING, Decision.given_commands))
        said = _units(decoder, utterance.words or ())
        pairs = [pair for pair in align(said, [to_token(one.text) for one in heard], "") if pair[1]]
        confidences += [one.confidence for one, (truth, found) in zip(heard, pairs, strict=True) if truth == found]
    return confidences


def _false_words(decoder: Decoder, path: PathLike) -> tuple[list[float], float]:
    """The confidences of the words that a recording gives, and its length in seconds."""
    lengths: list[int] = []

    def counted(block: Array) -> Array:
        lengths.append(len(block))
        return block

    with open_audio(path) as audio:
        heard = list(
            recognize(decoder, map(counted, read_blocks(audio)), audio.rate, EVERYTHING, Decision.given_commands)
        )
        return [one.confidence for one in heard], sum(lengths) / audio.rate


def tradeoff_plot(curves: Mapping[str, Tradeoff], marked: Mapping[str, float], unit: str = "words") -> Plot:
    """`marked` names thresholds on the first curve."""
    first = next(iter(curves.values()))

    def draw(ax: Any, _: Shown) -> None:
        for name, curve in curves.items():
            thresholds = np.nextafter(np.unique([-np.inf, *curve.false]), np.inf)
            points = [(curve.false_per_hour(one), curve.misses(one)) for one in thresholds]
            ax.step(*zip(*points, strict=True), where="pre", label=name)
        for (name, threshold), marker in zip(marked.items(), "os", strict=False):
            point = first.false_per_hour(threshold), first.misses(threshold)
            ax.plot(*point, marker, color="black", fillstyle="none", label=f"{name}: {threshold:g}", clip_on=False)
        ax.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(1 / first.hours)), linscale=0.5)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.set(xlabel=f"false {unit} an hour", ylabel=f"{unit} missed or wrong, %", xlim=(0, None), ylim=(0, None))
        ax.grid()

    return Plot(f"Missed {unit} against false {unit}", [draw], (5.8, 4))
