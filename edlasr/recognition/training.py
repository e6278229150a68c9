"""From labelled clips to a model, by either preset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edlasr.adaptation.augment import Augmenter
from edlasr.adaptation.feature_vts import CleanSpeech
from edlasr.adaptation.mmi import train_discriminatively
from edlasr.adaptation.nat import cleaner_half, train_adaptively
from edlasr.arrays import Array
from edlasr.errors import UserError
from edlasr.features.cepstra import Cepstra
from edlasr.features.frontend import MODEL_RATE, FrontEnd
from edlasr.hmm.training import Takes, speech_span, train_viterbi
from edlasr.jobs import Workers
from edlasr.recognition.clips import Source, analyse
from edlasr.recognition.model import Model
from edlasr.recognition.settings import MOST_STATES, MOST_WORDS, TrainSettings


@dataclass(frozen=True)
class Sizing:
    """How a preset sizes each word's model from that word's takes."""

    frames_per_state: float
    takes_per_gaussian: int
    most_gaussians: int
    prior_frames: float


SIZINGS = {"paper": Sizing(3.0, 16, 8, 300.0), "best": Sizing(2.5, 10, 6, 20.0)}
FEWEST_STATES, FEWEST_GAUSSIANS, SILENCE_GAUSSIANS = 5, 2, 16
TAKES_MEASURED = 30
BAUM_WELCH_ITERATIONS = 1
EPOCHS = 3
PRESENTATIONS = (4000, 30_000)  # the fewest and the most takes that the default epochs amount to


def train(sources: Sequence[Source], spellings: Mapping[str, str], settings: TrainSettings, workers: Workers) -> Model:
    """The sources' words are tokens. Those that are clips already must come from the same front end."""
    words = sorted({str(one.word) for one in sources})
    if not 2 <= len(words) <= MOST_WORDS:
        raise UserError(f"a vocabulary needs from 2 to {MOST_WORDS} words, and this one has {len(words)}")
    front_end, cepstra = FrontEnd.at(MODEL_RATE, settings.denoise), Cepstra(settings.preset == "best", settings.cmn)
    by_word: dict[str, list[Array]] = {word: [] for word in words}
    for clip in analyse(front_end, sources, workers):
        by_word[str(clip.word)].append(clip.spectrum)
    takes = Takes(list(by_word.values()), cepstra, SIZINGS[settings.preset].prior_frames)
    cleaner = cleaner_half(takes)
    states, sizes = _sizes(takes.counts, cleaner, settings)
    described = (
        settings,
        front_end,
        cepstra,
        tuple(words),
        {word: spellings[word] for word in words if word in spellings},
    )

    if settings.preset == "paper":
        from edlasr.hmm.baum_welch import train_baum_welch

        hmms = train_viterbi(takes, states, sizes, settings.seed, workers)
        hmms = train_baum_welch(hmms, takes, BAUM_WELCH_ITERATIONS, workers)
        return Model(*described, hmms, clean_speech=CleanSpeech.fit(takes.all, settings.seed))

    acoustics, count = train_adaptively(takes, cleaner, states, sizes, settings.seed, workers), len(sources)
    presentations = int(np.clip(EPOCHS * count, *PRESENTATIONS)) if settings.epochs is None else settings.epochs * count
    augmenter = Augmenter.build(front_end, cleaner.all, np.random.default_rng(settings.seed))
    acoustics = train_discriminatively(acoustics, takes, augmenter, presentations, settings.seed, workers)
    return Model(*described, acoustics.words, acoustics=acoustics)


def _sizes(counts: Array, cleaner: Takes, settings: TrainSettings) -> tuple[Array, Array]:
    """The number of states in each word, and of Gaussians in each state."""
    sizing = SIZINGS[settings.preset]
    spans = (map(speech_span, takes[:: len(takes) // TAKES_MEASURED + 1]) for takes in cleaner.spectra)
    frames = np.array([np.median([end - start for start, end in word]) for word in spans])
    states = np.clip(np.rint(frames / sizing.frames_per_state).astype(int), FEWEST_STATES, MOST_STATES)
    mixtures = np.clip(counts // sizing.takes_per_gaussian, FEWEST_GAUSSIANS, sizing.most_gaussians)
    states[:], mixtures[:] = settings.states or states, settings.mixtures or mixtures
    return states, np.r_[SILENCE_GAUSSIANS, np.repeat(mixtures, states)]
