"""report.html: one page with its pictures and sounds inside it."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from edlasr.corpus.audio import wav_bytes
from edlasr.corpus.samples import Sound
from edlasr.evaluation.plots import Plot, spectrograms
from edlasr.evaluation.tables import Row, Table, condition_label, speech_label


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
    def png(self) -> bytes:
        return spectrograms("", {"": self.sound}, (3.2, 2)).png


def render_page(
    tables: Sequence[Table], plots: Iterable[Plot], row: Row, mistakes: Sequence[Mistake], footer: str
) -> str:
    """The `mistakes` are those of the `row`."""
    pages = Environment(loader=PackageLoader("edlasr.evaluation", "."), autoescape=True, undefined=StrictUndefined)
    pages.filters["base64"] = lambda content: base64.b64encode(content).decode()
    whose = f"{row['system']}, {condition_label(row)}"
    return pages.get_template("page.html").render(
        tables=tables, plots=plots, mistakes=mistakes, whose=whose, speech=speech_label(row), footer=footer
    )
