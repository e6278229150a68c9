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
from edlasr.evaluation.drawing import INK, Panel, Plot, Shown, line_style
from edlasr.evaluation.results import Results
from edlasr.evaluation.tables import Row, Table, distinct, listed
from edlasr.features.frontend import MODEL_RATE, band_centres

PANEL_SIZE = (4.4, 3.4)
DODGE = 0.45  # of the distance between two conditions, over which the systems are spread
DISCARDED = "#8b929c"
LABEL_LETTERS = 24
SPECTROGRAM_RANGE_DB = 70


def wer_plot(results: Results) -> Plot:
    """A panel of curves for each noise. Rooms and recorded sets lie on no scale, so theirs has no lines."""
    clean, noisy = list(results.conditions("clean")), results.conditions("noise")
    panels: list[Panel] = []
    for noise in distinct(noisy.values(), "noise"):
        snrs = {label: row["snr"] for label, row in noisy.items() if row["noise"] == noise}
        ticks = {label: f"{snrs[label]:g} dB" for label in sorted(snrs, key=lambda label: -snrs[label])}
        panels.append(partial(_draw_wer, results, f"{noise} noise", {one: one for one in clean} | ticks, True))
    for kind, title in ("recorded", "recorded in noise"), ("room", "rooms"):
        if own := results.conditions(kind):
            ticks = {one: one for one in clean} | {label: row["noise"] for label, row in own.items()}
            panels.append(partial(_draw_wer, results, title, ticks, False))
    panels = panels or [partial(_draw_wer, results, "", {one: one for one in clean}, False)]
    bars = "95% intervals" if len(results.seeds) == 1 else f"the standard deviation of {len(results.seeds)} seeds"
    note = f"The bars are {bars}. The systems are set slightly apart, so that equal results stay in view."
    return Plot(f"Word error rate by condition{results.speech}", panels, PANEL_SIZE, note, _noises(results))


def _noises(results: Results) -> list[str]:
    return distinct(results.rows, "noise")


def _draw_wer(results: Results, title: str, ticks: Mapping[str, str], joined: bool, ax: Any, shown: Shown) -> None:
    count = len(results.systems)
    for place, system in enumerate(results.systems):
        rates, low, high = np.array([_with_bar(results, condition, system) for condition in ticks]).T
        style = line_style(results.style(system)) | ({} if joined else {"linestyle": "none"})
        across = np.arange(len(ticks)) + (place - (count - 1) / 2) * DODGE / max(count, 5)
        ax.plot(across, rates, label=system, clip_on=False, zorder=3, **style)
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
        low, high = results.row(condition, system, results.seeds[0])["interval"]
        return rates[0], low, high
    return fmean(rates), fmean(rates) - stdev(rates), fmean(rates) + stdev(rates)


def _shortened(text: str) -> str:
    return text if len(text) <= LABEL_LETTERS else text[: LABEL_LETTERS - 1] + "…"


def convergence_plot(results: Results) -> Plot | None:
    rows = [row for row in results.featured if row.get("accuracy_by_iteration")]
    note = (
        "Iteration 0 is the maximum-likelihood start. The adaptation curve is of the confusable words that MCE trained "
        "on, and the test curve is of a sample of all words. The star is what the system really used, on that sample. "
        "Grey curves are of training that was discarded."
    )
    panels = [partial(_draw_convergence, row, results.style(row["system"])) for row in rows]
    title = f"Accuracy by MCE iteration, {results.featured_label}{results.speech}"
    return Plot(title, panels, PANEL_SIZE, note, _noises(results)) if rows else None


