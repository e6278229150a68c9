"""From labelled clips to a model, by either preset."""

from collections.abc import Mapping, Sequence

import numpy as np

from edlasr.adaptation.augment import Augmenter
from edlasr.adaptation.feature_vts import CleanSpeech
from edlasr.adaptation.mmi import train_discriminatively
from edlasr.adaptation.nat import cleaner_half, train_adaptively
from edlasr.arrays import Array
from edlasr.errors import UserError
from edlasr.features.cepstra import Cepstra
from edlasr.features.frontend import MODEL_RATE, FrontEnd
from edlasr.hmm.baum_welch import train_baum_welch
from edlasr.hmm.training import Takes, speech_span, train_viterbi
from edlasr.jobs import Workers
from edlasr.recognition.clips import Source, analyse
from edlasr.recognition.model import Model
from edlasr.recognition.settings import MOST_STATES, MOST_WORDS, TrainSettings

SILENCE_GAUSSIANS = 16
TAKES_PER_GAUSSIAN = 10
MIXTURES = {"paper": (2, 4), "best": (2, 6)}  # the fewest and the most in a state
PAPER_STATES = 12
BAUM_WELCH_ITERATIONS = 1

FRAMES_PER_STATE = 2.5
FEWEST_STATES = 5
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
    takes = Takes(list(by_word.values()), cepstra)
    shown = {word: spellings[word] for word in words if word in spellings}
    described = (settings, front_end, cepstra, tuple(words), shown)

    if settings.preset == "paper":
        states = np.full(len(words), settings.states or PAPER_STATES)
        hmms = train_viterbi(takes, states, _sizes(takes, states, settings), settings.seed, workers)
        hmms = train_baum_welch(hmms, takes, BAUM_WELCH_ITERATIONS, workers)
        return Model(*described, hmms, clean_speech=CleanSpeech.fit(takes.all, settings.seed))

    cleaner = cleaner_half(takes)
    states = np.array([settings.states or _states_for(spectra) for spectra in cleaner.spectra])
    acoustics = train_adaptively(takes, states, _sizes(takes, states, settings), settings.seed, workers)
    count = len(sources)
    presentations = int(np.clip(EPOCHS * count, *PRESENTATIONS)) if settings.epochs is None else settings.epochs * count
    augmenter = Augmenter.build(front_end, cleaner.all, np.random.default_rng(settings.seed))
    acoustics = train_discriminatively(acoustics, takes, augmenter, presentations, settings.seed, workers)
    return Model(*described, acoustics.words, acoustics=acoustics)


def _states_for(spectra: Sequence[Array]) -> int:
    frames = np.median([end - start for start, end in map(speech_span, spectra)])
    return int(np.clip(round(frames / FRAMES_PER_STATE), FEWEST_STATES, MOST_STATES))


def _sizes(takes: Takes, states: Array, settings: TrainSettings) -> Array:
    """The number of Gaussians in each state."""
    chosen = [settings.mixtures or np.clip(n // TAKES_PER_GAUSSIAN, *MIXTURES[settings.preset]) for n in takes.counts]
    return np.r_[SILENCE_GAUSSIANS, np.repeat(chosen, states)]
