"""Corpora that are just audio files, with the words and speakers in the names of the files and folders."""

import re
from pathlib import Path

from edlasr.corpus.audio import audio_files
from edlasr.corpus.manifest import Recording
from edlasr.corpus.tables import refuse
from edlasr.errors import UserError

EXAMPLE = "--pattern '{word}_{speaker}_{take}'"


def read_folder(folder: Path, pattern: str | None, skip: Path) -> list[Recording]:
    """The word is the top folder that a file is in, unless the `pattern` names it. Files under `skip` are ours."""
    ours = (
        folder / skip.resolve().relative_to(folder.resolve())
        if skip.resolve().is_relative_to(folder.resolve())
        else None
    )
    paths = [path for path in audio_files(folder) if ours is None or not path.is_relative_to(ours)]
    if not paths:
        raise UserError(f"{folder}: holds no audio files, manifest.csv or wav.scp")
    expression = compile_pattern(pattern or "{name}")
    recordings, problems = [], []
    for path in paths:
        relative = path.relative_to(folder)
        match = expression.search(relative.with_suffix("").as_posix())
        fields = match.groupdict() if match else {}
        word = fields.get("word", relative.parts[0] if len(relative.parts) > 1 else "")
        if match is None:
            problems.append(f"{path}: the name does not fit the pattern {pattern!r}")
        elif not word.strip():
            raise UserError(f"{path}: cannot tell its word; keep a folder for each word, or pass, say, {EXAMPLE}")
        else:
            recordings.append(Recording(path, word, fields.get("speaker")))
    refuse(problems)
    return recordings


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
