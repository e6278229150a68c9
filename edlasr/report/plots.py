"""The plots of a recognition experiment, and spectrograms."""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean, stdev
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy.signal import spectrogram

from edlasr.arrays import Array
from edlasr.audio.samples import Sound
from edlasr.evaluation.drawing import GREY, INK, Panel, Plot, Shown, line_style
from edlasr.evaluation.tables import listed
from edlasr.features.frontend import MODEL_RATE, band_centres
from edlasr.report import paper
from edlasr.report.results import Curves, MceOutcome, Results
from edlasr.report.tables import confusion_table

PANEL_SIZE = (4.4, 3.4)
DODGE = 0.45  # of the distance between two conditions, over which the systems are spread
LABEL_LETTERS = 24
SPECTROGRAM_RANGE_DB = 70


def wer_plot(results: Results) -> Plot:
    """A panel of curves for each noise. Rooms and recorded sets lie on no scale, so theirs has no lines."""
    clean = list(results.conditions("clean"))
    noisy = results.conditions("noise")
    panels: list[Panel] = []
    for noise in dict.fromkeys(one.noise for one in noisy.values()):
        snrs = {label: one.snr for label, one in noisy.items() if one.noise == noise and one.snr is not None}
        ticks = {label: f"{snrs[label]:g} dB" for label in sorted(snrs, key=lambda label: -snrs[label])}
        panels.append(partial(_draw_wer, results, f"{noise} noise", {one: one for one in clean} | ticks, True))
    for kind, title in ("recorded", "recorded in noise"), ("room", "rooms"):
        if own := results.conditions(kind):
            ticks = {one: one for one in clean} | {label: one.noise for label, one in own.items()}
            panels.append(partial(_draw_wer, results, title, ticks, False))
    panels = panels or [partial(_draw_wer, results, "", {one: one for one in clean}, False)]
    bars = "95% intervals" if len(results.seeds) == 1 else f"the standard deviation of {len(results.seeds)} seeds"
    note = f"The bars are {bars}. The systems are set slightly apart, so that equal results stay in view."
    return Plot(f"Word error rate by condition{results.speech}", panels, PANEL_SIZE, note, _names(results))


def _names(results: Results) -> list[str]:
    """What users named: the conditions and the systems."""
    return [*(row.noise for row in results.rows), *results.systems]


def _legend_label(text: str) -> str:
    """matplotlib leaves out a label that begins with an underscore, as a user's system may."""
    return f" {text}" if text.startswith("_") else text


def _draw_wer(results: Results, title: str, ticks: Mapping[str, str], joined: bool, ax: Any, shown: Shown) -> None:
    count = len(results.systems)
    for place, system in enumerate(results.systems):
        rates, low, high = np.array([_with_bar(results, condition, system) for condition in ticks]).T
        style = line_style(results.style(system)) | ({} if joined else {"linestyle": "none"})
        across = np.arange(len(ticks)) + (place - (count - 1) / 2) * DODGE / max(count, 5)
        ax.plot(across, rates, label=_legend_label(shown(system)), clip_on=False, zorder=3, **style)
        ax.vlines(across, low, high, style["color"], linewidth=0.7)
    crowded = sum(map(len, ticks.values())) > 36
    tilt = {"rotation": 30, "ha": "right"} if crowded else {}
    ax.set_xticks(range(len(ticks)), [_shortened(shown(tick)) for tick in ticks.values()], **tilt)
    ax.set(title=shown(title), ylabel="word error rate, %", xlim=(-0.5, len(ticks) - 0.5))
    ax.set_ylim(0, max(ax.get_ylim()[1], 1))
    ax.set_xlabel("signal-to-noise ratio" if joined else "")
    ax.grid(axis="y")


def _with_bar(results: Results, condition: str, system: str) -> tuple[float, float, float]:
    """The word error rate, and the ends of its bar."""
    rates = results.wers([condition], system)
    if len(rates) == 1:
        low, high = results.row(condition, system, results.seeds[0]).interval
        return rates[0], low, high
    return fmean(rates), fmean(rates) - stdev(rates), fmean(rates) + stdev(rates)


def _shortened(text: str) -> str:
    return text if len(text) <= LABEL_LETTERS else text[: LABEL_LETTERS - 1] + "…"


def convergence_plot(results: Results) -> Plot | None:
    note = (
        "Iteration 0 is the maximum-likelihood start. The adaptation curve is of the confusable words that MCE trained "
        "on, and the test curve is of a sample of all words. The star is what the system really used, on that sample. "
        "Grey curves are of training that was discarded."
    )
    panels: list[Panel] = [
        partial(_draw_convergence, system, row.environment.used, row.mce, row.curves, results.style(system))
        for system, row in results.featured.items()
        if row.environment and row.mce and row.curves and row.curves.accuracy_by_iteration
    ]
    if panels and results.setup.published:
        panels.append(_draw_published_convergence)
    title = f"Accuracy by MCE iteration, {results.featured_label}{results.speech}"
    return Plot(title, panels, PANEL_SIZE, note, _names(results)) if panels else None


def _draw_published_convergence(ax: Any, shown: Shown) -> None:
    """The paper's text gives only the ends of its curves."""
    for (name, ends), marker in zip(paper.FIGURE_1.items(), "s^", strict=True):
        ax.plot(paper.FIGURE_1_ITERATIONS, ends, color=INK, ls=":", lw=0.8, marker=marker, label=f"the paper, {name}")
    ax.set(title="the paper's Figure 1: its end points", xlabel="iteration", ylabel="accuracy, %")
    ax.grid(axis="y")


