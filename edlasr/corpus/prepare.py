"""From a corpus in any accepted form to train, dev and test data directories that Kaldi also reads."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from edlasr.corpus.audio import is_kaldi_wav, wav_bytes
from edlasr.corpus.datadir import TABLES, input_files, read_datadir, write_datadir
from edlasr.corpus.folders import read_folder
from edlasr.corpus.manifest import SPLITS, Recording, read_manifest
from edlasr.corpus.splits import complete_splits
from edlasr.corpus.tables import read_spellings, refuse, to_token
from edlasr.corpus.utterance import Utterance
from edlasr.errors import UserError, blame
from edlasr.files import PathLike, protect_inputs, write_bytes
from edlasr.jobs import Workers, batched

PIECE = 200


@dataclass(frozen=True)
class Corpus:
    """`splits` are those that the corpus names; all else is in `train`. `files` is all that it is made of."""

    path: Path
    splits: Mapping[str, Sequence[Utterance]]
    spellings: Mapping[str, str]
    files: Sequence[PathLike]


def read_corpus(path: PathLike, output: PathLike, pattern: str | None = None, allow_pipes: bool = False) -> Corpus:
    """A manifest, one or several Kaldi data directories, or a folder of audio (which may hold `output`)."""
    path = Path(path)
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    manifest = path if path.is_file() else path / "manifest.csv"
    folders = {"train": path} if (path / "wav.scp").exists() else {name: path / name for name in SPLITS}
    if path.is_dir() and (pattern or not (manifest.exists() or (folders["train"] / "wav.scp").exists())):
        return _from_recordings(path, read_folder(path, pattern, Path(output)), [])
    if pattern:
        raise UserError(f"{path}: --pattern reads the names in a folder, and this is a file")
    if manifest.exists():
        return _from_recordings(path, read_manifest(manifest), [manifest])
    splits = {name: read_datadir(folder, True, allow_pipes) for name, folder in folders.items() if folder.exists()}
    spellings = {token: word for name in splits for token, word in read_spellings(folders[name]).items()}
    return Corpus(
        path, splits, spellings, [file for name in splits for file in input_files(folders[name], splits[name])]
    )


def _from_recordings(path: Path, recordings: Sequence[Recording], tables: list[PathLike]) -> Corpus:
    splits: dict[str, list[Utterance]] = {}
    spellings: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for one in sorted(recordings, key=lambda one: one.path):
        word, speaker = to_token(one.word), one.speaker and to_token(one.speaker)
        spellings.setdefault(word, " ".join(one.word.split()))
        key = "-".join(filter(None, [speaker, word]))
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in key):
            raise UserError(f"{one.path}: {key!r} holds a control character, or is not UTF-8; rename it")
        seen[key] += 1
        utterance = Utterance(f"{key}-{seen[key]:03d}", str(one.path.absolute()), word, speaker)
        splits.setdefault(one.split or "train", []).append(utterance)
    return Corpus(path, splits, spellings, [*tables, *(one.path for one in recordings)])


def prepare(corpus: Corpus, output: PathLike, seed: int, workers: Workers) -> dict[str, list[Utterance]]:
    """Every recording is read before any table is written."""
    for name in SPLITS:
        for table in TABLES:
            protect_inputs(Path(output, name, table), corpus.files)
    with blame(corpus.path):
        splits = complete_splits(corpus.splits, seed)
    splits = {name: as_kaldi_files(splits[name], output, workers) for name in SPLITS}
    for name, utterances in splits.items():
        write_datadir(Path(output, name), utterances, corpus.spellings)
    return splits


def as_kaldi_files(utterances: Sequence[Utterance], output: PathLike, workers: Workers) -> list[Utterance]:
    """The utterances as whole 16-bit WAV files, in Kaldi's order. Any copies go in the folder `audio` of `output`."""
    pieces = workers.map(partial(_store, Path(output, "audio").absolute()), batched(utterances, PIECE), "checking")
    results = [one for piece in pieces for one in piece]
    refuse([one for one in results if isinstance(one, str)])
    return _in_kaldi_order(one for one in results if isinstance(one, Utterance))


def _store(folder: Path, utterances: Sequence[Utterance]) -> list[Utterance | str]:
    """Each utterance as a whole WAV file, or what is wrong with it."""
    results: list[Utterance | str] = []
    for one in utterances:
        try:
            sound = one.read()
        except UserError as error:
            results.append(str(error))
            continue
        source = Path(one.source).absolute()
        if one.piped or one.segment or not str(source).isprintable() or not is_kaldi_wav(source):
            content = wav_bytes(*sound)
            source = folder / f"{hashlib.sha256(content).hexdigest()[:20]}.wav"  # so no other audio is overwritten
            write_bytes(source, content)
        results.append(Utterance(one.id, str(source), one.word, one.speaker or one.id))
    return results


def _in_kaldi_order(utterances: Iterable[Utterance]) -> list[Utterance]:
    """Kaldi needs distinct ids that sort as their speakers do. Where they would not, a running number leads."""
    ordered = sorted(utterances, key=lambda one: (one.speaker, one.id))
    ids = [one.id for one in ordered]
    if ids == sorted(set(ids)):
        return ordered
    return [replace(one, id=f"{number:0{len(str(len(ids)))}d}-{one.id}") for number, one in enumerate(ordered)]
