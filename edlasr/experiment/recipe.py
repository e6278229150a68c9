"""A recipe with its settings: the jobs that its script queues, and the description that its report gets."""

import logging
import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from edlasr.errors import UserError, require_choice
from edlasr.experiment.config import RECIPES, as_yaml, resolve
from edlasr.experiment.denoising import Denoising, DenoisingSettings
from edlasr.experiment.facts import corpus_of, facts_of
from edlasr.experiment.folder import Memory
from edlasr.experiment.jobs import Job, JobGraph
from edlasr.experiment.recognition import Recognition
from edlasr.experiment.script import Request, read_script
from edlasr.experiment.settings import Settings
from edlasr.files import digest, short_hash
from edlasr.report.description import DESCRIPTION, Description
from edlasr.report.systems import DENOISED
from edlasr.user_code import UserFunction

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    name: str
    script: Path
    design: Recognition | Denoising
    memory: Memory
    config: str

    @classmethod
    def of(
        cls,
        name: str,
        script: str | None,
        folder: Path,
        config: str | None,
        flags: Mapping[str, Any],
        allow_pipes: bool,
    ) -> Recipe:
        """The settings of a copied `script` lie beside it, in conf/."""
        path = Path(script or RECIPES / name / "run.sh").resolve()
        if name == "denoising":
            denoising, usual, memory = resolve(DenoisingSettings, name, path.parent, folder, config, flags)
            text = as_yaml(denoising, usual, unused=["sentences"] if denoising.speech else [])
            return cls(name, path, Denoising(denoising, folder), memory, text)
        settings, defaults, memory = resolve(Settings, name, path.parent, folder, config, flags)
        if function := UserFunction.named(settings.denoise):
            is_flag = "denoise" in memory.flags
            if not ("denoise" in flags if is_flag else config):  # the folder may be someone else's
                raise UserError(
                    f"{folder}: remembers the denoiser {function}, which is code; "
                    f"if you trust it, name it again with {'--denoise' if is_flag else '--config'}"
                )
            function.load()
        text = as_yaml(settings, defaults, settings.unused_keys)
        return cls(name, path, Recognition(settings, folder, allow_pipes), memory, text)

    def jobs(self, job_of: Callable[[Request], Job], cores: int) -> JobGraph:
        """A command that is queued twice, as the report is for each seed, is one job."""
        common = {"top": self.design.folder, "here": self.script.parent, "recipes": RECIPES, "nj": cores}
        requests: list[Request] = []
        for variables in self.design.variables():
            values = {**variables.values, **{name: str(value) for name, value in common.items()}}
            requests += read_script(self.script, replace(variables, values=values))
        unwanted = set()
        if isinstance(self.design, Recognition):
            settings = self.design.settings
            known = dict.fromkeys([*settings.system_names, *(one.system for one in requests if one.system != "all")])
            for system in settings.systems:
                require_choice("a system", system, list(known))
            unwanted = settings.unwanted_systems
            if settings.denoise and all(system.model != DENOISED for system in settings.chosen):
                log.warning("No built-in system uses the denoiser. In `systems`, mpe and mpe+edl stand for any.")
        wanted = {one.command for one in requests if one.system not in unwanted}
        distinct = {one.command: one for one in sorted(requests, key=lambda one: one.stage.number)}
        graph = JobGraph(list(map(job_of, distinct.values())), lambda job: job.command in wanted)
        if unwanted and all(job.system == "all" for job in graph.jobs):
            raise UserError("systems names nothing to run; those with mpe or cover in their names need --denoise")
        return graph

    def files(self, graph: JobGraph) -> dict[str, bytes]:
        """What the runner itself puts into the experiment, by name."""
        texts = {name: "".join(f"{line}\n" for line in lines).encode() for name, lines in self.design.texts.items()}
        return texts | {DESCRIPTION: self._description(graph).as_json()}

    def _description(self, graph: JobGraph) -> Description:
        digests = defaultdict(set)
        for job in graph.jobs:
            digests[job.command[0]].add(job.code)
        code = {"run.sh": str(digest(self.script)), **{name: short_hash(sorted(own)) for name, own in digests.items()}}
        design = self.design
        if isinstance(design, Denoising):
            conditions = [(noise, "noise") for noise in design.noises]
            synthetic = design.settings.speech is None
            return Description(self.name, self._command(False), self.config, code, synthetic, conditions=conditions)
        return Description(
            recipe=self.name,
            command=self._command(design.allow_pipes),
            config=self.config,
            code=code,
            synthetic=design.settings.corpus is None,
            corpus=corpus_of(design.settings),
            facts=dict(facts_of(design)),
            seeds=design.settings.all_seeds,
            conditions=list(design.conditions.items()),
            featured=design.featured,
            denoiser=design.settings.denoise,
            denoised_system=design.settings.denoised_system,
            published=design.settings.adapt.published and not design.settings.adapt.additions,
        )

    def _command(self, allow_pipes: bool) -> str:
        """The quotes around END keep the shell out of the settings, none of whose lines is that word alone."""
        words = ["edlasr", "recipe", self.name, "--config", "experiment.yaml", "--exp", "exp/repeated"]
        if digest(self.script) != digest(RECIPES / self.name / "run.sh"):
            words += ["--script", str(self.script)]
        if allow_pipes:
            words.append("--allow-pipes")
        return f"cat >experiment.yaml <<'END'\n{self.config}END\n{shlex.join(words)}"
