"""The plots of an experiment, as PNG."""

import io
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.signal import spectrogram

from edlasr.arrays import Array
from edlasr.corpus.samples import Sound
from edlasr.evaluation.tables import Row, condition_label, distinct, speech_label, word_label

STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}
MARKERS = "osD^vP*Xh"
PANELS_ACROSS = 3
WORDS_SHOWN = 25
SPECTROGRAM_RANGE_DB = 70


@dataclass
class Plot:
    title: str
    png: bytes = b""


@contextmanager
def panels(plot: Plot, count: int, size: tuple[float, float], across: int = PANELS_ACROSS) -> Iterator[list[Any]]:
    """Axes of `size` inches each, under the plot's title. They become its `png` when the block ends."""
    columns, rows = min(count, across), -(-count // across)
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not")  # scripts that the font lacks
        figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
        axes = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
        if plot.title:
            figure.suptitle(plot.title)
        yield axes
        handles, labels = axes[0].get_legend_handles_labels()
        if handles:
            figure.legend(handles, labels, loc="outside right center", frameon=False)
        figure.savefig(file := io.BytesIO(), format="png", dpi=100, metadata={"Software": None})
    plot.png = file.getvalue()


def wer_by_snr(rows: Sequence[Row]) -> Plot:
    """A panel for each noise, starting from clean speech. The bars are 95% intervals."""
    plot = Plot(f"Word error rate by SNR{speech_label(rows[0])}")
    noises = distinct(rows, "noise")
    with panels(plot, len(noises[1:] or noises), (6.5 if len(noises) < 3 else 4.2, 3.8)) as axes:
        for ax, noise in zip(axes, noises[1:] or noises, strict=True):
            for number, system in enumerate(distinct(rows, "system")):
                line = [row for row in rows if row["system"] == system and row["noise"] in (noises[0], noise)]
                line[1:] = sorted(line[1:], key=lambda row: -(row["snr"] or 0))
                bars = np.abs([np.subtract(row["interval"], row["wer"]) for row in line]).T
                ticks = [row["noise"] if row["snr"] is None else f"{row['snr']:g} dB" for row in line]
                ax.errorbar(
                    ticks,
                    [row["wer"] for row in line],
                    bars,
                    label=system,
                    marker=MARKERS[number],
                    ms=4,
                    elinewidth=0.6,
                )
            ax.set(title=noise, ylabel="WER, %", ylim=(0, None))
            ax.grid(axis="y", alpha=0.3)
    return plot


def convergence(rows: Sequence[Row]) -> Plot:
    plot = Plot(f"Accuracy by MCE iteration, {condition_label(rows[0])}{speech_label(rows[0])}")
    names = {"adaptation": "adaptation data\n(confusable words)", "test": "a sample of test data\n(all words)"}
    with panels(plot, len(rows), (6.5 if len(rows) == 1 else 4.4, 3.3)) as axes:
        for ax, row in zip(axes, rows, strict=True):
            for name, accuracies in row["accuracy_by_iteration"].items():
                ax.plot(accuracies, marker="o", ms=4, label=names[name])
            ax.set(title=row["system"], xlabel="iteration", ylabel="accuracy, %")
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
            ax.grid(axis="y", alpha=0.3)
    return plot


def environment_spectra(rows: Sequence[Row], hertz: Array) -> Plot:
    plot = Plot(f"The learnt environment, {condition_label(rows[0])}{speech_label(rows[0])}")
    with panels(plot, 2, (4.4, 3.3)) as axes:
        for ax, name, unit in zip(axes, ("noise", "channel"), ("dB from the loudest frame", "dB"), strict=True):
            for row in rows:
                ax.plot(hertz, row["spectra"][name], marker=".", label=row["system"])
            ax.set(title=name, xlabel="centre of the mel band, Hz", ylabel=unit)
            ax.grid(alpha=0.3)
    return plot


def confusion_matrix(row: Row) -> Plot:
    """Errors only, among the words of the most frequent ones."""
    plot = Plot(f"Commonest errors of {row['system']}, {condition_label(row)}{speech_label(row)}")
    counts = Counter({(said, heard): count for said, heard, count in row["confusions"]})
    words = list(dict.fromkeys(word for pair, _ in counts.most_common() for word in pair))[:WORDS_SHOWN]
    with panels(plot, 1, (6.5, 6.5 if words else 1)) as (ax,):
        if words:
            matrix = np.array([[counts[said, heard] for heard in words] for said in words])
            ax.imshow(matrix, cmap="Blues", vmax=1.6 * matrix.max())
            for said, heard in zip(*matrix.nonzero(), strict=True):
                ax.text(heard, said, matrix[said, heard], ha="center", va="center", fontsize=8)
            ax.set_xticks(range(len(words)), [word_label(word)[:24] for word in words], rotation=90)
            ax.set_yticks(range(len(words)), [word_label(word)[:24] for word in words])
            ax.set(xlabel="heard", ylabel="said")
        else:
            ax.text(0.5, 0.5, "no errors", ha="center")
            ax.axis("off")
    return plot


def spectrograms(title: str, sounds: dict[str, Sound], size: tuple[float, float]) -> Plot:
    """All on the scale of the first."""
    plot, top = Plot(title), None
    with panels(plot, len(sounds), size) as axes:
        for ax, (name, (samples, rate)) in zip(axes, sounds.items(), strict=True):
            frame = rate // 40
            power = spectrogram(samples, rate, "hann", frame, frame * 4 // 5, 2 * frame)[2]
            decibels = 10 * np.log10(power + 1e-20)
            top = decibels.max() if top is None else top
            extent = (0, len(samples) / rate, 0, rate / 2000)
            ax.imshow(
                decibels,
                "magma",
                aspect="auto",
                origin="lower",
                extent=extent,
                vmin=top - SPECTROGRAM_RANGE_DB,
                vmax=top,
            )
            ax.set(title=name, xlabel="s", ylabel="kHz")
    return plot