def _draw_convergence(
    system: str, used: str, mce: MceOutcome, curves: Curves, style: int, ax: Any, shown: Shown
) -> None:
    system = _legend_label(shown(system))
    own = line_style(style)
    discarded = mce.kept != "mce"
    fate = " (discarded)" if discarded else "" if mce.share == 1 else " (all of MCE)"
    looks = {
        "adaptation": {"linestyle": (0, (3, 2)), "marker": "o", "fillstyle": "none", "ms": 8},
        "test": {"linestyle": "solid", "marker": "o", "ms": 3.5},
    }
    for name, accuracies in curves.accuracy_by_iteration.items():
        label = f"{system}, {name}{fate}"
        ax.plot(accuracies, color=GREY if discarded else own["color"], lw=1.2, label=label, **looks[name])
    if curves.accuracy_used is not None:
        last = len(curves.accuracy_by_iteration["test"]) - 1
        place = {"start": 0, "mce": last if mce.share == 1 else None}.get(mce.kept)
        mark = {"color": own["color"], "label": f"{system}, used: {used}"}
        star = {"marker": "*", "ms": 13, "markeredgecolor": INK, "markeredgewidth": 0.6}
        if place is None:  # it is the result of no iteration
            ax.plot([0, last], [curves.accuracy_used] * 2, linestyle=":", markevery=[1], **mark, **star)
        else:
            ax.plot(place, curves.accuracy_used, linestyle="none", **mark, **star)
    outcome = "MCE was discarded" if discarded else f"{used} was used"
    ax.set(title=f"{system}: {outcome}", xlabel="iteration", ylabel="accuracy, %")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_yticks([tick for tick in ax.get_yticks() if ax.get_ylim()[0] <= tick <= min(ax.get_ylim()[1], 100)])
    ax.grid(axis="y")


def environment_plot(results: Results) -> Plot | None:
    """Only of the environments that were used."""
    spectra = {system: row.curves.spectra for system, row in results.featured.items() if row.curves}
    drawn = {system: own for system, own in spectra.items() if own}
    unused = [system for system in spectra if system not in drawn]
    note = "The spectra of the noise and of the channel that each system with EDL decoded with."
    note += f" No environment was used by {listed(unused)}, so none is drawn." if unused else ""
    units = {"noise": "dB from the loudest frame", "channel": "gain, dB"}
    panels = [partial(_draw_spectra, results, drawn, name, unit) for name, unit in units.items()]
    title = f"The environment used, {results.featured_label}{results.speech}"
    return Plot(title, panels, PANEL_SIZE, note, _names(results)) if drawn else None


def _draw_spectra(
    results: Results, spectra: Mapping[str, Mapping[str, list[float]]], name: str, unit: str, ax: Any, shown: Shown
) -> None:
    for place, (system, own) in enumerate(spectra.items()):
        environment = results.featured[system].environment
        label = _legend_label(shown(system)) + (f" ({environment.used})" if environment else "")
        style = line_style(results.style(system))
        ax.plot(band_centres(MODEL_RATE), own[name], label=label, markevery=(place, len(spectra)), **style)
    ax.set(title=name, xlabel="centre of the mel band, Hz", ylabel=unit)
    ax.grid()


def confusion_plot(results: Results) -> Plot | None:
    """A picture of the table of confusions."""
    table = confusion_table(results)
    if table is None:
        return None
    result = results.featured[results.headline_system]
    said = [row[0] for row in table.rows]
    heard = table.header[1:]
    matrix = np.array([[int(cell or 0) for cell in row[1:]] for row in table.rows])

    def draw(ax: Any, shown: Shown) -> None:
        ax.pcolormesh(matrix, cmap="Blues", vmin=0, vmax=1.6 * matrix.max())
        for row, column in zip(*matrix.nonzero(), strict=True):
            ax.text(column + 0.5, row + 0.5, matrix[row, column], ha="center", va="center", fontsize=8)
        ax.set_xticks(np.arange(len(heard)) + 0.5, [_shortened(shown(word)) for word in heard], rotation=90)
        ax.set_yticks(np.arange(len(said)) + 0.5, [_shortened(shown(word)) for word in said])
        extent = f"{matrix.sum()} of {result.errors} errors are shown"
        ax.set(title=extent, xlabel="heard", ylabel="said", ylim=(len(said), 0), aspect="equal")

    side = max(4.5, 2 + 0.24 * max(matrix.shape))
    return Plot(table.title, [draw], (side, side), names=[*said, *heard, result.noise, result.system])


def spectrograms(title: str, sounds: Mapping[str, Sound], size: tuple[float, float], names: Sequence[str] = ()) -> Plot:
    """All on the scale of the first."""
    levels = {name: _decibels(*sound) for name, sound in sounds.items()}
    top = next(iter(levels.values())).max()

    def draw(name: str, ax: Any, _: Shown) -> None:
        samples, rate = sounds[name]
        extent = (0, len(samples) / rate, 0, rate / 2000)
        limits = {"vmin": top - SPECTROGRAM_RANGE_DB, "vmax": top}
        ax.imshow(levels[name], "magma", aspect="auto", origin="lower", extent=extent, **limits)
        ax.set(title=name, xlabel="s", ylabel="kHz")

    return Plot(title, [partial(draw, name) for name in sounds], size, names=names)


def _decibels(samples: Array, rate: int) -> Array:
    frame = rate // 40
    return 10 * np.log10(spectrogram(samples, rate, "hann", frame, frame * 4 // 5, 2 * frame)[2] + 1e-20)
