"""The report of a recognition experiment, from the files of its jobs."""

import logging
from pathlib import Path

from edlasr.errors import UserError
from edlasr.evaluation.tables import as_csv, as_text
from edlasr.report import plots, tables
from edlasr.report.description import DESCRIPTION, Description
from edlasr.report.discovery import find_systems
from edlasr.report.export import exported
from edlasr.report.facts import facts
from edlasr.report.layout import Layout
from edlasr.report.mistakes import sample_mistakes
from edlasr.report.outputs import LONG_TABLE, MARKDOWN, PAGE
from edlasr.report.page import html_page, markdown_page
from edlasr.report.provenance import Provenance
from edlasr.report.results import Results, Setup
from edlasr.report.scoring import SeedScorer
from edlasr.report.summary import finding

log = logging.getLogger(__name__)

TABLE_MAKERS = {
    "wer": tables.wer_table,
    "paper": tables.paper_table,
    "used": tables.used_table,
    "significance": tables.significance_table,
    "intervals": tables.interval_table,
    "confusions": tables.confusion_table,
    "pairs": tables.pair_table,
}
PLOT_MAKERS = {
    "wer": plots.wer_plot,
    "convergence": plots.convergence_plot,
    "environment": plots.environment_plot,
    "confusions": plots.confusion_plot,
}


def report_files(folder: Path, description: Description) -> dict[str, bytes]:
    """The content of each file that applies to this experiment, by its path in `folder`."""
    results = _gather(folder, description)
    for warning in results.setup.warnings:
        log.warning("Warning: %s", warning)
    made_tables = {name: table for name, make in TABLE_MAKERS.items() if (table := make(results))}
    made_plots = {name: plot for name, make in PLOT_MAKERS.items() if (plot := make(results))}
    mistakes = sample_mistakes(Layout(folder), results.featured[results.headline_system])
    return {
        **results.files(),
        **exported(made_tables, made_plots),
        LONG_TABLE: as_csv(tables.long_table(results)).encode(),
        MARKDOWN: markdown_page(results, made_tables, made_plots).encode(),
        PAGE: html_page(results, made_tables, made_plots, mistakes).encode(),
    }


def closing_text(folder: Path) -> str:
    results = Results.read(folder)
    return f"More in {folder / PAGE} and {MARKDOWN}\n\n{finding(results)[0]}\n\n{as_text(tables.wer_table(results))}"


def _gather(folder: Path, description: Description) -> Results:
    if not description.seeds or description.shown not in dict(description.conditions):
        raise UserError(f"{folder / DESCRIPTION}: lacks its seeds or its featured condition; run the recipe again")
    warnings: list[str] = []
    systems = find_systems(folder, description, warnings)
    scorers = [SeedScorer(folder, description, systems, seed, warnings) for seed in description.seeds]
    rows = [row for scorer in scorers for row in scorer.rows()]
    setup = Setup(
        **vars(Provenance.of(description)),
        facts=facts(folder, description, scorers[0].models),
        systems=systems,
        featured=(description.shown.noise, description.shown.snr),
        denoiser=description.denoiser,
        warnings=warnings,
        published=description.published,
    )
    return Results(rows, setup)
