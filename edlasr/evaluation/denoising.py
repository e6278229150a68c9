"""The table and the plot of a denoising experiment, from the rows of its results.json."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any

from edlasr.evaluation.drawing import Plot, Shown, line_style
from edlasr.evaluation.tables import Row, Table, distinct, speech_label

MEASURES = {"ssnr_gain": ("SSNR gain, dB", ".2f"), "pesq": ("PESQ", ".2f"), "stoi": ("STOI", ".3f")}


def quality_table(rows: Sequence[Row], noise: str | None = None) -> Table:
    chosen = [row for row in rows if noise in (None, row["noise"])]
    lines = []
    for system in distinct(rows, "system"):
        own = [row for row in chosen if row["system"] == system]
        lines.append([system, *(_mean([row[key] for row in own], form) for key, (_, form) in MEASURES.items())])
    header = [noise or "all noises", *(label for label, _ in MEASURES.values())]
    note = "Means over the SNRs. The MPE methods are as published; default is mpe-2-g with the best preset."
    trials, measured = (sum(row[key] for row in own) for key in ("trials", "stoi_trials"))
    if measured < trials:
        note += f" STOI leaves out {trials - measured} of {trials} trials, which hold too little speech for it."
    return Table(f"Speech quality{speech_label(rows[0])}", note, header, lines)


def _mean(values: Sequence[float | None], form: str) -> str:
    known = [value for value in values if value is not None]
    return format(fmean(known), form) if known else "-"


def quality_by_snr(rows: Sequence[Row]) -> Plot:
    """The paper's Figure 1: a row of panels for each noise."""

    def draw(noise: str, key: str, ax: Any, shown: Shown) -> None:
        for number, system in enumerate(distinct(rows, "system")):
            line = sorted((row["snr"], row[key]) for row in rows if (row["system"], row["noise"]) == (system, noise))
            ax.plot(*zip(*line, strict=True), label=system, **line_style(number))
        ax.set(title=shown(noise), xlabel="input SNR, dB", ylabel=MEASURES[key][0], xticks=distinct(rows, "snr"))
        ax.grid()

    noises = distinct(rows, "noise")
    panels = [partial(draw, noise, key) for noise in noises for key in MEASURES]
    return Plot(f"Speech quality by input SNR{speech_label(rows[0])}", panels, (3.6, 3), names=noises)
