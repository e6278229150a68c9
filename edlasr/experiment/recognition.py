"""The recipes for isolated and connected words: their seven stages, and what each depends on."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

from edlasr.experiment.conditions import make_conditions
from edlasr.experiment.denoisers import CUSTOM, RIVALS, denoise_datadir
from edlasr.experiment.inputs import Inputs
from edlasr.experiment.layout import SEEDS
from edlasr.experiment.results import OUTPUTS, score_and_report
from edlasr.experiment.stages import Stage
from edlasr.experiment.systems import DENOISED, SYSTEMS, System
from edlasr.experiment.tasks import NOTICE, Tasks
from edlasr.files import digest
from edlasr.jobs import Workers
from edlasr.recognition.clips import analyse
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.environment import adapt
from edlasr.recognition.training import train

log = logging.getLogger(__name__)


def stages(inputs: Inputs, command: str, workers: Workers) -> list[Stage]:
    """`command` is what the report gives for repeating the experiment."""
    settings = inputs.settings
    plain = [system for system in settings.chosen if system.model != DENOISED]
    denoised = [system for system in settings.chosen if system.model == DENOISED]
    if settings.denoise and not denoised:
        log.warning("No system uses the denoiser. In `systems`, mpe and mpe+edl stand for any.")

    def for_each_seed(work: Callable[[Tasks], None]) -> Callable[[], None]:
        def run_all() -> None:
            for run in inputs.runs:
                if len(inputs.runs) > 1:
                    log.info(" seed %d", run.settings.seed)
                work(Tasks(run, list(inputs.conditions), workers))

        return run_all

    def models(systems: Sequence[System]) -> dict[str, object]:
        return {"the model settings": {system.model: settings.training(system.model) for system in systems}}

    def environments(systems: Sequence[System]) -> dict[str, object]:
        return {"the EDL settings": {one.name: settings.adapting(one) for one in systems if one.environment}}

    denoiser = {"the denoiser": (settings.denoise, inputs.denoiser_file and digest(inputs.denoiser_file))}
    names = {one.name.replace(DENOISED, family) for one in SYSTEMS for family in (DENOISED, CUSTOM, *RIVALS)}
    chain_files = ["features/*.npz", "models/mpe.model", "models/for_denoised_audio.model", "env/*/*.env"]
    feature_code, training_code, adapting_code = ([one.__module__] for one in (analyse, train, adapt))
    return [
        Stage(
            "prepare the corpus and its noisy conditions",
            for_each_seed(lambda tasks: make_conditions(inputs, tasks.run, workers)),
            _in_every_seed("data/**/*"),
            [make_conditions.__module__],
            inputs.state(),
        ),
        Stage(
            "features",
            for_each_seed(lambda tasks: tasks.features("paper")),
            _in_every_seed("features/*.npz"),
            feature_code,
            after=[0],
        ),
        Stage(
            "train the word models",
            for_each_seed(lambda tasks: tasks.models(plain)),
            _in_every_seed(*(f"models/{system.model}.model" for system in SYSTEMS)),
            training_code,
            models(plain),
            after=[1],
        ),
        Stage(
            "learn the environments",
            for_each_seed(lambda tasks: tasks.environments(plain)),
            _in_every_seed(*(f"env/{system.name}/*.env" for system in SYSTEMS)),
            adapting_code,
            environments(plain),
            after=[2],
        ),
        Stage(
            "stages 1 to 3 through the denoiser",
            for_each_seed(lambda tasks: tasks.through_denoiser(denoised)) if denoised else None,
            _in_every_seed(
                *(f"{home}/{files}" for home in ("mpe", "denoised") for files in chain_files),
                "denoised/data/**/*",
                f"denoised/{NOTICE}",
            ),
            [*feature_code, *training_code, *adapting_code, denoise_datadir.__module__],
            models(denoised) | environments(denoised) | denoiser,
            after=[0],
        ),
        Stage(
            "decode",
            for_each_seed(lambda tasks: tasks.decode(inputs.featured)),
            _in_every_seed(*(f"decode/{name}/*" for name in sorted(names))),
            [Decoder.__module__, Tasks.__module__],
            {"the systems": settings.chosen},
            after=[3, 4],
        ),
        Stage(
            "score and report",
            partial(score_and_report, inputs, command),
            OUTPUTS,
            [__name__],
            {"the settings": settings, "the command": command},
            after=[5],
        ),
    ]


def _in_every_seed(*patterns: str) -> list[str]:
    return [*patterns, *(f"{SEEDS}/*/{pattern}" for pattern in patterns)]
