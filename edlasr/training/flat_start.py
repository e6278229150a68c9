"""A flat start: a first guess at where each word lies, from the energy and the transcripts alone."""

from typing import Any

import numpy as np

from edlasr.arrays import Array
from edlasr.audio.silence import quiet_frames
from edlasr.gmm.models import WordModels
from edlasr.gmm.scoring import Likelihoods, expand
from edlasr.hmm.graph import WordGraph
from edlasr.hmm.search import search
from edlasr.training.examples import Sums, TrainingSet
from edlasr.training.viterbi import initial_models, viterbi_sums
from edlasr.workers import Workers

SPEECH_RANGE = np.log(10) * 3.0  # speech lies within 30 dB of its loudest frame
DURATION_PRIOR = 3.0  # how many utterances' worth of trust there is in the first guess at a word's length
FRAMES_PER_STATE, MIN_STATES, MAX_STATES = 6.0, 3, 20  # of the rough models that make the first alignment
ALIGNMENT_PASSES = 6


def first_alignment(data: TrainingSet, workers: Workers) -> tuple[list[Array], Array]:
    """Each example's spans, and each word's usual number of frames.

    Spans are (words, 2): where each word begins and ends, as shares of the utterance's length.

    A lone word is found by its energy. Strings are cut in proportion to their words' likely lengths, and then rough
    models are trained on them, with optional silence between the words, until the cuts settle.
    """
    if data.has_only_lone_words:
        spans = [np.array([_speech_span(one.spectrum)]) / len(one.spectrum) for one in data.examples]
        return spans, _median_lengths(data, spans)
    speech = [np.flatnonzero(_speech_scores(one.spectrum) >= 0) for one in data.examples]
    durations = _durations(data, np.array([len(frames) for frames in speech]))
    spans = []
    for one, frames in zip(data.examples, speech, strict=True):
        cuts = np.concatenate([[0], np.cumsum(durations[list(one.words)])])
        places = np.rint(cuts / max(cuts[-1], 1) * (len(frames) - 1)).astype(int)
        starts = frames[places[:-1]]
        ends = frames[np.maximum(places[1:] - 1, places[:-1])] + 1
        spans.append(np.stack([starts, ends], axis=1) / len(one.spectrum))

    states = np.clip(np.rint(durations / FRAMES_PER_STATE).astype(int), MIN_STATES, MAX_STATES)
    models = initial_models(data, spans, states, workers)
    for _ in range(ALIGNMENT_PASSES):
        models = data.estimate(models, data.accumulate(models, viterbi_sums, workers).statistics)
    spans = list(data.accumulate(models, _aligned_spans, workers).memory)
    trust = data.occurrences / (data.occurrences + DURATION_PRIOR)  # a rare word's model fits any first cut
    return spans, trust**2 * _median_lengths(data, spans) + (1 - trust**2) * durations


def _median_lengths(data: TrainingSet, spans: list[Array]) -> Array:
    lengths: list[list[float]] = [[] for _ in range(data.word_count)]
    for one, own in zip(data.examples, spans, strict=True):
        for word, (start, end) in zip(one.words, own * len(one.spectrum), strict=True):
            lengths[word].append(end - start)
    return np.array([np.median(own) for own in lengths])


def _speech_scores(spectrum: Array) -> Array:
    """Each frame's level over a threshold between the noise and the peak."""
    bands = spectrum[:, :-1]
    level = (np.log(np.exp(bands).sum(axis=1) + 1e-12) + bands.mean(axis=1)) / 2
    floor = level[quiet_frames(level, 0.1)[-1]]
    peak = level.max()
    return level - max(peak - SPEECH_RANGE, floor + 0.25 * (peak - floor))


def _speech_span(spectrum: Array) -> tuple[int, int]:
    """The run of frames that is most above the threshold."""
    totals = np.concatenate([[0], np.cumsum(np.clip(_speech_scores(spectrum), -0.5, 1))])
    end = max(int(np.argmax(totals - np.minimum.accumulate(totals))), 1)
    return int(np.argmin(totals[:end])), end


def _durations(data: TrainingSet, speech_frames: Array) -> Array:
    """The word lengths whose sums best match each utterance's amount of speech.

    They are a straight line through the lengths of the spellings, plus a ridge regression of what that leaves.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.linalg import lsqr

    rows, words = np.array([(row, word) for row, one in enumerate(data.examples) for word in one.words]).T
    counts = coo_array((np.ones(len(rows)), (rows, words)), shape=(len(data.examples), data.word_count)).tocsr()
    usual = speech_frames[np.unique(rows)].sum() / len(rows)
    letters = np.array([len(word) for word in data.words], float)
    letters -= letters[words].mean()
    durations = np.full(data.word_count, usual)
    for design in (counts @ letters[:, None], counts):
        excess = lsqr(design, speech_frames - counts @ durations, damp=np.sqrt(DURATION_PRIOR))[0]
        durations += excess if design is counts else max(excess[0], 0) * letters
    return np.maximum(durations, usual / 3)


def _aligned_spans(models: WordModels, graph: WordGraph, features: Array, _: Any) -> Sums:
    found = search(graph, models.topology, Likelihoods.of(models, expand(features)).state_scores)
    return Sums(np.zeros(1), 0.0, found.path(0).spans / len(features))
