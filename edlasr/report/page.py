"""The reports of a recognition experiment: RESULTS.md, and report.html with its pictures and sounds inside it."""

import base64
import re
from collections.abc import Mapping, Sequence
from textwrap import indent

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from edlasr.evaluation.drawing import Plot, colour
from edlasr.evaluation.tables import Table, as_markdown, markdown_text, split_columns
from edlasr.report.export import markdown_image
from edlasr.report.mistakes import Mistake
from edlasr.report.results import Results, Setup
from edlasr.report.summary import finding

# How many digits of page.html's printed tables fit across A4, and into one cell, in DejaVu Sans, which is a wide font.
PRINTED_WIDTH = 106
PRINTED_CELL_WIDTH = 20

_RIGHT_TO_LEFT = r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]+"

TITLE = "Speech recognition in noise"
INTRODUCTION = (
    "Each system recognised the same test recordings. The word error rate is the words that it got wrong, missed or "
    "added, for every hundred spoken. Environmental discrimination learning (EDL) learns the noise, the microphone and "
    "the like from a labelled adaptation set, which is apart from the test set."
)


def markdown_page(results: Results, tables: Mapping[str, Table], plots: Mapping[str, Plot]) -> str:
    setup = results.setup
    headline, *details = finding(results)
    parts = [
        f"# {TITLE}{results.speech}\n",
        f"**{markdown_text(headline)}** {markdown_text(' '.join(details))}".rstrip() + "\n",
        *(f"**Warning:** {markdown_text(warning)}\n" for warning in setup.warnings),
        f"{INTRODUCTION}\n",
        as_markdown([tables["wer"]]),
        "## The systems\n",
        "".join(
            _item(name, system.summary) + (indent(_fenced("sh", system.command), "  ") if system.command else "")
            for name, system in setup.systems.items()
        ),
        "## The experiment\n",
        "".join(_item(topic, text) for topic, text in _all_facts(setup).items()),
        _fenced("sh", setup.command),
        *(as_markdown([table]) for name, table in tables.items() if name != "wer"),
        "## Plots\n",
        *(markdown_image(name, plot) for name, plot in plots.items()),
        "## All settings\n",
        _fenced("yaml", setup.config),
    ]
    return "\n".join(parts)


def _item(name: str, text: str) -> str:
    return f"- **{markdown_text(name)}**: {markdown_text(text)}\n"


def _fenced(language: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}\n"


def _all_facts(setup: Setup) -> dict[str, str]:
    version = f"edlasr {setup.version}. The digest of the code that ran is {setup.code_digest}."
    return setup.facts | {"Date": setup.date, "Version": version}


def html_page(
    results: Results, tables: Mapping[str, Table], plots: Mapping[str, Plot], mistakes: Sequence[Mistake]
) -> str:
    """The `mistakes` are the headline system's, in the featured condition."""
    templates = Environment(loader=PackageLoader("edlasr.report", "."), autoescape=True, undefined=StrictUndefined)
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    templates.filters["isolated"] = _isolated
    shown = results.featured[results.headline_system]
    return templates.get_template("page.html").render(
        title=TITLE + results.speech,
        introduction=INTRODUCTION,
        finding=finding(results),
        setup=results.setup,
        facts=_all_facts(results.setup),
        colours={system: colour(results.style(system)) for system in results.systems},
        tables=tables,
        printed={name: split_columns(table, PRINTED_WIDTH, PRINTED_CELL_WIDTH) for name, table in tables.items()},
        plots=plots,
        mistakes=mistakes,
        whose=f"{shown.system}, {results.featured_label}",
        most_confused=max((count for *_, count in shown.confusions), default=0),
    )


def _isolated(text: str) -> Markup:
    """English that may hold Arabic or Hebrew names, which would otherwise draw the numbers beside them along."""
    phrase = rf"{_RIGHT_TO_LEFT}([ \u200c\u200d]+{_RIGHT_TO_LEFT})*"
    return Markup(re.sub(phrase, r"<bdi>\g<0></bdi>", str(escape(text))))