def _draw_convergence(row: Row, style: int, ax: Any, _: Shown) -> None:
    own, curves, discarded = line_style(style), row["accuracy_by_iteration"], row["kept"] != "mce"
    fate = " (discarded)" if discarded else "" if row["share"] == 1 else " (all of MCE)"
    looks = {
        "adaptation": {"linestyle": (0, (3, 2)), "marker": "o", "fillstyle": "none", "ms": 8},
        "test": {"linestyle": "solid", "marker": "o", "ms": 3.5},
    }
    for name, accuracies in curves.items():
        label = f"{row['system']}, {name}{fate}"
        ax.plot(accuracies, color=DISCARDED if discarded else own["color"], lw=1.2, label=label, **looks[name])
    if row["accuracy_used"] is not None:
        last = len(curves["test"]) - 1
        place = {"start": 0, "mce": last if row["share"] == 1 else None}.get(row["kept"])
        mark = {"color": own["color"], "label": f"{row['system']}, used: {row['used']}"}
        star = {"marker": "*", "ms": 13, "markeredgecolor": INK, "markeredgewidth": 0.6}
        if place is None:  # it is the result of no iteration
            ax.plot([0, last], [row["accuracy_used"]] * 2, linestyle=":", markevery=[1], **mark, **star)
        else:
            ax.plot(place, row["accuracy_used"], linestyle="none", **mark, **star)
    outcome = "MCE was discarded" if discarded else f"{row['used']} was used"
    ax.set(title=f"{row['system']}: {outcome}", xlabel="iteration", ylabel="accuracy, %")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_yticks([tick for tick in ax.get_yticks() if ax.get_ylim()[0] <= tick <= min(ax.get_ylim()[1], 100)])
    ax.grid(axis="y")


def environment_plot(results: Results) -> Plot | None:
    """Only of the environments that were used."""
    rows = [row for row in results.featured if row.get("spectra")]
    unused = [row["system"] for row in results.featured if row.get("spectra") == {}]
    note = "The spectra of the noise and of the channel that each system with EDL decoded with."
    note += f" No environment was used by {listed(unused)}, so none is drawn." if unused else ""
    units = {"noise": "dB from the loudest frame", "channel": "gain, dB"}
    panels = [partial(_draw_spectra, results, rows, name, unit) for name, unit in units.items()]
    title = f"The environment used, {results.featured_label}{results.speech}"
    return Plot(title, panels, PANEL_SIZE, note, _noises(results)) if rows else None


def _draw_spectra(results: Results, rows: Sequence[Row], name: str, unit: str, ax: Any, _: Shown) -> None:
    for place, row in enumerate(rows):
        label, style = f"{row['system']} ({row['used']})", line_style(results.style(row["system"]))
        ax.plot(band_centres(MODEL_RATE), row["spectra"][name], label=label, markevery=(place, len(rows)), **style)
    ax.set(title=name, xlabel="centre of the mel band, Hz", ylabel=unit)
    ax.grid()


def confusion_plot(results: Results, table: Table) -> Plot:
    """A picture of the `table` of confusions."""
    said, heard = [row[0] for row in table.rows], table.header[1:]
    matrix = np.array([[int(cell or 0) for cell in row[1:]] for row in table.rows])

    def draw(ax: Any, shown: Shown) -> None:
        ax.pcolormesh(matrix, cmap="Blues", vmin=0, vmax=1.6 * matrix.max())
        for row, column in zip(*matrix.nonzero(), strict=True):
            ax.text(column + 0.5, row + 0.5, matrix[row, column], ha="center", va="center", fontsize=8)
        ax.set_xticks(np.arange(len(heard)) + 0.5, [_shortened(shown(word)) for word in heard], rotation=90)
        ax.set_yticks(np.arange(len(said)) + 0.5, [_shortened(shown(word)) for word in said])
        extent = f"{matrix.sum()} of {results.featured[-1]['errors']} errors are shown"
        ax.set(title=extent, xlabel="heard", ylabel="said", ylim=(len(said), 0), aspect="equal")

    side = max(4.5, 2 + 0.24 * max(matrix.shape))
    return Plot(table.title, [draw], (side, side), names=[*said, *heard, results.featured[0]["noise"]])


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
