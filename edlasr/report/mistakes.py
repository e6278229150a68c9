"""Some utterances that a system got wrong, to look at and listen to."""

from collections.abc import Iterable
from dataclasses import dataclass

from edlasr.audio.reading import wav_bytes
from edlasr.audio.samples import Sound
from edlasr.corpus.datadir import read_datadir
from edlasr.corpus.noise import seeded
from edlasr.corpus.tables import read_spellings, read_table
from edlasr.evaluation.wer import score
from edlasr.report.layout import Layout
from edlasr.report.plots import spectrograms
from edlasr.report.results import Result

MISTAKES_SHOWN = 6
PICTURE_SIZE = (3.6, 1.8)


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
        return spectrograms(self.id, {"": self.sound}, PICTURE_SIZE).svgs(PICTURE_SIZE)[0]


def sample_mistakes(layout: Layout, row: Result) -> list[Mistake]:
    """A random few of the errors that this row counts."""
    data = layout.data("test", row.condition)
    hypotheses = read_table(layout.hypotheses(row.system, row.condition))
    spellings = read_spellings(data)

    def spelt(words: Iterable[str]) -> str:
        return " ".join(spellings.get(word, word) for word in words)

    wrong_ids = score(read_table(data / "text"), hypotheses).wrong
    wrong = [one for one in read_datadir(data, True) if one.id in wrong_ids]
    chosen = [wrong[i] for i in seeded(row.seed, "mistakes").permutation(len(wrong))[:MISTAKES_SHOWN]]
    return [
        Mistake(one.id, spelt(one.words or ()), spelt(hypotheses.get(one.id, "").split()), one.read()) for one in chosen
    ]
