"""Corpora that are just audio files, with the words, speakers and splits in the names of the files and folders."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from edlasr.corpus.finding import COPY_NAME, PREPARED, audio_files
from edlasr.corpus.manifest import Recording, split_named
from edlasr.corpus.tables import refuse
from edlasr.errors import UserError

EXAMPLE = "--pattern '{word}_{speaker}_{take}'"
EXPERIMENT_MARKS = ("settings.json", ".lock")  # a recipe leaves these in its folder
NOT_A_WORD = re.compile(r"_.*|background[ _-]?noises?", re.IGNORECASE)  # as `_background_noise_` in Speech Commands

log = logging.getLogger(__name__)


def read_folder(folder: Path, pattern: str | None) -> list[Recording]:
    """Unless the `pattern` names the word, it is the top folder below any split folders and any wrapping folder."""
    paths = [path for path in audio_files(folder, _is_no_corpus) if not _is_our_copy(path)]
    if not paths:
        raise UserError(f"{folder}: holds no audio files, manifest.csv or wav.scp")
    expression = compile_pattern(pattern or "{name}")
    named_word = "word" in expression.groupindex

    def fields(path: Path) -> re.Match[str] | None:
        return expression.search(path.relative_to(folder).with_suffix("").as_posix())

    strays = [path for path in _outside_word_folders(folder, paths) if not (named_word and fields(path))]
    if strays:
        more = f" and {len(strays) - 1} more" if len(strays) > 1 else ""
        log.warning("%s%s: passed over, as being in no word's folder.", strays[0], more)
        paths = sorted(set(paths) - set(strays))
    places = [path.relative_to(folder).parts[:-1] for path in paths]
    level = _split_level(folder, places, named_word)
    splits = [None if level is None else split_named(place[level]) for place in places]
    if level is not None:
        places = [place[:level] + place[level + 1 :] for place in places]
    while all(len(place) > 1 and place[0] == places[0][0] for place in places):
        places = [place[1:] for place in places]

    recordings, problems = [], []
    for path, place, split in zip(paths, places, splits, strict=True):
        match = fields(path)
        if match is None:
            problems.append(f"{path}: the name does not fit the pattern {pattern!r}")
            continue
        word = match["word"] if named_word else place[0] if place else ""
        if not word.strip():
            raise UserError(f"{path}: cannot tell its word; keep a folder for each word, or pass, say, {EXAMPLE}")
        recordings.append(Recording(path, (word,), match.groupdict().get("speaker"), split))
    refuse(problems)
    return recordings


def _outside_word_folders(folder: Path, paths: Sequence[Path], top: bool = True) -> list[Path]:
    """The recordings that lie beside the word folders: at the top, in a wrapping folder, or in a split's folder.

    There are none where most recordings lie loose, as that is no corpus of word folders.
    """
    depth = len(folder.parts)
    loose = []
    subfolders = defaultdict(list)
    for path in paths:
        if len(path.parts) == depth + 1:
            loose.append(path)
        else:
            subfolders[path.parts[depth]].append(path)
    homes = {path.parent for path in paths} - {folder}
    if 2 * len(loose) >= len(paths) or (len(homes) < 2 and not top):
        return []
    has_splits = "train" in map(split_named, subfolders)
    for name, inside in subfolders.items():
        if len(subfolders) == 1 or (has_splits and split_named(name)):
            loose += _outside_word_folders(folder / name, inside, top=False)
    return loose


def _is_no_corpus(folder: Path) -> bool:
    if (folder / PREPARED).exists() or all((folder / name).exists() for name in EXPERIMENT_MARKS):
        log.info("%s: passed over, as edlasr wrote it.", folder)
        return True
    if NOT_A_WORD.fullmatch(folder.name):
        log.warning("%s: passed over, as its name marks it as no word.", folder)
        return True
    return False


def _is_our_copy(path: Path) -> bool:
    return path.parent.name == "audio" and bool(COPY_NAME.fullmatch(path.name))


def _split_level(folder: Path, places: Sequence[tuple[str, ...]], named_word: bool) -> int | None:
    """The depth at which the folders are train and dev or test, if there is one.

    Folders called `train` and `test` are words when nothing else could name the word.
    """
    for level in range(max(map(len, places))):
        inside = [place for place in places if len(place) > level and split_named(place[level])]
        splits = {split_named(place[level]) for place in inside}
        if "train" not in splits or not (named_word or all(len(place) > 1 for place in inside)):
            continue
        if len(inside) == len(places):
            return level
        if len(splits) > 1:
            outside = next(place for place in places if len(place) <= level or not split_named(place[level]))
            raise UserError(
                f"{folder}: has split folders, but the recordings in {folder.joinpath(*outside)} are in none of them; "
                "move those, or list the corpus in a manifest"
            )
    return None


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """`{word}` and `{speaker}` capture, and other fields or `*` match anything, within one part of a path.

    The pattern meets the end of the path without its suffix. `{word}` is the one field that may hold separators,
    so `zoom_in_anna_3` reads as it should.
    """
    parts = re.split(r"(\{\w*\}|\*)", re.sub(r"\.(wav|flac|mp3|ogg|sph|\*)$", "", pattern, flags=re.IGNORECASE))
    fields = {"{word}": "(?P<word>[^/]+)", "{speaker}": "(?P<speaker>[^/]+?)"}
    if any(parts.count(field) > 1 for field in fields) or any("{" in text for text in parts[::2]):
        raise UserError(f"the pattern {pattern!r} may name {{word}} and {{speaker}} once each, as in {EXAMPLE}")
    body = "".join(fields.get(part, "[^/]*?") if i % 2 else re.escape(part) for i, part in enumerate(parts))
    return re.compile(f"(?:^|/){body}$")
