"""Word error rates, counted and printed as Kaldi's compute-wer does."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from kaldialign import align

from edlasr.corpus.tables import read_table, refuse
from edlasr.errors import UserError
from edlasr.files import PathLike

NO_WORD = ""  # in a confusion: an insertion or a deletion


@dataclass(frozen=True)
class Score:
    """`by_utterance` has each id's errors and words, and `confusions` counts each error as (said, heard).

    `missing` counts the utterances that have no hypothesis.
    """

    insertions: int
    deletions: int
    substitutions: int
    by_utterance: Mapping[str, tuple[int, int]]
    confusions: Counter[tuple[str, str]]
    missing: int

    @property
    def words(self) -> int:
        return sum(words for _, words in self.by_utterance.values())

    @property
    def utterances(self) -> int:
        return len(self.by_utterance)

    @property
    def wrong(self) -> frozenset[str]:
        """The ids with any error."""
        return frozenset(key for key, (errors, _) in self.by_utterance.items() if errors)

    @property
    def is_isolated(self) -> bool:
        return all(words == 1 and errors <= 1 for errors, words in self.by_utterance.values())

    @property
    def errors(self) -> int:
        return self.insertions + self.deletions + self.substitutions

    @property
    def wer(self) -> float:
        return 100 * self.errors / max(self.words, 1)

    def __str__(self) -> str:
        return (
            f"%WER {self.wer:.2f} [ {self.errors} / {self.words}, {self.insertions} ins, {self.deletions} del, "
            f"{self.substitutions} sub ]{' [PARTIAL]' if self.missing else ''}\n"
            f"%SER {100 * len(self.wrong) / self.utterances:.2f} [ {len(self.wrong)} / {self.utterances} ]\n"
            f"Scored {self.utterances} sentences, {self.missing} not present in hyp."
        )


def score(references: Mapping[str, str], hypotheses: Mapping[str, str]) -> Score:
    """Transcripts by id. A missing hypothesis is an empty one, so each of its words is a deletion."""
    by_utterance = {}
    confusions = Counter[tuple[str, str]]()
    for key, text in references.items():
        said, heard = (unicodedata.normalize("NFC", one).split() for one in (text, hypotheses.get(key, "")))
        errors = [] if said == heard else [(one, other) for one, other in align(said, heard, NO_WORD) if one != other]
        by_utterance[key] = len(errors), len(said)
        confusions.update(errors)
    insertions, deletions = (sum(count for pair, count in confusions.items() if not pair[side]) for side in (0, 1))
    return Score(
        insertions=insertions,
        deletions=deletions,
        substitutions=confusions.total() - insertions - deletions,
        by_utterance=by_utterance,
        confusions=confusions,
        missing=sum(key not in hypotheses for key in references),
    )


def score_files(reference: PathLike, hypothesis: PathLike) -> Score:
    references, hypotheses = read_table(reference), read_table(hypothesis)
    if not any(references.values()):
        raise UserError(f"{reference}: holds no words to score against")
    refuse([f"{hypothesis}: {key} is not in {reference}" for key in hypotheses if key not in references])
    return score(references, hypotheses)
