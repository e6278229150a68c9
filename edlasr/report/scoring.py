"""The rows of results.json: every system scored in every condition, with what it learnt of the environment."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from edlasr.archive import load_archive
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.tables import read_spellings
from edlasr.edl.environment import FORMAT, Environment
from edlasr.edl.saved import Saved
from edlasr.evaluation.significance import interval, p_value
from edlasr.evaluation.tables import counted
from edlasr.evaluation.wer import Score, score_files
from edlasr.files import digest, short_hash
from edlasr.recognition.model import Model
from edlasr.report.description import Description
from edlasr.report.json_files import read_json
from edlasr.report.layout import Condition, Layout
from edlasr.report.results import Curves, LearntRoom, MceOutcome, ReportedSystem, Result, UsedEnvironment
from edlasr.report.systems import BASELINE


@dataclass(frozen=True)
class SeedScorer:
    """Scores one seed of the experiment in `folder`. What a reader should know of gaps is added to `warnings`."""

    folder: Path
    description: Description
    systems: Mapping[str, ReportedSystem]
    seed: int
    warnings: list[str]

    @property
    def layout(self) -> Layout:
        return self.description.layouts(self.folder)[self.seed]

    @cached_property
    def models(self) -> dict[Path, Model]:
        return {path: Saved.load(path).model for path in self.layout.models()}

    def rows(self) -> Iterator[Result]:
        spellings = read_spellings(self.layout.data("train"))
        for condition, kind in self.description.conditions:
            audio = _audio_digest(self.layout.data("test", condition))
            scores = {name: self._score(name, condition) for name in self.systems}
            for name, own in scores.items():
                low, high = interval(own)
                row = Result(
                    system=name,
                    role=self.systems[name].role,
                    noise=condition.noise,
                    snr=condition.snr,
                    kind=kind,
                    seed=self.seed,
                    errors=own.errors,
                    words=own.words,
                    wer=round(own.wer, 4),
                    interval=(round(low, 2), round(high, 2)),
                    p_against={other: p_value(own, scores[other]) for other in self._controls(name)},
                    isolated=own.is_isolated,
                    synthetic=self.description.synthetic,
                    audio=audio,
                    confusions=[
                        (spellings.get(said, said), spellings.get(heard, heard), count)
                        for (said, heard), count in own.confusions.most_common()
                    ],
                )
                yield self._with_environment(row)

    def _score(self, system: str, condition: Condition) -> Score:
        hypotheses = self.layout.hypotheses(system, condition)
        score = score_files(self.layout.data("test", condition) / "text", hypotheses)
        if score.missing:
            self.warnings.append(
                f"{hypotheses.relative_to(self.folder)} lacks {score.missing} of "
                f"{counted(score.utterances, 'utterance')}; their words count as deleted."
            )
        return score

    def _controls(self, name: str) -> list[str]:
        """The systems that this one is tested against."""
        own = self.systems[name]
        if own.model is None:
            controls = {next(iter(self.systems))}  # the baseline, if there is one
        else:
            controls = {BASELINE, own.control or BASELINE}
            for other, one in self.systems.items():
                is_simpler = one.environment is None or own.environment == "learnt"
                if (one.model == own.model and is_simpler) or one.stands_in_for(own):
                    controls.add(other)
        return sorted(other for other in controls if other in self.systems and other != name)

    def _with_environment(self, row: Result) -> Result:
        path = self.layout.environment(row.system, row.condition)
        if path is None:
            return row
        model_id = load_archive(path, "environment", FORMAT, lambda meta, _: meta["model_id"])
        model = next((one for one in self.models.values() if one.id == model_id), None)
        if model is None:
            self.warnings.append(f"{path.relative_to(self.folder)} is not shown, as its model is not in models/.")
            return row
        environment = Environment.load(path, model)
        room = environment.room()
        row = replace(row, environment=UsedEnvironment(environment.used, LearntRoom(**room) if room else None))
        learnt = environment.learnt
        if self.systems[row.system].environment != "learnt" and len(learnt.steps) == 1:
            return row
        mce = MceOutcome(
            kept=learnt.kept,
            share=learnt.share if learnt.kept == "mce" else 0.0,
            held_out=learnt.held_out,
            confusable=[model.spelt(word) for word in learnt.confusable],
        )
        curves = self.layout.curves(row.system, row.condition)
        return replace(row, mce=mce, curves=read_json(curves, Curves) if curves.is_file() else None)


def _audio_digest(data: Path) -> str:
    return short_hash([digest(utterance.source) for utterance in read_datadir(data, True)])
