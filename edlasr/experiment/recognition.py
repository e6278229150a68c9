"""The recipes for isolated and connected words: their seven stages, and the work of stages 1 to 5."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.noise import seeded
from edlasr.corpus.tables import read_spellings, write_table
from edlasr.experiment.conditions import HELD_OUT, Inputs, make_conditions
from edlasr.experiment.plan import CLEAN, SYSTEMS, Condition, Layout, Settings, System
from edlasr.experiment.results import OUTPUTS, score_and_report
from edlasr.experiment.stages import Stage
from edlasr.features.frontend import MODEL_RATE, FrontEnd
from edlasr.files import write_text
from edlasr.jobs import ONE_WORKER, Workers
from edlasr.recognition.clips import Clip, analyse, load_clips, save_clips
from edlasr.recognition.decoding import Decoder, transcribe
from edlasr.recognition.environment import Environment, adapt, examples_for, objective_of
from edlasr.recognition.model import Model
from edlasr.recognition.saved import Saved
from edlasr.recognition.training import train
from edlasr.training.edl import misclassifications

CURVE_FRAMES = 20_000  # about the most frames of test speech that are decoded again after every iteration

log = logging.getLogger(__name__)


def stages(inputs: Inputs, workers: Workers) -> list[Stage]:
    settings = inputs.settings
    run = _Run(settings, inputs.layout, inputs.conditions, workers)
    plain = [system for system in settings.chosen if system.model != "mpe"]
    denoised = [system for system in settings.chosen if system.model == "mpe"]

    def models(systems: Sequence[System]) -> dict[str, object]:
        return {"the model settings": {system.model: settings.training(system.model) for system in systems}}

    def environments(systems: Sequence[System]) -> dict[str, object]:
        return {"the EDL settings": {one.name: settings.adapting(one) for one in systems if one.environment}}

    def through_denoiser() -> None:
        run.features("mpe")
        run.models(denoised)
        run.environments(denoised)

    model_files = [f"models/{system.model}.model" for system in SYSTEMS]
    feature_code, training_code, adapting_code = ([one.__module__] for one in (analyse, train, adapt))
    return [
        Stage(
            "prepare the corpus and its noisy conditions",
            partial(make_conditions, inputs, workers),
            ["data/**/*"],
            [make_conditions.__module__],
            inputs.state(),
        ),
        Stage("features", partial(run.features, "paper"), ["features/*.npz"], feature_code, after=[0]),
        Stage("train the word models", partial(run.models, plain), model_files, training_code, models(plain), [1]),
        Stage(
            "learn the environments",
            partial(run.environments, plain),
            [f"env/{system.name}/*.env" for system in SYSTEMS],
            adapting_code,
            environments(plain),
            after=[2],
        ),
        Stage(
            "stages 1 to 3 through the MPE front end",
            through_denoiser if denoised else None,
            ["mpe/features/*.npz", "mpe/models/mpe.model", "mpe/env/*/*.env"],
            feature_code + training_code + adapting_code,
            models(denoised) | environments(denoised),
            after=[0],
        ),
        Stage(
            "decode",
            run.decode,
            [f"decode/{system.name}/*" for system in SYSTEMS],
            [transcribe.__module__],
            {"the systems": settings.chosen},
            after=[3, 4],
        ),
        Stage(
            "score and report", partial(score_and_report, inputs, run.figure_condition), OUTPUTS, [__name__], after=[5]
        ),
    ]


@dataclass(frozen=True)
class _Run:
    """Tasks read their inputs from the experiment folder and write their results there, wherever they run."""

    settings: Settings
    layout: Layout
    conditions: Sequence[Condition]
    workers: Workers

    @property
    def figure_condition(self) -> Condition:
        """Where EDL's progress is followed: the first noise, at the SNR nearest to the paper's 10 dB."""
        noisy = [one for one in self.conditions if one != CLEAN] or [CLEAN]
        return min(noisy, key=lambda one: (one.noise != noisy[0].noise, abs((one.snr or 0) - 10)))

    def features(self, model: str) -> None:
        front_end = FrontEnd.at(MODEL_RATE, self.settings.training(model).denoise)
        for split, condition in [("train", CLEAN), *((split, one) for one in self.conditions for split in HELD_OUT)]:
            clips = analyse(front_end, read_datadir(self.layout.data(split, condition), True), self.workers)
            save_clips(self.layout.features(model, split, condition), clips)

    def models(self, systems: Sequence[System]) -> None:
        spellings = read_spellings(self.layout.data("train"))
        for name in dict.fromkeys(system.model for system in systems):
            model = train(
                load_clips(self.layout.features(name, "train")), spellings, self.settings.training(name), self.workers
            )
            Saved(model).save(self.layout.model(name))
            log.info(
                "  %s: %d words, %d Gaussians", name, len(model.words), len(model.acoustic.word_models.log_weights)
            )

    def environments(self, systems: Sequence[System]) -> None:
        pairs = [(system, condition) for system in systems if system.environment for condition in self.conditions]
        summaries = self.workers.run([partial(self._adapt, *pair) for pair in pairs], "adapting")
        for (system, condition), summary in zip(pairs, summaries, strict=True):
            log.log(
                logging.INFO if system.environment == "learnt" else logging.DEBUG,
                "  %s, %s: %s",
                system.name,
                condition.name,
                summary,
            )

    def decode(self) -> None:
        systems = self.settings.chosen
        tasks = [partial(self._follow, one, self.figure_condition) for one in systems if one.environment == "learnt"]
        tasks += [partial(self._decode, system, condition) for system in systems[::-1] for condition in self.conditions]
        list(self.workers.run(tasks, "decoding"))

    def _known_clips(self, model: Model, system: System, split: str, condition: Condition) -> list[Clip]:
        """Those whose words all have models. Stage 0 names any others, and stage 6 counts their errors."""
        clips = load_clips(self.layout.features(system.model, split, condition))
        return [clip for clip in clips if all(word in model.numbers for word in clip.words or ())]

    def _adapt(self, system: System, condition: Condition) -> str:
        model = Saved.load(self.layout.model(system.model)).model
        clips = self._known_clips(model, system, "dev", condition)
        environment = adapt(model, clips, self.settings.adapting(system), ONE_WORKER)
        environment.save(self.layout.environment(system, condition))
        return environment.summary(model)

    def _decode(self, system: System, condition: Condition) -> Path:
        model = Saved.load(self.layout.model(system.model)).model
        environment = (
            Environment.load(self.layout.environment(system, condition), model) if system.environment else None
        )
        clips = load_clips(self.layout.features(system.model, "test", condition))
        path = self.layout.hypotheses(system, condition)
        write_table(path, transcribe(Decoder.of(model, None, environment), clips, False, ONE_WORKER))
        return path

    def _follow(self, system: System, condition: Condition) -> Path:
        """The paper's Figure 1: accuracy after each iteration, on the clips that MCE saw and on test clips."""
        model = Saved.load(self.layout.model(system.model)).model
        environment = Environment.load(self.layout.environment(system, condition), model)
        dev, test = (examples_for(model, self._known_clips(model, system, split, condition)) for split in HELD_OUT)
        count = round(CURVE_FRAMES * len(test) / max(sum(len(one.spectrum) for one in test), 1))
        sample = seeded(self.settings.seed, "curve").permutation(len(test))[:count]
        sets = {"adaptation": [dev[i] for i in environment.learnt.trained_on], "test": [test[i] for i in sample]}
        objective, steps = objective_of(model, [*dev, *test]), environment.learnt.steps
        curves = {
            name: [
                100 * float((misclassifications(objective, chosen, theta, ONE_WORKER)[0] < 0).mean()) for theta in steps
            ]
            for name, chosen in sets.items()
            if chosen
        }
        write_text(path := self.layout.curve(system, condition), json.dumps(curves))
        return path
