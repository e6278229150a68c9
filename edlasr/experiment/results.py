"""Stage 6: score every system in every condition into results.json, and make the reports."""

import hashlib
import json
from collections.abc import Iterator

from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.noise import seeded
from edlasr.corpus.tables import read_spellings, read_table
from edlasr.evaluation.report import REPORT_FILES, Mistake, write_reports
from edlasr.evaluation.results import Results
from edlasr.evaluation.significance import interval, p_value
from edlasr.evaluation.tables import Row
from edlasr.evaluation.wer import score
from edlasr.experiment.description import describe
from edlasr.experiment.inputs import Inputs, Run
from edlasr.experiment.layout import Condition
from edlasr.experiment.systems import System
from edlasr.files import digest, read_text, write_text
from edlasr.recognition.clips import load_clips
from edlasr.recognition.environment import Environment
from edlasr.recognition.saved import Saved

MISTAKES_SHOWN = 6
OUTPUTS = ("results.json", "setup.json", *REPORT_FILES)


def score_and_report(inputs: Inputs, command: str) -> None:
    rows = [row for run in inputs.runs for condition in inputs.conditions for row in _rows(inputs, run, condition)]
    lines = ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    write_text(inputs.folder / "results.json", f"[\n{lines}\n]\n")
    write_text(inputs.folder / "setup.json", json.dumps(describe(inputs, command), ensure_ascii=False, indent=1) + "\n")
    write_reports(inputs.folder, Results.read(inputs.folder), _mistakes(inputs.runs[0], inputs.featured))


def _rows(inputs: Inputs, run: Run, condition: Condition) -> Iterator[Row]:
    layout, folder = run.layout, run.layout.data("test", condition)
    references, spellings = read_table(folder / "text"), read_spellings(layout.data("train"))
    audio = hashlib.sha256(repr([digest(one.source) for one in read_datadir(folder, True)]).encode()).hexdigest()[:16]
    scores = {
        one.name: score(references, read_table(layout.hypotheses(one.name, condition))) for one in run.settings.chosen
    }
    for role, system in run.settings.chosen_by_role.items():
        own = scores[system.name]
        plain = {one.name for one in run.settings.chosen if one.model == system.model and not one.environment}
        others = {"baseline", system.control, *plain} & set(scores) - {system.name}
        row: Row = {
            "system": system.name,
            "role": role,
            "noise": condition.noise,
            "snr": condition.snr if condition.snr is None or condition.snr % 1 else int(condition.snr),
            "kind": inputs.conditions[condition],
            "seed": run.settings.seed,
            "errors": own.errors,
            "words": own.words,
            "wer": round(own.wer, 4),
            "interval": [round(end, 2) for end in interval(own)],
            "p_against": {other: p_value(own, scores[other]) for other in sorted(others)},
            "isolated": own.is_isolated,
            "synthetic": inputs.corpus is None,
            "audio": audio,
            "confusions": [
                [*(spellings.get(word, word) for word in pair), count] for pair, count in own.confusions.most_common()
            ],
        }
        yield row | (_environment(run, system, condition, condition == inputs.featured) if system.environment else {})


def _environment(run: Run, system: System, condition: Condition, featured: bool) -> Row:
    layout = run.layout
    model = Saved.load(layout.model(system.model)).model
    environment = Environment.load(layout.environment(system, condition), model)
    row: Row = {"used": environment.used, "learnt_room": environment.room()}
    if system.environment == "learnt":
        learnt = environment.learnt
        row |= {
            "kept": learnt.kept,
            "share": learnt.share if learnt.kept == "mce" else 0.0,
            "held_out": learnt.held_out,
            "confusable": [model.spelt(word) for word in learnt.confusable],
        }
        if featured:
            spectra = environment.spectra(model, load_clips(layout.features(system.model, "dev", condition)))
            row["spectra"] = {name: [round(float(db), 2) for db in bands] for name, bands in spectra.items()}
            row |= json.loads(read_text(layout.curve(system.name, condition)))
    return row


def _mistakes(run: Run, condition: Condition) -> list[Mistake]:
    """Some of the last system's."""
    folder = run.layout.data("test", condition)
    heard, spellings = (
        read_table(run.layout.hypotheses(run.settings.chosen[-1].name, condition)),
        read_spellings(folder),
    )
    wrong = [one for one in read_datadir(folder, True) if heard[one.id] != " ".join(one.words or ())]
    chosen = [wrong[i] for i in seeded(run.settings.seed, "mistakes").permutation(len(wrong))[:MISTAKES_SHOWN]]
    pairs = [
        [" ".join(spellings.get(word, word) for word in words) for words in (one.words or (), heard[one.id].split())]
        for one in chosen
    ]
    return [Mistake(one.id, said, taken_for, one.read()) for one, (said, taken_for) in zip(chosen, pairs, strict=True)]
