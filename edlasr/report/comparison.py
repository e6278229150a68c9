"""Experiments side by side, scored again on the utterances that they share. Only text files are read."""

import json
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from edlasr.corpus.tables import read_table
from edlasr.errors import UserError, require_choice
from edlasr.evaluation.significance import p_value, verdict
from edlasr.evaluation.tables import Row, Table, listed
from edlasr.evaluation.wer import Score, score
from edlasr.files import read_text
from edlasr.report.layout import Condition, Layout
from edlasr.report.outputs import RESULTS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Entry:
    """One row of results.json. Older experiments record no seed, role or digest of the audio."""

    seed: int | None
    condition: Condition
    label: str
    role: str
    system: str
    audio: str | None

    @classmethod
    def of(cls, row: Row) -> _Entry:
        system = row["system"]
        seed = row.get("seed")
        is_folder_name = system not in ("", ".", "..") and "/" not in system and "\0" not in system
        if not isinstance(system, str) or not is_folder_name or "wer" not in row:
            raise ValueError
        condition = Condition(str(row["noise"]), None if row["snr"] is None else float(row["snr"]))
        role = str(row.get("role", system))
        label = condition.label(row.get("kind"))
        return cls(seed if seed is None else int(seed), condition, label, role, system, row.get("audio"))


@dataclass(frozen=True)
class Experiment:
    name: str
    folder: Path
    entries: Sequence[_Entry]

    @classmethod
    def read(cls, name: str, folder: Path) -> Experiment:
        path = folder / RESULTS
        if not path.is_file():
            cause = "it has no results.json; run its recipe to the end" if folder.is_dir() else "no such folder"
            raise UserError(f"{folder}: not a finished experiment: {cause}")
        text = read_text(path)
        try:
            entries = [_Entry.of(row) for row in json.loads(text)]
        except ValueError, KeyError, TypeError, AttributeError:
            entries = []
        if not entries:
            raise UserError(f"{path}: not the results of isolated_words or connected_words")
        return cls(name, folder, entries)

    @property
    def seeds(self) -> list[int | None]:
        return list(dict.fromkeys(entry.seed for entry in self.entries))

    @property
    def files(self) -> list[Path]:
        return [self.folder / RESULTS, *(path for entry in self.entries for path in self.transcripts(entry))]

    def transcripts(self, entry: _Entry) -> tuple[Path, Path]:
        """The references and the hypotheses."""
        layout = Layout(self.folder).of_seed(entry.seed or 0, self.seeds[0] or 0)
        return layout.data("test", entry.condition) / "text", layout.hypotheses(entry.system, entry.condition)


def read_experiments(folders: Sequence[str]) -> list[Experiment]:
    """Each is called by as little of its path as tells it from the others."""
    paths = [Path(folder).resolve() for folder in folders]
    for place, path in enumerate(paths):
        if path in paths[:place]:
            raise UserError(f"{folders[place]}: is named twice")
    home = os.path.commonpath([path.parent for path in paths])
    return [Experiment.read(str(path.relative_to(home)), Path(one)) for path, one in zip(paths, folders, strict=True)]


