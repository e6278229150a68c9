"""The reports of a recognition experiment: RESULTS.md, and report.html with its pictures and sounds inside it."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from edlasr.audio.reading import wav_bytes
from edlasr.audio.samples import Sound
from edlasr.evaluation import plots, result_tables
from edlasr.evaluation.drawing import COLOURS, Plot
from edlasr.evaluation.export import export, exported_files, markdown_image
from edlasr.evaluation.finding import finding
from edlasr.evaluation.results import Results
from edlasr.evaluation.tables import Table, as_csv, as_markdown, markdown_text
from edlasr.files import write_text

TABLES = {
    "wer": result_tables.wer_table,
    "used": result_tables.used_table,
    "significance": result_tables.significance_table,
    "intervals": result_tables.interval_table,
    "confusions": result_tables.confusion_table,
    "pairs": result_tables.pair_table,
}
PLOTS = {"wer": plots.wer_plot, "convergence": plots.convergence_plot, "environment": plots.environment_plot}
LONG_TABLE = "tables/results.csv"
REPORT_FILES = ("RESULTS.md", "report.html", LONG_TABLE, *exported_files(TABLES, [*PLOTS, "confusions"]))

_RIGHT_TO_LEFT = r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]+"

TITLE = "Speech recognition in noise"
INTRODUCTION = (
    "Each system recognised the same test recordings. The word error rate is the words that it got wrong, missed or "
    "added, for every hundred spoken. Environmental discrimination learning (EDL) learns the noise, the microphone and "
    "the like from a labelled adaptation set, which is apart from the test set."
)


@dataclass(frozen=True, eq=False)
class Mistake:
    id: str
    said: str
    heard: str
    sound: Sound

    @property
    def wav(self) -> bytes:
        return wav_bytes(*self.sound)

    @property
    def svg(self) -> str:
        return plots.spectrograms(self.id, {"": self.sound}, (3.6, 1.8)).svgs((3.6, 1.8))[0]


def write_reports(folder: Path, results: Results, mistakes: Sequence[Mistake]) -> None:
    """The `mistakes` are the last system's, in the featured condition."""
    tables = {name: table for name, make in TABLES.items() if (table := make(results))}
    figures = {name: plot for name, draw in PLOTS.items() if (plot := draw(results))}
    if "confusions" in tables:
        figures["confusions"] = plots.confusion_plot(results, tables["confusions"])
    export(folder, tables, figures)
    write_text(folder / LONG_TABLE, as_csv(result_tables.long_table(results)))
    write_text(folder / "RESULTS.md", _markdown(results, tables, figures))
    write_text(folder / "report.html", _page(results, tables, figures, mistakes))


def _markdown(results: Results, tables: Mapping[str, Table], figures: Mapping[str, Plot]) -> str:
    def items(texts: Mapping[str, str]) -> str:
        return "".join(f"- **{markdown_text(name)}**: {markdown_text(text)}\n" for name, text in texts.items())

    def code(language: str, text: str) -> str:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}{language}\n{text.rstrip()}\n{fence}\n"

    setup, (headline, *details) = results.setup, finding(results)
    parts = [
        f"# {TITLE}{results.speech}\n",
        f"**{markdown_text(headline)}** {markdown_text(' '.join(details))}".rstrip() + "\n",
        f"{INTRODUCTION}\n",
        as_markdown([tables["wer"]]),
        "## The systems\n",
        items({name: system["summary"] for name, system in setup["systems"].items()}),
        "## The experiment\n",
        items(setup["facts"] | {"Version": f"edlasr {setup['version']}"}),
        code("sh", setup["command"]),
        *(as_markdown([table]) for name, table in tables.items() if name != "wer"),
        "## Plots\n",
        *(markdown_image(name, plot) for name, plot in figures.items()),
        "## All settings\n",
        code("yaml", setup["config"]),
    ]
    return "\n".join(parts)


def _page(
    results: Results, tables: Mapping[str, Table], figures: Mapping[str, Plot], mistakes: Sequence[Mistake]
) -> str:
    pages = Environment(loader=PackageLoader("edlasr.evaluation", "."), autoescape=True, undefined=StrictUndefined)
    pages.filters["base64"] = lambda content: base64.b64encode(content).decode()
    pages.filters["isolated"] = _isolated
    return pages.get_template("page.html").render(
        title=TITLE + results.speech,
        introduction=INTRODUCTION,
        finding=finding(results),
        setup=results.setup,
        colours={system: COLOURS[results.style(system) % len(COLOURS)] for system in results.systems},
        tables=tables,
        plots=figures,
        mistakes=mistakes,
        whose=f"{results.systems[-1]}, {results.featured_label}",
        most_confused=max((count for *_, count in results.featured[-1]["confusions"]), default=0),
    )


def _isolated(text: str) -> Markup:
    """English that may hold Arabic or Hebrew names, which would otherwise draw the numbers beside them along."""
    phrase = rf"{_RIGHT_TO_LEFT}([ \u200c\u200d]+{_RIGHT_TO_LEFT})*"
    return Markup(re.sub(phrase, r"<bdi>\g<0></bdi>", str(escape(text))))
