"""Reading a corpus in any accepted form: a manifest, Kaldi data directories, or a folder of audio."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from edlasr.corpus.datadir import input_files, read_datadir
from edlasr.corpus.folders import read_folder
from edlasr.corpus.manifest import Recording, read_manifest, split_named
from edlasr.corpus.tables import look_alikes, read_spellings, refuse, to_token
from edlasr.corpus.utterance import Utterance, all_words
from edlasr.errors import UserError
from edlasr.files import PathLike


@dataclass(frozen=True)
class Corpus:
    """`splits` are those that the corpus names; all else is in `train`. `files` is all that it is made of."""

    path: Path
    splits: Mapping[str, Sequence[Utterance]]
    spellings: Mapping[str, str]
    files: Sequence[PathLike]

    @property
    def utterances(self) -> list[Utterance]:
        return [one for utterances in self.splits.values() for one in utterances]


def read_corpus(path: PathLike, pattern: str | None = None, allow_pipes: bool = False) -> Corpus:
    corpus = _read(Path(path), pattern, allow_pipes)
    problems = look_alikes("words", all_words(corpus.utterances))
    problems += look_alikes("speakers", (one.speaker for one in corpus.utterances if one.speaker))
    refuse([f"{path}: {problem}" for problem in problems])
    return corpus


def _read(path: Path, pattern: str | None, allow_pipes: bool) -> Corpus:
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    if path.is_file() and pattern:
        raise UserError(f"{path}: --pattern reads the names in a folder, and this is a file")
    manifest = path if path.is_file() else path / "manifest.csv"
    if manifest.exists() and not pattern:
        return _from_recordings(path, read_manifest(manifest), [manifest])
    folders = {} if pattern else _data_directories(path)
    if "train" not in folders:
        return _from_recordings(path, read_folder(path, pattern), [])
    splits = {name: read_datadir(folder, True, allow_pipes) for name, folder in folders.items()}
    spellings = {token: word for folder in folders.values() for token, word in read_spellings(folder).items()}
    files = [file for name, folder in folders.items() for file in input_files(folder, splits[name])]
    return Corpus(path, splits, spellings, files)


def _data_directories(path: Path) -> dict[str, Path]:
    """The data directory of each split, if the corpus is made of those."""
    if (path / "wav.scp").exists():
        return {"train": path}
    named = [(split, folder) for folder in sorted(path.iterdir()) if (split := split_named(folder.name))]
    if not any((folder / "wav.scp").exists() for split, folder in named if split == "train"):
        return {}
    folders: dict[str, Path] = {}
    for split, folder in named:
        if folders.setdefault(split, folder) != folder:
            raise UserError(f"{folders[split]} and {folder} are both the split {split}; keep one, or merge them")
    return folders


def _from_recordings(path: Path, recordings: Sequence[Recording], tables: list[PathLike]) -> Corpus:
    splits: dict[str, list[Utterance]] = {}
    spellings: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for one in sorted(recordings, key=lambda one: one.path):
        words = tuple(map(to_token, one.words))
        speaker = one.speaker and to_token(one.speaker)
        for token, word in zip(words, one.words, strict=True):
            spellings.setdefault(token, " ".join(word.split()))
        for name in [*words, speaker or ""]:
            if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
                raise UserError(f"{one.path}: {name!r} holds a control character, or is not UTF-8; rename it")
        key = "-".join(filter(None, [speaker, words[0] if len(words) == 1 else "utterance"]))
        seen[key] += 1
        utterance = Utterance(f"{key}-{seen[key]:03d}", str(one.path.absolute()), words, speaker)
        splits.setdefault(one.split or "train", []).append(utterance)
    return Corpus(path, splits, spellings, [*tables, *(one.path for one in recordings)])