def compare(experiments: Sequence[Experiment], against: str | None = None) -> Table:
    """Each system is tested against itself in the first experiment, or else `against` one system of that."""
    first = experiments[0]
    names = [one.name for one in experiments]
    if against:
        require_choice(f"{first.folder}: --against", against, list(dict.fromkeys(one.system for one in first.entries)))
    pairings, notes = _pair_seeds(experiments)
    lines = []
    for seeds in pairings:
        entries = {
            one.name: [entry for entry in one.entries if entry.seed == seed]
            for one, seed in zip(experiments, seeds, strict=True)
        }
        seed_cell = [f"seed {seeds[0]}"] if len(pairings) > 1 else []
        for condition, label in {entry.condition: entry.label for own in entries.values() for entry in own}.items():
            chosen = {name: [one for one in own if one.condition == condition] for name, own in entries.items()}
            scores, problem = _score_shared(experiments, chosen)
            if problem:
                notes.setdefault(problem, []).append(label)
            lines += [[label, *seed_cell, *line] for line in _lines(names, chosen, scores, against)]
    labels = ["condition", *(["seed"] if len(pairings) > 1 else []), "system"]
    tested = names[0 if against else 1 :]
    if len(experiments) > 1 and not any(cell != "-" for line in lines for cell in line[-len(names) + 1 :]):
        raise UserError(
            f"{listed(names)} have nothing to pair: their test sets differ, so that they share no utterance in any "
            "condition, or they share no system (--against pairs different ones)"
        )
    warnings = [f"{text} ({listed(dict.fromkeys(where))})." for text, where in notes.items()]
    for warning in warnings:
        log.warning("Warning: %s", warning)
    reference = f"{against} of {names[0]}" if against else names[0]
    note = (
        f"The p-values are against {reference}, on paired utterances: McNemar's exact test for lone words, and a "
        "bootstrap for strings. Those under 0.05 say which way. They are not corrected for the number of tests."
    )
    header = [*labels, "words", *names, *(f"p, {name}" for name in tested)]
    return Table("Word error rate, %, on shared utterances", " ".join([note, *warnings]), header, lines, len(labels))


def _pair_seeds(experiments: Sequence[Experiment]) -> tuple[list[list[int | None]], dict[str, list[str]]]:
    """A seed of each experiment, for each comparison: the seeds that all have, or else the first of each."""
    shared = [seed for seed in experiments[0].seeds if all(seed in one.seeds for one in experiments)]
    pairings = [[seed] * len(experiments) for seed in shared] or [[one.seeds[0] for one in experiments]]
    left_out = [
        f"{seed} of {one.name}"
        for place, one in enumerate(experiments)
        for seed in one.seeds
        if all(seeds[place] != seed for seeds in pairings)
    ]
    return pairings, {"Seeds that have no counterpart are left out": left_out} if left_out else {}


def _score_shared(
    experiments: Sequence[Experiment], chosen: Mapping[str, Sequence[_Entry]]
) -> tuple[dict[tuple[str, str], Score], str | None]:
    """One condition's scores by experiment and role, and how the test sets differ.

    An utterance is shared if it has the same id and the same words in every experiment that has the condition.
    """
    having = [one for one in experiments if chosen[one.name]]
    references = [read_table(one.transcripts(chosen[one.name][0])[0]) for one in having]
    shared = {key: said for key, said in references[0].items() if all(own.get(key) == said for own in references)}
    if not shared:
        return {}, "The test sets differ, and share no utterance, so they are left out"
    scores = {
        (one.name, entry.role): score(shared, read_table(one.transcripts(entry)[1]))
        for one in having
        for entry in chosen[one.name]
    }
    if any(len(own) > len(shared) for own in references):
        sizes = listed(f"{len(own)} in {one.name}" for one, own in zip(having, references, strict=True))
        return scores, f"The test sets differ: only the {len(shared)} shared utterances are scored, of {sizes}"
    if len({chosen[one.name][0].audio for one in having} - {None}) > 1:
        return scores, "The test sets differ in their audio, as with another seed, noise, room or channel"
    return scores, None


def _lines(
    names: Sequence[str],
    chosen: Mapping[str, Sequence[_Entry]],
    scores: Mapping[tuple[str, str], Score],
    against: str | None,
) -> Iterator[list[str]]:
    """Systems are lined up by role, so that one denoiser stands beside another."""
    entries = [entry for own in chosen.values() for entry in own]
    fixed = next((entry.role for entry in chosen[names[0]] if entry.system == against), "")
    for role in dict.fromkeys(role for _, role in scores):
        own = [scores.get((name, role)) for name in names]
        reference = scores.get((names[0], fixed if against else role))
        yield [
            " / ".join(dict.fromkeys(entry.system for entry in entries if entry.role == role)),
            str(next(filter(None, own)).words),
            *(f"{one.wer:.1f}" if one else "-" for one in own),
            *(
                verdict(p_value(one, reference), one.errors < reference.errors)
                if one and reference and one is not reference
                else "-"
                for one in own[0 if against else 1 :]
            ),
        ]
