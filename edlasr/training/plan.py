"""What the training of every preset starts from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edlasr.arrays import Array
from edlasr.gmm.models import WordModels
from edlasr.hmm.graph import WordGraph
from edlasr.training.augment import Augmenter
from edlasr.training.examples import Example, TrainingSet
from edlasr.training.settings import TrainSettings
from edlasr.training.viterbi import initial_models
from edlasr.workers import Workers


@dataclass(frozen=True)
class TrainingPlan:
    """The data, its cleaner half with a first alignment, and the sizes that follow.

    `data` is the user's `takes` and, if they are varied, reverberant copies of some.
    `states` is for each word, and `sizes` is the number of Gaussians for each state. `graph` is what will be decoded.
    `noises` and `background` are spectra: of recorded noise, and of what must not be taken for a word.
    Long training saves its progress in `checkpoint`. `whole_takes` still have all the columns of their spectra.
    """

    takes: TrainingSet
    augmenter: Augmenter | None
    data: TrainingSet
    cleaner: TrainingSet
    spans: Sequence[Array]
    states: Array
    sizes: Array
    graph: WordGraph
    settings: TrainSettings
    baum_welch: int
    workers: Workers
    noises: Sequence[Array]
    whole_takes: Sequence[Example]
    background: Sequence[Array] = ()
    checkpoint: Path | None = None

    def initial_models(self) -> WordModels:
        return initial_models(self.cleaner, self.spans, self.states, self.workers)
