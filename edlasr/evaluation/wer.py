"""Word error rates, counted and printed as Kaldi's compute-wer does."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from kaldialign import edit_distance

from edlasr.corpus.tables import read_table, refuse
from edlasr.errors import UserError
from edlasr.files import PathLike


@dataclass(frozen=True)
class Score:
    """`wrong` is the ids with any error. `missing` counts those that have no hypothesis."""

    words: int
    insertions: int
    deletions: int
    substitutions: int
    utterances: int
    wrong: frozenset[str]
    missing: int

    @property
    def errors(self) -> int:
        return self.insertions + self.deletions + self.substitutions

    @property
    def wer(self) -> float:
        return 100 * self.errors / self.words

    def __str__(self) -> str:
        return (
            f"%WER {self.wer:.2f} [ {self.errors} / {self.words}, {self.insertions} ins, {self.deletions} del, "
            f"{self.substitutions} sub ]{' [PARTIAL]' if self.missing else ''}\n"
            f"%SER {100 * len(self.wrong) / self.utterances:.2f} [ {len(self.wrong)} / {self.utterances} ]\n"
            f"Scored {self.utterances} sentences, {self.missing} not present in hyp."
        )


def score(references: Mapping[str, str], hypotheses: Mapping[str, str]) -> Score:
    """Transcripts by id. A missing hypothesis is an empty one, so each of its words is a deletion."""
    counts, words, wrong = {"ins": 0, "del": 0, "sub": 0}, 0, set()
    for key, text in references.items():
        said, heard = (unicodedata.normalize("NFC", one).split() for one in (text, hypotheses.get(key, "")))
        words += len(said)
        if said != heard:
            edits = edit_distance(said, heard) if said else {"ins": len(heard), "del": 0, "sub": 0}
            counts = {kind: count + edits[kind] for kind, count in counts.items()}
            wrong.add(key)
    missing = sum(key not in hypotheses for key in references)
    return Score(words, counts["ins"], counts["del"], counts["sub"], len(references), frozenset(wrong), missing)


def score_files(reference: PathLike, hypothesis: PathLike) -> Score:
    references, hypotheses = read_table(reference), read_table(hypothesis)
    if not any(references.values()):
        raise UserError(f"{reference}: holds no words to score against")
    refuse([f"{hypothesis}: {key} is not in {reference}" for key in hypotheses if key not in references])
    return score(references, hypotheses)
