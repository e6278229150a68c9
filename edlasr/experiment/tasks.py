"""The work of stages 1 to 5 of a recognition recipe, for one seed."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edlasr.compensation.environment import Parameters
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.noise import seeded
from edlasr.corpus.tables import read_spellings, write_table
from edlasr.errors import blame
from edlasr.experiment.denoisers import denoise_datadir, enhancer_for
from edlasr.experiment.inputs import Run
from edlasr.experiment.layout import HELD_OUT, Condition, Layout
from edlasr.experiment.plan import Settings
from edlasr.experiment.systems import DENOISED, System
from edlasr.features.frontend import MODEL_RATE, FrontEnd
from edlasr.files import write_text
from edlasr.jobs import ONE_WORKER, Workers
from edlasr.recognition.clips import Clip, analyse, load_clips, save_clips
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.environment import Environment, adapt, examples_for, objective_of
from edlasr.recognition.model import Model
from edlasr.recognition.saved import Saved
from edlasr.recognition.training import train
from edlasr.training.edl import misclassifications
from edlasr.training.examples import Example

CURVE_FRAMES = 20_000  # about the most frames of test speech that are decoded again after every iteration
NOTICE = "README.txt"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tasks:
    """Tasks read their inputs from the experiment folder and write their results there, wherever they run."""

    run: Run
    conditions: Sequence[Condition]
    workers: Workers

    @property
    def settings(self) -> Settings:
        return self.run.settings

    @property
    def layout(self) -> Layout:
        return self.run.layout

    @property
    def sets(self) -> list[tuple[str, Condition]]:
        return [("train", self.run.training_set), *((split, one) for one in self.conditions for split in HELD_OUT)]

    def features(self, model: str) -> None:
        front_end = FrontEnd.at(MODEL_RATE, self.settings.training(model).denoise)
        for split, condition in self.sets:
            clips = analyse(front_end, read_datadir(self.layout.audio(model, split, condition), True), self.workers)
            save_clips(self.layout.features(model, split, condition), clips)

    def models(self, systems: Sequence[System]) -> None:
        spellings = read_spellings(self.layout.data("train"))
        for name in dict.fromkeys(system.model for system in systems):
            clips = load_clips(self.layout.features(name, "train", self.run.training_set))
            path, settings = self.layout.model(name), self.settings.training(name)
            model = train(clips, spellings, settings, self.workers, checkpoint=path.with_suffix(".checkpoint"))
            Saved(model).save(path)
            gaussians = len(model.acoustic.word_models.log_weights)
            log.info("  %s: %d words, %d Gaussians", path.stem, len(model.words), gaussians)

    def environments(self, systems: Sequence[System]) -> None:
        slowest_first = systems[::-1]  # so that no worker is left waiting at the end
        pairs = [(system, condition) for system in slowest_first if system.environment for condition in self.conditions]
        summaries = self.workers.run([partial(self._adapt, *pair) for pair in pairs], "adapting")
        for (system, condition), summary in zip(pairs, summaries, strict=True):
            level = logging.INFO if system.environment == "learnt" else logging.DEBUG
            log.log(level, "  %s, %s: %s", system.name, condition.name, summary)

    def through_denoiser(self, systems: Sequence[System]) -> None:
        if self.settings.denoised_audio:
            self._denoise(str(self.settings.denoise))
        self.features(DENOISED)
        self.models(systems)
        self.environments(systems)

    def decode(self, featured: Condition) -> None:
        systems = self.settings.chosen
        tasks = [partial(self._follow, one, featured) for one in systems if one.environment == "learnt"]
        tasks += [partial(self._decode, system, condition) for system in systems[::-1] for condition in self.conditions]
        list(self.workers.run(tasks, "decoding"))

    def _denoise(self, name: str) -> None:
        enhance, home = enhancer_for(name, self.layout.data("train")), self.layout.chain(DENOISED)
        for one in self.sets:
            denoise_datadir(enhance, self.layout.data(*one), self.layout.audio(DENOISED, *one), self.workers)
        notice = (
            f"The model in {home / 'models'} does not hold its denoiser, {name}. "
            f"Use it only on audio that was denoised as {home / 'data'} was."
        )
        write_text(home / NOTICE, notice + "\n")
        log.info("  %s", notice)

    def _known_clips(self, model: Model, system: System, split: str, condition: Condition) -> list[Clip]:
        """Those whose words all have models. Stage 0 names any others, and stage 6 counts their errors."""
        clips = load_clips(self.layout.features(system.model, split, condition))
        return [clip for clip in clips if all(word in model.numbers for word in clip.words or ())]

    def _adapt(self, system: System, condition: Condition) -> str:
        model = Saved.load(self.layout.model(system.model)).model
        clips = self._known_clips(model, system, "dev", condition)
        with blame(f"{system.name}, on {self.layout.data('dev', condition)}"):
            environment = adapt(model, clips, self.settings.adapting(system), ONE_WORKER)
        environment.save(self.layout.environment(system, condition))
        return environment.summary(model)

    def _decode(self, system: System, condition: Condition) -> Path:
        """Unlike `edlasr decode`, this does not search for speech that a result leaves out: scoring counts that."""
        model = Saved.load(self.layout.model(system.model)).model
        environment = (
            Environment.load(self.layout.environment(system, condition), model) if system.environment else None
        )
        clips = load_clips(self.layout.features(system.model, "test", condition))
        decoder, path = Decoder.of(model, None, environment), self.layout.hypotheses(system.name, condition)
        write_table(path, {clip.id: model.transcript(decoder.decode(clip.spectrum).words) for clip in clips})
        return path

    def _follow(self, system: System, condition: Condition) -> Path:
        """The paper's Figure 1: accuracy after each iteration, on the clips that MCE saw and on test clips.

        What is used may lie on neither curve, so its accuracy on those test clips is kept too.
        """
        model = Saved.load(self.layout.model(system.model)).model
        learnt = Environment.load(self.layout.environment(system, condition), model).learnt
        dev, test = (examples_for(model, self._known_clips(model, system, split, condition)) for split in HELD_OUT)
        objective = objective_of(model, [*dev, *test])

        def accuracy(examples: Sequence[Example], theta: Parameters | None) -> float:
            return 100 * float((misclassifications(objective, examples, theta, ONE_WORKER)[0] < 0).mean())

        count = round(CURVE_FRAMES * len(test) / max(sum(len(one.spectrum) for one in test), 1))
        sample = [test[i] for i in seeded(self.settings.seed, "curve").permutation(len(test))[:count]]
        sets = {"adaptation": [dev[i] for i in learnt.trained_on], "test": sample}
        curves = {name: [accuracy(own, theta) for theta in learnt.steps] for name, own in sets.items() if own}
        used = accuracy(sample, learnt.theta) if sample else None
        write_text(
            path := self.layout.curve(system.name, condition),
            json.dumps({"accuracy_by_iteration": curves, "accuracy_used": used}),
        )
        return path
