"""The presets: how each sizes its word models, trains them, and enrols words and voices."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edlasr.acoustic.plain import PlainGmm
from edlasr.acoustic.protocol import AcousticModel
from edlasr.acoustic.vts import VtsGmm
from edlasr.arrays import Array
from edlasr.errors import UserError
from edlasr.features.cepstra import Cepstra
from edlasr.features.frontend import COLUMNS
from edlasr.gmm.models import WordModels
from edlasr.hmm.graph import WordGraph
from edlasr.hmm.topology import SILENCE
from edlasr.training.adaptive import AdaptiveTrainer
from edlasr.training.augment import Augmenter, Variety
from edlasr.training.clean_speech import fit_clean_speech
from edlasr.training.examples import Example, TrainingSet
from edlasr.training.fetching import load_encoder
from edlasr.training.flat_start import first_alignment
from edlasr.training.hybrid import add_network
from edlasr.training.mmi import MmiTrainer
from edlasr.training.plan import TrainingPlan
from edlasr.training.pretrained import add_head, add_takes
from edlasr.training.settings import MAX_STATES, MAX_WORDS, TrainSettings
from edlasr.training.viterbi import train_viterbi
from edlasr.training.voice import adapt_plain_to_voice, adapt_vts_to_voice
from edlasr.workers import Workers, subsample

MIN_STATES, MIN_GAUSSIANS = 5, 2
SILENCE_GAUSSIANS, FAST_MATCH_SILENCE_GAUSSIANS = 16, 4
NEW_WORD_HANDICAP = 1.0  # per frame: discriminative training has lowered the other words' likelihoods
MAX_HYBRID_WORDS = 1000  # the network's last layer grows with them
MAX_ROOM_COPIES = 10_000
EPOCHS = 3.5
SMALL_EPOCHS, SMALL_PRESENTED_WORDS = 5, 14_000  # a small corpus gets more epochs, up to this many words
PRESENTED_WORDS = (4000, 30_000)  # the fewest and the most that the default epochs amount to


@dataclass(frozen=True)
class Preset:
    """`c0` takes the place of log energy. A word gets a state for each `frames_per_state` of its median length, and
    a Gaussian in each state for every `takes_per_gaussian` times that it was said.

    Strings and takes that are cut tight have `tight_frames_per_state` instead. In those, a quick word has no silence
    to borrow frames from.

    Enrolment calls `adapt_to_voice` and `add_words`, and then any `add_takes` with all of its takes.
    """

    c0: bool
    augments: bool
    max_words: int
    frames_per_state: float
    tight_frames_per_state: float
    takes_per_gaussian: int
    max_gaussians: int
    prior_frames: float
    baum_welch: int
    fit: Callable[[TrainingPlan], AcousticModel]
    add_words: Callable[[Any, TrainingPlan, Sequence[int]], AcousticModel]
    adapt_to_voice: Callable[[Any, Sequence[Example], Workers], AcousticModel]
    add_takes: Callable[[Any, Sequence[Example], TrainSettings, Workers], AcousticModel] | None = None

    def plan(
        self,
        examples: Sequence[Example],
        words: Sequence[str],
        graph: WordGraph,
        settings: TrainSettings,
        workers: Workers,
        noises: Sequence[Array] = (),
    ) -> TrainingPlan:
        """`noises` are spectra of recorded noise, for varying the takes."""
        in_order = sorted(
            (replace(one, spectrum=_own_columns(one.spectrum)) for one in examples), key=lambda one: one.words
        )
        takes = TrainingSet(in_order, words, Cepstra(self.c0, settings.cmn), self.prior_frames)
        data = takes
        cleaner = takes.cleaner_half
        augmenter = None
        between_pauses = graph.is_one_word
        if self.augments:
            rng = np.random.default_rng(settings.seed)
            sources = cleaner.examples
            augmenter = Augmenter.build(
                [one.spectrum for one in sources], list(map(_own_columns, noises)), Variety(), rng
            )
            between_pauses &= not augmenter.adds_pauses
            if settings.augment and between_pauses:
                copies = _room_copies(sources, augmenter, rng)
                data = replace(takes, examples=sorted([*in_order, *copies], key=lambda one: one.words))
                cleaner = data.cleaner_half
        spans, lengths = first_alignment(cleaner, workers)
        frames_per_state = self.frames_per_state if between_pauses else self.tight_frames_per_state
        states = np.rint(lengths / frames_per_state).astype(int).clip(MIN_STATES, MAX_STATES)
        mixtures = np.clip(takes.occurrences // self.takes_per_gaussian, MIN_GAUSSIANS, self.max_gaussians)
        states[:] = settings.states or states
        mixtures[:] = settings.mixtures or mixtures
        return TrainingPlan(
            takes=takes,
            augmenter=augmenter,
            data=data,
            cleaner=cleaner,
            spans=spans,
            states=states,
            sizes=np.concatenate([[SILENCE_GAUSSIANS], np.repeat(mixtures, states)]),
            graph=graph,
            settings=settings,
            baum_welch=self.baum_welch if settings.baum_welch is None else settings.baum_welch,
            workers=workers,
            noises=noises,
            whole_takes=examples,
        )


def _own_columns(spectrum: Array) -> Array:
    """What Gaussians are trained on, without any further view that the front end gives."""
    return np.ascontiguousarray(spectrum[:, :COLUMNS])


def _room_copies(examples: Sequence[Example], augmenter: Augmenter, rng: np.random.Generator) -> list[Example]:
    """With these, maximum likelihood gives some Gaussians to reverberant speech. MMI could not move them so far.

    Strings and tight takes get none: they have no pauses to tell a tail from, so it would lengthen the words.
    """
    chosen = subsample(examples, MAX_ROOM_COPIES)
    return [replace(one, spectrum=augmenter.reverberate(one.spectrum, rng)) for one in chosen]


def _plain_models(plan: TrainingPlan) -> WordModels:
    from edlasr.training.baum_welch import train_baum_welch

    models = train_viterbi(plan.data, plan.initial_models(), plan.sizes, plan.settings.seed, plan.workers)
    return train_baum_welch(plan.data, models, plan.baum_welch, plan.workers)


def _fit_paper(plan: TrainingPlan) -> PlainGmm:
    return PlainGmm(_plain_models(plan), plan.data.cepstra, fit_clean_speech(plan.data.examples, plan.settings.seed))


def _add_paper_words(acoustic: PlainGmm, plan: TrainingPlan, chosen: Sequence[int]) -> PlainGmm:
    """`chosen` are the words of the plan that are added."""
    models = acoustic.word_models.extended(_plain_models(plan).subset(chosen))
    return PlainGmm(models, acoustic.cepstra, acoustic.clean_speech)


def _adaptive_trainer(plan: TrainingPlan) -> AdaptiveTrainer:
    small = np.ones_like(plan.sizes)
    small[SILENCE] = FAST_MATCH_SILENCE_GAUSSIANS
    start = train_viterbi(plan.cleaner, plan.initial_models(), small, plan.settings.seed, plan.workers)
    return AdaptiveTrainer(plan.data, start, plan.settings.vts, plan.workers)


def _add_best_words(acoustic: VtsGmm, plan: TrainingPlan, chosen: Sequence[int]) -> VtsGmm:
    """The new words are trained by maximum likelihood alone, as there are no takes of the others to compete."""
    old = acoustic.models
    new = _adaptive_trainer(plan).train(plan.sizes, plan.baum_welch, plan.settings.seed)
    handicap = NEW_WORD_HANDICAP if old.drift.any() else 0.0
    fast_match = old.fast_match.extended(_matched(new.fast_match.subset(chosen), old.fast_match, handicap))
    words = old.words.extended(_matched(new.words.subset(chosen), old.words, handicap))
    drift = np.pad(old.drift, [(0, 0), (0, len(words.log_weights) - len(old.words.log_weights))])
    return replace(acoustic, models=replace(old, fast_match=fast_match, words=words, drift=drift))


def _matched(new: WordModels, old: WordModels, handicap: float) -> WordModels:
    """The new words with variances at least as wide, on average, as those that the old ones got from many takes."""
    new_level, old_level = (
        np.log(one.variances[:, one.silence_size :]).mean(axis=1, keepdims=True) for one in (new, old)
    )
    widened = new.with_gaussians(new.means, new.variances * np.exp(np.maximum(old_level - new_level, 0)))
    return replace(widened, log_weights=new.log_weights - np.float32(handicap))


def _fit_best(plan: TrainingPlan) -> VtsGmm:
    takes, settings = plan.takes, plan.settings
    models = _adaptive_trainer(plan).train(plan.sizes, plan.baum_welch, settings.seed)
    words = takes.occurrences.sum()
    presented = max(np.clip(EPOCHS * words, *PRESENTED_WORDS), min(SMALL_EPOCHS * words, SMALL_PRESENTED_WORDS))
    epochs = presented / words if settings.epochs is None else settings.epochs
    trainer = MmiTrainer(plan.graph, plan.augmenter if settings.augment else None, settings.seed)
    acoustic = VtsGmm(models, takes.cepstra, settings.vts)
    return trainer.train(acoustic, takes.examples, math.ceil(epochs * len(takes.examples)), plan.workers)


def _fit_hybrid(plan: TrainingPlan) -> AcousticModel:
    return add_network(_fit_best(plan), plan)


def _fit_pretrained(plan: TrainingPlan) -> AcousticModel:
    encoder = load_encoder(plan.settings.encoder)  # first, so that a failed download costs no training
    return add_head(_fit_best(plan), encoder, plan.whole_takes, plan.noises, plan.settings, plan.workers)


def _refuse_new_words(*_: object) -> AcousticModel:
    raise UserError(
        "a hybrid model cannot take new words, as its network has no outputs for them; "
        "train it again with their takes, or enrol them in a `best` model"
    )


PRESETS = {
    "best": Preset(
        c0=True,
        augments=True,
        max_words=MAX_WORDS,
        frames_per_state=2.1,
        tight_frames_per_state=2.5,
        takes_per_gaussian=10,
        max_gaussians=6,
        prior_frames=20.0,
        baum_welch=1,
        fit=_fit_best,
        add_words=_add_best_words,
        adapt_to_voice=adapt_vts_to_voice,
    ),
    "paper": Preset(
        c0=False,
        augments=False,
        max_words=MAX_WORDS,
        frames_per_state=3.0,
        tight_frames_per_state=3.0,
        takes_per_gaussian=16,
        max_gaussians=8,
        prior_frames=300.0,
        baum_welch=2,
        fit=_fit_paper,
        add_words=_add_paper_words,
        adapt_to_voice=adapt_plain_to_voice,
    ),
}
PRESETS["hybrid"] = replace(PRESETS["best"], max_words=MAX_HYBRID_WORDS, fit=_fit_hybrid, add_words=_refuse_new_words)
PRESETS["pretrained"] = replace(PRESETS["best"], max_words=MAX_HYBRID_WORDS, fit=_fit_pretrained, add_takes=add_takes)
