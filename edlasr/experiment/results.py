"""Stage 6: score every system in every condition into results.json, and make the reports from that."""

import json
from collections.abc import Iterator
from importlib.metadata import version

from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.noise import seeded
from edlasr.corpus.tables import read_spellings, read_table
from edlasr.evaluation import plots
from edlasr.evaluation.page import Mistake, render_page
from edlasr.evaluation.significance import interval, p_value
from edlasr.evaluation.tables import Row, as_markdown, result_tables
from edlasr.evaluation.wer import score
from edlasr.experiment.conditions import Inputs
from edlasr.experiment.plan import Condition
from edlasr.features.frontend import MODEL_RATE, band_centres
from edlasr.files import read_text, write_bytes, write_text
from edlasr.recognition.clips import load_clips
from edlasr.recognition.environment import Environment
from edlasr.recognition.saved import Saved

MISTAKES_SHOWN = 6
PLOTS = ("wer", "convergence", "environment", "confusions")
OUTPUTS = ("results.json", "RESULTS.md", "report.html", *(f"plots/{name}.png" for name in PLOTS))


def score_and_report(inputs: Inputs, featured: Condition) -> None:
    """`featured` is the condition whose learning curves, spectra and errors are shown."""
    root = inputs.layout.root
    rows = [row for condition in inputs.conditions for row in _rows(inputs, condition, condition == featured)]
    write_text(root / "results.json", "[\n" + ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows) + "\n]\n")
    rows = json.loads(read_text(root / "results.json"))
    shown = [row for row in rows if (row["noise"], row["snr"]) == (featured.noise, featured.snr)]
    figures = {"wer": plots.wer_by_snr(rows)}
    if learners := [row for row in shown if "accuracy_by_iteration" in row]:
        figures["convergence"] = plots.convergence(learners)
        figures["environment"] = plots.environment_spectra(learners, band_centres(MODEL_RATE))
    figures["confusions"] = plots.confusion_matrix(shown[-1])
    for name, figure in figures.items():
        write_bytes(root / "plots" / f"{name}.png", figure.png)
    tables, footer = result_tables(rows), f"Made by edlasr {version('edlasr')} from results.json."
    images = "".join(f"![{figure.title}](plots/{name}.png)\n\n" for name, figure in figures.items())
    write_text(root / "RESULTS.md", f"# Results\n\n{as_markdown(tables)}\n## Plots\n\n{images}{footer}\n")
    write_text(
        root / "report.html", render_page(tables, figures.values(), shown[-1], _mistakes(inputs, featured), footer)
    )


def _rows(inputs: Inputs, condition: Condition, featured: bool) -> Iterator[Row]:
    layout, systems = inputs.layout, inputs.settings.chosen
    references, spellings = read_table(layout.data("test", condition) / "text"), read_spellings(layout.data("train"))
    heard = {system.name: read_table(layout.hypotheses(system, condition)) for system in systems}
    scores = {name: score(references, hypotheses) for name, hypotheses in heard.items()}
    for system in systems:
        own, others = scores[system.name], {"baseline", system.control} & set(scores) - {system.name}
        row: Row = {
            "system": system.name,
            "noise": condition.noise,
            "snr": condition.snr if condition.snr is None or condition.snr % 1 else int(condition.snr),
            "errors": own.errors,
            "words": own.words,
            "wer": round(own.wer, 4),
            "interval": [round(end, 2) for end in interval(own)],
            "p_against": {other: p_value(own, scores[other]) for other in sorted(others)},
            "isolated": own.is_isolated,
            "synthetic": inputs.corpus is None,
            "confusions": [
                [*(spellings.get(word, word) for word in pair), count] for pair, count in own.confusions.most_common()
            ],
        }
        if system.environment == "learnt":
            model = Saved.load(layout.model(system.model)).model
            environment = Environment.load(layout.environment(system, condition), model)
            row |= {
                "kept": environment.learnt.kept,
                "confusable": [model.spelt(w) for w in environment.learnt.confusable],
            }
            if featured:
                spectra = environment.spectra(model, load_clips(layout.features(system.model, "dev", condition)))
                row["spectra"] = {name: [round(float(db), 2) for db in bands] for name, bands in spectra.items()}
                row["accuracy_by_iteration"] = json.loads(read_text(layout.curve(system, condition)))
        yield row


def _mistakes(inputs: Inputs, condition: Condition) -> list[Mistake]:
    folder = inputs.layout.data("test", condition)
    heard, spellings = (
        read_table(inputs.layout.hypotheses(inputs.settings.chosen[-1], condition)),
        read_spellings(folder),
    )
    wrong = [one for one in read_datadir(folder, True) if heard[one.id] != " ".join(one.words or ())]
    chosen = [wrong[i] for i in seeded(inputs.settings.seed, "mistakes").permutation(len(wrong))[:MISTAKES_SHOWN]]
    pairs = [
        [" ".join(spellings.get(word, word) for word in words) for words in (one.words or (), heard[one.id].split())]
        for one in chosen
    ]
    return [Mistake(one.id, said, taken_for, one.read()) for one, (said, taken_for) in zip(chosen, pairs, strict=True)]
