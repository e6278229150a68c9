"""From trained GMMs to a pretrained model: align the takes, vary them, and gather the encoder's moments."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add

import numpy as np

from edlasr.acoustic.encoder import STRIDE, Encoder
from edlasr.acoustic.head import Head, Moments
from edlasr.acoustic.network import SILENCE_OUTPUT, first_outputs
from edlasr.acoustic.pretrained import EncoderNetwork, Pretrained
from edlasr.acoustic.vts import VtsGmm
from edlasr.arrays import Array
from edlasr.corpus.synth_options import is_synthetic
from edlasr.features import whisper
from edlasr.features.frontend import COLUMNS
from edlasr.training.augment import ADDED, Augmenter, Scale, Variety
from edlasr.training.examples import Example
from edlasr.training.network_data import Labelled, label, with_short_pauses
from edlasr.training.settings import TrainSettings
from edlasr.workers import Workers, batched

FINE = Scale(whisper.CENTRES, whisper.fine_power)
# The encoder knows each step's place in its clip, so pauses must move the words about.
VARIETY = Variety(
    max_warp=0.2, max_pace=0.25, min_snr=-2.0, noise_frames=6000, max_low_cut=400.0, pause_chance=0.9, room_chance=0.3
)
MAX_COPIES, COPIED_FRAMES = 7, 160_000  # a take gets as many varied copies as keep them all within this
CHUNK_FRAMES = 30_000
# With few takes the GMMs know little of other voices, so the head decides. Chosen on dev speakers.
MAX_WEIGHT, MIN_WEIGHT, FEW_TAKES = 20.0, 3.0, 50


def add_head(
    gmm: VtsGmm,
    encoder: Encoder,
    takes: Sequence[Example],
    noises: Sequence[Array],
    settings: TrainSettings,
    workers: Workers,
) -> Pretrained:
    head = Head.of(gather(gmm, encoder, takes, noises, settings, workers))
    weight = supported_weight(takes) if settings.network.weight is None else settings.network.weight
    return Pretrained(gmm.models, gmm.cepstra, gmm.options, network=EncoderNetwork(encoder, head, weight))


def supported_weight(takes: Sequence[Example]) -> float:
    """Synthetic takes do not count, as the GMMs learn little of real voices from them."""
    words = [word for one in takes for word in one.words]
    is_real = [not is_synthetic(one.speaker) for one in takes for _ in one.words]
    takes_of_a_word = max(float(np.median(np.bincount(words, is_real))), 1)
    return float(np.clip(MAX_WEIGHT * (FEW_TAKES / takes_of_a_word) ** 2, MIN_WEIGHT, MAX_WEIGHT))


def add_takes(acoustic: Pretrained, takes: Sequence[Example], settings: TrainSettings, workers: Workers) -> Pretrained:
    """The GMMs must have all the words of the takes. The head gains outputs for any that it lacks."""
    network = acoustic.network
    gmm = VtsGmm(acoustic.models, acoustic.cepstra, acoustic.options)
    assert network.encoder is not None
    moments = network.head.moments + gather(gmm, network.encoder, takes, (), settings, workers)
    return replace(acoustic, network=replace(network, head=Head.of(moments)))


def gather(
    gmm: VtsGmm,
    encoder: Encoder,
    takes: Sequence[Example],
    noises: Sequence[Array],
    settings: TrainSettings,
    workers: Workers,
) -> Moments:
    """A take and its copies count as one take, however many there are."""
    labelled = [Labelled(_fine(one.spectrum), one.outputs) for one in label(gmm, takes, workers)]
    rng = np.random.default_rng(settings.seed)
    frames = sum(len(one.spectrum) for one in labelled)
    augmenter = Augmenter.build([one.spectrum for one in labelled], list(map(_fine, noises)), VARIETY, rng, FINE)
    copies = int(np.clip(COPIED_FRAMES // frames, 1, MAX_COPIES)) if settings.augment else 0
    are_strings = any(len(one.words) > 1 for one in takes)
    outputs = int(first_outputs(gmm.word_models.topology)[-1])
    chunks = batched(labelled, max(CHUNK_FRAMES * len(labelled) // (frames * (1 + copies)), 1))
    of_chunk = partial(_moments, encoder, augmenter, copies, are_strings, outputs, settings.seed)
    return reduce(add, workers.map(of_chunk, enumerate(chunks), "encoding"))


def _fine(spectrum: Array) -> Array:
    return np.ascontiguousarray(spectrum[:, COLUMNS:])


def _moments(
    encoder: Encoder,
    augmenter: Augmenter,
    copies: int,
    are_strings: bool,
    output_count: int,
    seed: int,
    numbered: tuple[int, Sequence[Labelled]],
) -> Moments:
    number, takes = numbered
    rng = np.random.default_rng([seed, number])
    varied = list(takes)
    for take in takes:
        for _ in range(copies):
            spectrum, sources = augmenter.vary(take.spectrum, rng, are_strings)
            outputs = np.where(sources == ADDED, SILENCE_OUTPUT, take.outputs[sources])
            kept = slice(*with_short_pauses(outputs, rng))
            varied.append(Labelled(spectrum[kept], outputs[kept]))
    encoded = np.concatenate(encoder.encode([one.spectrum for one in varied]))
    outputs = np.concatenate([one.outputs[::STRIDE] for one in varied])
    return Moments.of(encoded, outputs, np.full(len(outputs), 1 / (1 + copies), np.float32), output_count)
