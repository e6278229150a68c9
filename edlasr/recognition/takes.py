"""Finding takes that look wrong: silent, clipped, duplicated, too long, or probably mislabelled."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from edlasr.arrays import Array
from edlasr.corpus.utterance import MAX_CLIP_SECONDS, Utterance
from edlasr.errors import UserError
from edlasr.features.cepstra import DCT
from edlasr.features.frontend import BANDS, ENERGY, FRAMES_PER_SECOND, MODEL_RATE, FrontEnd
from edlasr.features.levels import DB, is_silent, prominence
from edlasr.hmm.search import NO_PATH
from edlasr.recognition.decoding import Decoder
from edlasr.workers import Workers, batched

CHUNK_SIZE = 100
CLIPPED_SHARE = 0.01  # of the samples lie at the peak, beside another that does
SPEECH_DB = 20.0  # speech is what lies within this of the peak, and well over the noise
LONG_FACTOR, LONG_SECONDS = 2.2, 0.4  # too long is this many times the usual length, and this much more
SIGNATURE_POINTS, SAME_SIGNATURE = 12, 0.06  # two copies of a take differ by less, in log energy; two takes by far more
LEAD_SHARE = 0.1  # of a word's usual lead over its best competitor
MIN_TAKES = 5  # of a transcript, for its own takes to show what is usual


@dataclass(frozen=True)
class Doubt:
    """`severity` orders doubts of all kinds. It is above 1 for a take that is surely of no use."""

    id: str
    cause: str
    severity: float


@dataclass(frozen=True)
class Review:
    """`doubts` are worst first. `unchecked` has the ids of the takes whose labels a model could not check, by cause."""

    doubts: list[Doubt]
    unchecked: dict[str, list[str]]


@dataclass(frozen=True, eq=False)
class _Take:
    """`margin` is how far, per frame of speech, the transcript's score leads the best other string, `competitor`."""

    utterance: Utterance
    silent: bool
    clipped_share: float
    seconds: float
    speech_seconds: float
    signature: Array
    margin: float | None = None
    competitor: str = ""


def review_takes(utterances: Sequence[Utterance], decoder: Decoder | None, workers: Workers) -> Review:
    """Each take is doubted at most once. Those that cannot be read, or are too long to decode, are passed over."""
    decoder = replace(decoder, acoustic=decoder.acoustic.before_discrimination()) if decoder else None
    chunks = workers.map(partial(_measure_each, decoder), batched(utterances, CHUNK_SIZE), "listening")
    takes = [take for chunk in chunks for take in chunk]
    return Review(_doubts(takes), _unchecked(utterances, takes, decoder) if decoder else {})


def _unchecked(utterances: Sequence[Utterance], takes: Sequence[_Take], decoder: Decoder) -> dict[str, list[str]]:
    margins = {take.utterance.id: take.margin for take in takes}
    causes = defaultdict(list)
    for one in utterances:
        if one.id not in margins:
            causes[f"the audio cannot be read, or lasts over {MAX_CLIP_SECONDS} s"].append(one.id)
        elif margins[one.id] is None:
            causes[_obstacle(decoder, one.words) or "the model has no other string to compare with"].append(one.id)
    return dict(causes)


def _obstacle(decoder: Decoder, tokens: Sequence[str] | None) -> str | None:
    """Why the model cannot score this transcript, if it cannot."""
    model = decoder.model
    if tokens is None:
        return "there is no transcript"
    if decoder.graph.is_one_word and len(tokens) != 1:
        return "the model was trained on lone words, and the transcript is not one word"
    if unknown := [token for token in tokens if token not in model.numbers]:
        return f"the model has no word {unknown[0]}"
    if decoder.graph.weight_of(model.numbered(tokens)) < NO_PATH:
        return "the model does not allow the transcript"
    return None


def _doubts(takes: Sequence[_Take]) -> list[Doubt]:
    audible = [take for take in takes if not take.silent]
    doubts = [
        *(
            Doubt(one.utterance.id, "silent: nothing rises above the noise", 2)
            for one in takes
            if one.silent and one.utterance.words != ()
        ),
        *_duplicates(audible),
        *_too_long(audible),
        *(
            Doubt(
                one.utterance.id,
                f"clipped: {one.clipped_share:.0%} of its samples are at the peak",
                min(3 * one.clipped_share, 1),
            )
            for one in audible
            if one.clipped_share > CLIPPED_SHARE
        ),
        *_mislabelled(audible),
    ]
    causes: dict[str, list[Doubt]] = defaultdict(list)
    for doubt in doubts:
        causes[doubt.id].append(doubt)
    merged = [
        Doubt(key, "; ".join(one.cause for one in own), max(one.severity for one in own)) for key, own in causes.items()
    ]
    return sorted(merged, key=lambda doubt: (-doubt.severity, doubt.id))


