"""The report of a denoising experiment, from its trials and its example sounds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from edlasr.audio.reading import read_audio
from edlasr.enhance.settings import EXAMPLE_SNR
from edlasr.errors import UserError
from edlasr.evaluation.drawing import Plot, Shown, line_style
from edlasr.evaluation.tables import Table, as_markdown, as_text, speech_label
from edlasr.report.description import Description
from edlasr.report.export import exported, markdown_image
from edlasr.report.json_files import json_bytes, read_json
from edlasr.report.outputs import MARKDOWN, RESULTS, SETUP
from edlasr.report.plots import spectrograms
from edlasr.report.provenance import Provenance

MEASURES = {"ssnr_gain": ("SSNR gain, dB", ".2f"), "pesq": ("PESQ", ".2f"), "stoi": ("STOI", ".3f")}


@dataclass(frozen=True)
class QualityResult:
    """One denoiser's means over the `trials` in one noise at one SNR. Only `stoi_trials` of them have a STOI."""

    system: str
    noise: str
    snr: float
    synthetic: bool
    ssnr_gain: float
    pesq: float
    stoi: float | None
    trials: int
    stoi_trials: int


def report_files(folder: Path, description: Description) -> dict[str, bytes]:
    """The content of each file, by its path in `folder`."""
    names = dict.fromkeys(condition.name for condition, _ in description.conditions)
    rows = [row for name in names for row in read_json(folder / "trials" / f"{name}.json", list[QualityResult])]
    if not rows:
        raise UserError(f"{folder / 'trials'}: there is no result to report; run the recipe again")
    overall = quality_table(rows)
    by_noise = [quality_table(rows, noise) for noise in _noises(rows)]
    plots = {"quality": quality_by_snr(rows), "spectrograms": _examples(folder, rows)}
    images = f"{markdown_image('quality', plots['quality'])}\n![Spectrograms](plots/spectrograms.png)\n"
    return {
        RESULTS: json_bytes([asdict(row) for row in rows]),
        SETUP: json_bytes(asdict(Provenance.of(description))),
        MARKDOWN: f"# Denoising\n\n{as_markdown([overall, *by_noise])}\n## Plots\n\n{images}".encode(),
        **exported({"quality": overall}, plots),
    }


def closing_text(folder: Path) -> str:
    rows = read_json(folder / RESULTS, list[QualityResult])
    return f"More in {folder / MARKDOWN}\n\n{as_text(quality_table(rows))}"


def _systems(rows: Sequence[QualityResult]) -> list[str]:
    return list(dict.fromkeys(row.system for row in rows))


def _noises(rows: Sequence[QualityResult]) -> list[str]:
    return list(dict.fromkeys(row.noise for row in rows))


def quality_table(rows: Sequence[QualityResult], noise: str | None = None) -> Table:
    chosen = [row for row in rows if noise in (None, row.noise)]
    lines = []
    for system in _systems(rows):
        own = [row for row in chosen if row.system == system]
        means = [_mean([getattr(row, measure) for row in own], form) for measure, (_, form) in MEASURES.items()]
        lines.append([system, *means])
    header = [noise or "all noises", *(label for label, _ in MEASURES.values())]
    note = (
        "Means over the SNRs. The MPE (minimum probability of error) methods are as published, but for any "
        "epsilon or tau in the settings; "
        "default is mpe-2-g with the best preset."
    )
    trials = sum(row.trials for row in own)
    measured = sum(row.stoi_trials for row in own)
    if measured < trials:
        note += f" STOI leaves out {trials - measured} of {trials} trials, which hold too little speech for it."
    return Table(f"Speech quality{speech_label(rows[0].synthetic)}", note, header, lines)


def _mean(values: Sequence[float | None], form: str) -> str:
    known = [value for value in values if value is not None]
    return format(fmean(known), form) if known else "-"


def quality_by_snr(rows: Sequence[QualityResult]) -> Plot:
    """The paper's Figure 1: a row of panels for each noise."""
    snrs = sorted({row.snr for row in rows})

    def draw(noise: str, measure: str, ax: Any, shown: Shown) -> None:
        for number, system in enumerate(_systems(rows)):
            own = sorted((row for row in rows if row.system == system and row.noise == noise), key=lambda row: row.snr)
            ax.plot(
                [row.snr for row in own], [getattr(row, measure) for row in own], label=system, **line_style(number)
            )
        label, _ = MEASURES[measure]
        ax.set(title=shown(noise), xlabel="input SNR, dB", ylabel=label, xticks=snrs)
        ax.grid()

    panels = [partial(draw, noise, measure) for noise in _noises(rows) for measure in MEASURES]
    return Plot(f"Speech quality by input SNR{speech_label(rows[0].synthetic)}", panels, (3.6, 3), names=_noises(rows))


def _examples(folder: Path, rows: Sequence[QualityResult]) -> Plot:
    """Spectrograms of one sentence in the last noise: clean, noisy, and after each denoiser."""
    sounds = {name: read_audio(folder / "examples" / f"{name}.wav") for name in ["clean", "noisy", *_systems(rows)]}
    title = f"{rows[-1].noise} noise at {EXAMPLE_SNR} dB{speech_label(rows[0].synthetic)}"
    return spectrograms(title, sounds, (4, 2.2), _noises(rows))
