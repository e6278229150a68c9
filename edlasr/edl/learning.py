"""Environmental discrimination learning: start, choose the confusable words, descend, and cross-validate the step."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edlasr.arrays import Array
from edlasr.compensation.environment import Parameters
from edlasr.edl.descent import descend, free_steps
from edlasr.edl.environment import Learnt
from edlasr.edl.folds import folds_by_speaker
from edlasr.edl.margins import misclassifications, rescored
from edlasr.edl.mce import Objective, loss
from edlasr.edl.settings import AdaptSettings
from edlasr.hmm.graph import Words
from edlasr.training.examples import Example
from edlasr.workers import Workers, subsample

FOLDS = 3
FOLD_START = 50  # examples that the start of a fold is fitted on
MAX_HELD_OUT = 160  # examples that are scored in each fold
SHARES = {"start": 0.0, "half of mce": 0.5, "mce": 1.0}  # the candidates: how much of MCE's step each takes
FULL_STEP_LOSS = 0.03  # under this the steps shrink: GPD scales its gradients up, and would chase the few near errors
STANDARD_ERRORS = 2.0  # of a clear difference


def learn(objective: Objective, examples: Sequence[Example], settings: AdaptSettings, workers: Workers) -> Learnt:
    """With no iterations this is the maximum-likelihood start, unchecked. The check's folds also give MCE's step."""
    free_steps(objective, settings)  # refuses parameters that the model lacks, before any work
    start = objective.start(examples)
    if settings.method == "vts":
        return Learnt("vts", [start], [], [], {}, control=objective.control(start))
    if not settings.iterations:
        return Learnt("start", [start], [], [], {})
    margins, competitors = misclassifications(objective, examples, start, workers)
    fit = _Fit(objective, examples, competitors, loss(margins, settings), settings)
    everything = list(range(len(examples)))
    if "check" not in settings.additions:
        return fit.on(everything, start)
    folds = workers.map(fit.without, folds_by_speaker(examples, FOLDS), "MCE/GPD")
    fits, by_fold = zip(*folds, strict=True)
    steps = [_moved_like(fits, iteration, start) for iteration in range(settings.iterations + 1)]
    learnt = Learnt("mce", steps, *fit.confusable_among(everything), {})
    losses = {name: np.concatenate([fold[name] for fold in by_fold]) for name in by_fold[0]}
    chosen = choose(losses)
    return replace(
        learnt,
        kept="mce" if SHARES.get(chosen) else chosen,
        control=objective.control(start) if chosen == "vts" else None,
        share=SHARES.get(chosen, 0.0),
        held_out={name: float(own.mean()) for name, own in losses.items()},
    )


def _moved_like(fits: Sequence[Learnt], iteration: int, start: Parameters) -> Parameters:
    """The start, plus the mean of the ways that these fits had gone from their own starts by this iteration."""
    return {
        name: value + np.mean([fit.steps[iteration][name] - fit.steps[0][name] for fit in fits], axis=0)
        for name, value in start.items()
    }


def choose(losses: dict[str, Array]) -> str:
    """The candidate to keep, from each one's loss on every held-out example.

    A doubtful step is halved and not discarded: all of it is taken only if that clearly beats no environment. Each
    fold learns from fewer speakers than the folds' mean, and so understates what MCE is worth. The bare start is
    therefore kept only if it clearly beats every other candidate.
    """
    others = [name for name in losses if name != "start"]
    if all(_is_clearly_lower(losses["start"], losses[name]) for name in others):
        return "start"
    lowest = min(others, key=lambda name: losses[name].mean())
    return "half of mce" if lowest == "mce" and not _is_clearly_lower(losses["mce"], losses["none"]) else lowest


def _is_clearly_lower(losses: Array, others: Array) -> bool:
    gains = others - losses
    return bool(gains.mean() > STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)))


@dataclass(frozen=True, eq=False)
class _Fit:
    """`competitors` and `losses` are each example's, at the start. They choose the confusable words."""

    objective: Objective
    examples: Sequence[Example]
    competitors: Sequence[Sequence[Words]]
    losses: Array
    settings: AdaptSettings

    def without(self, fold: Sequence[int]) -> tuple[Learnt, dict[str, Array]]:
        """The fit to the other examples, and the loss of each of its candidates on those of the fold."""
        others = sorted(set(range(len(self.examples))) - set(fold))
        learnt = self.on(
            others, self.objective.start([self.examples[index] for index in subsample(others, FOLD_START)])
        )
        unseen = [(self.examples[index], self.competitors[index]) for index in subsample(fold, MAX_HELD_OUT)]
        candidates = {"none": None} | {name: learnt.part_way(share) for name, share in SHARES.items()}
        if control := self.objective.control(learnt.steps[0]):
            candidates["vts"] = control
        return learnt, {
            name: loss(rescored(self.objective, unseen, theta), self.settings) for name, theta in candidates.items()
        }

    def confusable_among(self, chosen: list[int]) -> tuple[list[int], list[int]]:
        """The most confusable words of these examples, and the examples that hold any of them."""
        truths = [self.examples[i].words for i in chosen]
        nearest = [next(iter(self.competitors[i]), self.examples[i].words) for i in chosen]
        confusable = confusable_words(truths, nearest, self.losses[chosen], self.settings.word_count)
        return confusable, [i for i, truth in zip(chosen, truths, strict=True) if not set(truth).isdisjoint(confusable)]

    def on(self, chosen: list[int], start: Parameters) -> Learnt:
        confusable, trained_on = self.confusable_among(chosen)
        settings = self.settings
        if "shrinking" in settings.additions:
            caution = min(self.losses[trained_on].sum() / max(len(trained_on), 1) / FULL_STEP_LOSS, 1)
            settings = replace(settings, step=settings.step * float(caution))
        descent = descend(
            self.objective, [(self.examples[i], self.competitors[i]) for i in trained_on], start, settings
        )
        return Learnt("mce", [start, *descent], confusable, trained_on, {})


def confusable_words(truths: Sequence[Words], competitors: Sequence[Words], losses: Array, count: int) -> list[int]:
    """The spoken words with the most loss: their own, and some of what they cause in a competitor.

    The second part is capped, because in heavy noise a few words attract every error while making none.
    """
    own: defaultdict[int, float] = defaultdict(float)
    caused: defaultdict[int, float] = defaultdict(float)
    for truth, competitor, one_loss in zip(truths, competitors, losses, strict=True):
        for word in Counter(truth) - Counter(competitor):
            own[word] += one_loss
        for word in Counter(competitor) - Counter(truth):
            caused[word] += one_loss
    spoken = sorted({word for truth in truths for word in truth})
    return sorted(spoken, key=lambda word: -own[word] - 0.5 * min(caused[word], 2 * own[word]))[:count]