def _measure_each(decoder: Decoder | None, utterances: Sequence[Utterance]) -> list[_Take]:
    takes = []
    for utterance in utterances:
        try:
            samples, rate = utterance.read(MAX_CLIP_SECONDS)
        except UserError:
            continue
        spectrum = FrontEnd.at(MODEL_RATE).spectrum_of_sound(samples, rate)[0]
        rise = prominence(spectrum)
        speech = np.count_nonzero((DB * spectrum[:, ENERGY] > -SPEECH_DB) & (rise > rise.max() / 3))
        at_peak = (samples >= 0.999 * samples.max()) | (samples <= 0.999 * samples.min())
        margin, competitor = None, ""
        if decoder is not None and _obstacle(decoder, utterance.words) is None:
            own = (
                spectrum
                if not decoder.model.front_end.options
                else decoder.model.front_end.spectrum_of_sound(samples, rate)[0]
            )
            margin, competitor = _margin(decoder, own, utterance.words, max(int(speech), 1))
        takes.append(
            _Take(
                utterance=utterance,
                silent=is_silent(spectrum),
                clipped_share=float(np.mean(at_peak[1:] & at_peak[:-1])),
                seconds=len(spectrum) / FRAMES_PER_SECOND,
                speech_seconds=speech / FRAMES_PER_SECOND,
                signature=_signature(spectrum),
                margin=margin,
                competitor=competitor,
            )
        )
    return takes


def _signature(spectrum: Array) -> Array:
    """The level and three cepstra in a few equal parts of the take. Neither gain nor format changes it much."""
    coarse = np.log(np.exp(spectrum[:, :BANDS]) + 1e-5) @ DCT[:4].T / np.sqrt(BANDS)
    frames = np.resize(coarse, (max(len(coarse), SIGNATURE_POINTS), 4))
    return np.concatenate([part.mean(axis=0) for part in np.array_split(frames, SIGNATURE_POINTS)])


def _margin(decoder: Decoder, spectrum: Array, tokens: Sequence[str] | None, frames: int) -> tuple[float | None, str]:
    model = decoder.model
    truth = model.numbered(tokens)
    competitors = decoder.decode(spectrum, nbest=2).competitors(truth, 2)
    if not competitors:
        return None, ""
    scores = replace(decoder, graph=decoder.graph.listing([truth, *competitors])).decode(spectrum).scores
    best = competitors[int(scores[1:].argmax())]
    return float(scores[0] - scores[1:].max()) * max(len(truth), 1) / frames, " ".join(map(model.spelt, best))


def _duplicates(takes: Sequence[_Take]) -> Iterator[Doubt]:
    from scipy.spatial import KDTree

    if len(takes) < 2:
        return
    signatures = np.array([take.signature for take in takes])
    centred = signatures - signatures.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, -6:]  # a tree is quick in few dimensions
    radius = SAME_SIGNATURE * np.sqrt(signatures.shape[1]) / 2
    tree = KDTree(centred @ axes)
    seen = set()
    for first, take in enumerate(takes):
        for other in [] if first in seen else sorted(tree.query_ball_point(tree.data[first], radius)):
            same = (
                np.linalg.norm(signatures[first] - signatures[other]) < radius
                and abs(take.seconds - takes[other].seconds) < 0.03
            )
            if other > first and same and other not in seen:
                seen.add(other)
                differs = take.utterance.words != takes[other].utterance.words
                cause = f"duplicate: the same audio as {take.utterance.id}{', with other words' if differs else ''}"
                yield Doubt(takes[other].utterance.id, cause, 1.5 if differs else 0.8)


def _too_long(takes: Sequence[_Take]) -> Iterator[Doubt]:
    """Against the other takes of the same transcript, or where they are few, against all takes word for word."""

    def word_count(take: _Take) -> int:
        return max(len(take.utterance.words or ()), 1)

    labelled = [take for take in takes if take.utterance.words]
    per_word = np.median([take.speech_seconds / word_count(take) for take in labelled] or [0])
    for own in _by_transcript(labelled):
        usual = (
            np.median([take.speech_seconds for take in own]) if len(own) >= 3 else 1.3 * per_word * word_count(own[0])
        )
        for take in own:
            if take.speech_seconds > max(LONG_FACTOR * usual, usual + LONG_SECONDS):
                cause = f"too long: {take.speech_seconds:.1f} s of speech, where {usual:.1f} s is usual"
                yield Doubt(take.utterance.id, cause, min(take.speech_seconds / usual / 3, 1.8))


def _mislabelled(takes: Sequence[_Take]) -> Iterator[Doubt]:
    """A model partly learns a wrong label that it was trained on, so an unusually small lead counts too."""
    for own in _by_transcript([take for take in takes if take.margin is not None]):
        margins = np.array([take.margin for take in own])
        usual = max(float(np.median(margins)), 1.0)
        limit = LEAD_SHARE * usual if len(own) >= MIN_TAKES else -usual
        for take, margin in zip(own, margins, strict=True):
            if margin < limit:
                said = " ".join(take.utterance.words or ())
                cause = f"probably mislabelled: it is labelled {said}, but sounds like {take.competitor or 'no word'}"
                yield Doubt(take.utterance.id, cause, min(0.5 + (limit - margin) / usual, 1.7))


def _by_transcript(takes: Sequence[_Take]) -> list[list[_Take]]:
    groups = defaultdict(list)
    for take in takes:
        groups[take.utterance.words].append(take)
    return list(groups.values())
