"""Kaldi data directories: wav.scp, text, utt2spk, spk2utt and segments."""

import math
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from edlasr.corpus.tables import SPELLINGS, refuse, survey_table, to_token, write_table
from edlasr.corpus.utterance import Segment, Utterance
from edlasr.errors import UserError
from edlasr.files import PathLike, as_on_disk

CHANNELS = "reco2file_and_channel"
TABLES = ("wav.scp", "text", "utt2spk", "spk2utt", "segments", CHANNELS, SPELLINGS)


def read_datadir(folder: PathLike, labelled: bool, allow_pipes: bool = False) -> list[Utterance]:
    """The utterances, sorted by id. `text` is opened only if `labelled`."""
    utterances, problems = survey_datadir(folder, labelled, allow_pipes)
    refuse(problems)
    return utterances


def has_transcripts(folder: PathLike) -> bool:
    return Path(folder, "text").exists()


def survey_datadir(folder: PathLike, labelled: bool, allow_pipes: bool) -> tuple[list[Utterance], list[str]]:
    """The utterances whose audio may be opened, and every problem in the tables."""
    scp, text, utt2spk, segments = (Path(folder, name) for name in ("wav.scp", "text", "utt2spk", "segments"))
    if not scp.is_file():
        hint = "it has no wav.scp; `edlasr prepare` makes data directories" if Path(folder).exists() else "not found"
        if Path(folder, "train", "wav.scp").is_file():
            hint = f"did you mean {Path(folder, 'train')}, or a folder beside it?"
        raise UserError(f"{folder}: not a data directory: {hint}")
    problems: list[str] = []
    sources = survey_table(scp, problems)
    usable = _usable_sources(scp, sources, allow_pipes, problems)
    index, ids = scp, sources
    cuts: Mapping[str, tuple[str, Segment | None]] = {key: (key, None) for key in sources}
    if segments.exists():
        index = segments
        ids = survey_table(segments, problems)
        cuts = _parse_segments(segments, ids, sources, problems)
    if not ids:
        problems.append(f"{index}: lists no utterances")
    transcripts = _column(text, index, ids, problems) if labelled else {}
    words = {key: tuple(map(to_token, line.split())) for key, line in transcripts.items()}
    speakers = _column(utt2spk, index, ids, problems) if utt2spk.exists() else {}
    problems += [
        f"{utt2spk}: {key} has "
        + (f"more than one speaker; if {name!r} is one, write {to_token(name)}" if name else "no speaker")
        for key, name in speakers.items()
        if len(name.split()) != 1
    ]
    utterances = []
    for key, (recording, cut) in sorted(cuts.items()):
        if source := usable.get(recording):
            piped = source.endswith("|")
            source = source.removesuffix("|") if piped else as_on_disk(source)
            utterances.append(Utterance(key, source, words.get(key), speakers.get(key), cut, piped))
    return utterances, problems


def _usable_sources(scp: Path, sources: Mapping[str, str], allow_pipes: bool, problems: list[str]) -> dict[str, str]:
    problems += [f"{scp}: {key} has no audio file" for key, source in sources.items() if not source]
    usable = {key: source for key, source in sources.items() if source}
    commands = [key for key, source in usable.items() if source.endswith("|")]
    if allow_pipes or not commands:
        return usable
    others = f" (and {len(commands) - 1} more)" if len(commands) > 1 else ""
    problems.append(f"{scp}: {commands[0]} is a shell command{others}; if you trust the file, pass --allow-pipes")
    return {key: source for key, source in usable.items() if not source.endswith("|")}


def _parse_segments(
    path: Path, lines: Mapping[str, str], recordings: Collection[str], problems: list[str]
) -> dict[str, tuple[str, Segment]]:
    cuts = {}
    reading = os.urandom(8).hex()
    for key, line in lines.items():
        try:
            recording, first, last, *rest = line.split()
            start, end = float(first), float(last)
            channel = int(" ".join(rest)) if rest else None
        except ValueError:
            problems.append(f"{path}: {key} needs a recording, a start and an end in seconds, not {line!r}")
            continue
        if not (0 <= start < end < math.inf or (start >= 0 and end == -1)) or (channel or 0) < 0:
            problems.append(f"{path}: {key} is not a span of a recording: {line!r}")
        elif recording not in recordings:
            problems.append(f"{path}: {key} is part of the recording {recording}, which wav.scp lacks")
        else:
            cuts[key] = recording, Segment(start, None if end == -1 else end, channel, reading)
    return cuts


def _column(path: Path, index: Path, ids: Collection[str], problems: list[str]) -> dict[str, str]:
    """A table with a line for each of the `ids`."""
    try:
        table = survey_table(path, problems)
    except UserError as error:
        problems.append(str(error))
        return {}
    problems += [f"{path}: {key} is missing, but is in {index.name}" for key in ids if key not in table]
    problems += [f"{path}: {key} is not in {index.name}" for key in table if key not in ids]
    return table


def write_datadir(folder: PathLike, utterances: Sequence[Utterance], spellings: Mapping[str, str]) -> None:
    """Write the tables of utterances that are whole files. One with no speaker is its own, as in Kaldi."""
    by_speaker: dict[str, list[str]] = {}
    for utterance in utterances:
        by_speaker.setdefault(utterance.speaker or utterance.id, []).append(utterance.id)
    if any(utterance.words is not None for utterance in utterances):
        write_table(Path(folder, "text"), {utterance.id: " ".join(utterance.words or ()) for utterance in utterances})
    write_table(Path(folder, "utt2spk"), {key: speaker for speaker, ids in by_speaker.items() for key in ids})
    write_table(Path(folder, "spk2utt"), {speaker: " ".join(sorted(ids)) for speaker, ids in by_speaker.items()})
    write_table(Path(folder, SPELLINGS), {token: word for token, word in spellings.items() if token != word})
    write_table(Path(folder, "wav.scp"), {utterance.id: utterance.source for utterance in utterances})


def input_files(folder: PathLike, utterances: Sequence[Utterance]) -> Iterator[PathLike]:
    """Every file that the directory is made of: its tables, then its audio."""
    yield from (Path(folder, name) for name in TABLES)
    yield from filter(None, dict.fromkeys(utterance.path for utterance in utterances))
