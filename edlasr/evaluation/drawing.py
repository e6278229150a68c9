"""A plot, and its forms: PNG and PDF files, and SVG that takes the colours and the fonts of a page."""

import io
import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

PANELS_ACROSS = 3
PAGE_PANEL_SIZE = (4.0, 3.0)  # inches; on a phone, that leaves the text at about its own size
PAGE_LEGEND_ROW = 0.2
INK = "#1c2430"  # all that is drawn in this follows the page's text colour
STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.family": "DejaVu Sans",  # matplotlib brings it, so files are the same on every machine
    "font.size": 9,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "grid.alpha": 0.15,
    "legend.handlelength": 3,
    **dict.fromkeys(["text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
    "grid.color": INK,
}
# Each colour stands out from white and from the dark page. A line with gaps leaves those under it in view.
COLOURS = "#2f7fd1 #c77c02 #12a06c #e04545 #9a6fe0 #a5714f #d957ae #0c9cb0 #8a9412".split()  # noqa: SIM905
GREY = "#8b929c"  # for what is drawn but does not count
LUMINANCE_RANGE = (0.1, 0.3)  # gives a contrast of about 3 with both pages
MARKERS = "osD^vP<X>h"
DASHES = [(), (5, 2), (1, 1.5), (3, 2), (6, 2, 1, 2), (2, 3), (4, 1.5, 1, 1.5), (1.5, 2.5), (7, 4), (1, 3)]

Shown = Callable[[str], str]  # what to draw for a text that may hold users' names
Panel = Callable[[Any, Shown], None]  # draws on its axes


@cache
def colour(number: int) -> str:
    """One of COLOURS. After those, each is the colour that lies furthest from all before it, and from grey."""
    if number < len(COLOURS):
        return COLOURS[number]
    candidates = np.array(list(product(np.linspace(0, 1, 16), repeat=3)))
    luminance = candidates**2.2 @ [0.2126, 0.7152, 0.0722]
    low, high = LUMINANCE_RANGE
    candidates = candidates[(low <= luminance) & (luminance <= high)]
    taken = np.array([to_rgb(one) for one in [GREY, *map(colour, range(number))]])
    distances = np.linalg.norm(candidates[:, None] - taken, axis=2).min(axis=1)
    return to_hex(tuple(candidates[distances.argmax()]))


def line_style(number: int) -> dict[str, Any]:
    """The colour, marker and dashes of the system with this number."""
    place = number % len(MARKERS)
    dashes = (0, DASHES[place]) if DASHES[place] else "solid"
    return {"color": colour(number), "marker": MARKERS[place], "linestyle": dashes, "ms": 4.5, "lw": 1.4}


@dataclass(frozen=True)
class Plot:
    """Panels of `size` inches each. `names` are the users' words in the title and the panels.

    In a file, a name that the font cannot set becomes a number, which `key` explains. A browser sets any name.
    """

    title: str
    panels: Sequence[Panel]
    size: tuple[float, float]
    note: str = ""
    names: Sequence[str] = ()

    @property
    def png(self) -> bytes:
        return self._file("png", {"Software": None})

    @property
    def pdf(self) -> bytes:
        return self._file("pdf", {"Creator": None, "Producer": None, "CreationDate": None})

    @property
    def key(self) -> str:
        pairs = "; ".join(f"{number} is {name}" for name, number in self._stand_ins.items())
        return f"In the picture, {pairs}." if pairs else ""

    @cached_property
    def _stand_ins(self) -> dict[str, str]:
        names = [name for name in dict.fromkeys(self.names) if not all(map(_can_be_set, name))]
        return {name: f"#{number}" for number, name in enumerate(names, 1)}

    def _with_stand_ins(self, text: str) -> str:
        for name in sorted(self._stand_ins, key=len, reverse=True):
            text = text.replace(name, self._stand_ins[name])
        return text

    def _file(self, form: str, metadata: dict[str, None]) -> bytes:
        columns = min(len(self.panels), PANELS_ACROSS)
        rows = -(-len(self.panels) // PANELS_ACROSS)
        with matplotlib.rc_context(STYLE):
            figure = Figure((self.size[0] * columns, self.size[1] * rows), layout="constrained")
            for place, draw in enumerate(self.panels, 1):
                draw(figure.add_subplot(rows, columns, place), self._with_stand_ins)
            if self.title:
                figure.suptitle(self._with_stand_ins(self.title), wrap=True)
            if legend := _legend(figure):
                figure.set_figwidth(figure.get_figwidth() + 0.8 + 0.07 * max(map(len, legend)))
                figure.legend(legend.values(), legend, loc="outside right center", frameon=False)
            figure.savefig(file := io.BytesIO(), format=form, dpi=130, metadata=metadata)
        return file.getvalue()

    def svgs(self, size: tuple[float, float] = PAGE_PANEL_SIZE) -> list[str]:
        """Each panel by itself with its legend under it, to lie inside a page."""
        return [_svg(draw, size, f"{self.title} {place}") for place, draw in enumerate(self.panels)]


def _legend(figure: Figure) -> dict[str, Any]:
    """Each label once, as the first panel that has it draws it."""
    legend: dict[str, Any] = {}
    for ax in figure.axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            legend.setdefault(label, handle)
    return legend


def _svg(draw: Panel, size: tuple[float, float], salt: str) -> str:
    """The `salt` keeps its ids apart from those of the other drawings in the page."""
    settings: Any = STYLE | {"svg.hashsalt": salt}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not")  # the browser sets the text
        figure = Figure(size, layout="constrained")
        draw(figure.add_subplot(), str)
        if legend := _legend(figure):
            columns = max(1, min(3, 45 // (6 + max(map(len, legend)))))
            figure.set_figheight(size[1] + PAGE_LEGEND_ROW * -(-len(legend) // columns))
            figure.legend(legend.values(), legend, loc="outside lower center", ncols=columns, frameon=False)
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(file := io.StringIO(), format="svg", transparent=True, metadata=metadata)
    svg = file.getvalue()
    svg = re.sub(r'<style.*?</style>|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :], flags=re.DOTALL)
    return svg.replace(f": {INK}", ": currentColor")


@cache
def _can_be_set(letter: str) -> bool:
    """The font has it, and it needs no shaping: it does not run from right to left, or combine with another."""
    font = font_manager.get_font(font_manager.findfont(STYLE["font.family"]))
    plain = unicodedata.bidirectional(letter) not in ("R", "AL", "AN") and unicodedata.category(letter)[0] not in "MC"
    return plain and bool(font.get_char_index(ord(letter)))
