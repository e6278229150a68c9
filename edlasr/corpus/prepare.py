"""From a corpus to train, dev and test data directories that Kaldi also reads."""

import hashlib
import json
import logging
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edlasr.audio.reading import is_kaldi_wav, wav_bytes
from edlasr.corpus.datadir import write_datadir
from edlasr.corpus.finding import PREPARED
from edlasr.corpus.importing import Corpus
from edlasr.corpus.manifest import SPLITS
from edlasr.corpus.staging import require_own_files
from edlasr.corpus.tables import refuse
from edlasr.corpus.utterance import Utterance
from edlasr.errors import UserError
from edlasr.files import PathLike, check_outputs, digest, resolved, write_bytes, write_text
from edlasr.workers import Workers, batched

CHUNK_SIZE = 200
COPIES = "audio"
SHARED_TAKES_SHOWN = 100

log = logging.getLogger(__name__)


class _Take(NamedTuple):
    """An utterance as it was `given` and as it is `stored`, with a hash of its samples."""

    given: Utterance
    stored: Utterance
    audio_hash: bytes


def prepare(corpus: Corpus, output: PathLike, workers: Workers) -> dict[str, list[Utterance]]:
    """Write a data directory for each of the corpus's splits, replacing those of an earlier run.

    All is built in a hidden folder first and then moved into place, so a failure changes nothing.
    """
    check_outputs(
        [Path(output, PREPARED)],
        corpus.files,
        [Path(output, name) for name in SPLITS],
    )
    output = resolved(output)
    _require_replaceable(output)
    created = [folder for folder in [output, *output.parents] if not folder.exists()]
    output.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".part-", dir=output) as scratch:
            new = Path(scratch, "new")
            takes = {name: _store_all(own, output, new, workers) for name, own in corpus.splits.items()}
            _warn_of_shared_takes(takes)
            splits = {name: _in_kaldi_order(take.stored for take in own) for name, own in takes.items()}
            for name, utterances in splits.items():
                write_datadir(new / name, utterances, corpus.spellings)
            write_text(new / PREPARED, json.dumps(_tables_in(new), indent=1))
            _move_into_place(new, output, Path(scratch, "old"))
    finally:
        for folder in created:
            if not any(folder.iterdir()):
                folder.rmdir()
    return splits


def _tables_in(output: Path) -> dict[str, str | None]:
    """The digest of everything in the split folders, by relative path."""
    paths = (path for name in SPLITS for path in sorted((output / name).glob("*")) if not path.name.startswith("."))
    return {path.relative_to(output).as_posix(): digest(path) for path in paths}


def _require_replaceable(output: Path) -> None:
    """The split folders may hold only what an earlier run wrote, unchanged."""
    for name in SPLITS:
        if (output / name).is_symlink() or (output / name).is_file():
            raise UserError(
                f"{output / name}: `prepare` did not write this, and will not replace it; choose another -o"
            )
    require_own_files(output, _tables_in(output))


def _move_into_place(new: Path, output: Path, old: Path) -> None:
    """All old folders leave before any new one arrives, so the two never mix. A failure moves them back."""
    for copy in (new / COPIES).glob("*"):
        (output / COPIES).mkdir(exist_ok=True)
        copy.replace(output / COPIES / copy.name)
    for name in SPLITS:
        if (output / name).exists() and (new / name).exists():
            shutil.copytree(output / name, new / name, True, _all_but_hidden, dirs_exist_ok=True)  # and its mode
    old.mkdir()
    moves = [(output / name, old / name) for name in [*SPLITS, PREPARED] if (output / name).exists()]
    moves += [(new / name, output / name) for name in [PREPARED, *SPLITS] if (new / name).exists()]
    try:
        for source, target in moves:
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if target.exists() and not source.exists():
                target.rename(source)
        raise


def _all_but_hidden(_: object, names: list[str]) -> list[str]:
    return [name for name in names if not name.startswith(".")]


def _warn_of_shared_takes(splits: Mapping[str, Sequence[_Take]]) -> None:
    """Name the takes whose very samples are in more than one split."""
    homes: dict[bytes, dict[str, Utterance]] = defaultdict(dict)
    for name, takes in splits.items():
        for take in takes:
            homes[take.audio_hash].setdefault(name, take.given)
    lines = [
        " = ".join(f"{one.source} ({one.id} in {name})" for name, one in copies.items())
        for copies in homes.values()
        if len(copies) > 1
    ]
    if lines:
        subject = "1 take is" if len(lines) == 1 else f"{len(lines)} takes are"
        more = [f"and {len(lines) - SHARED_TAKES_SHOWN} more"] if len(lines) > SHARED_TAKES_SHOWN else []
        listed = "\n  ".join([*lines[:SHARED_TAKES_SHOWN], *more])
        log.warning("Warning: %s in more than one split, which flatters the scores:\n  %s", subject, listed)


def as_kaldi_files(utterances: Sequence[Utterance], output: Path, staging: Path, workers: Workers) -> list[Utterance]:
    """The utterances as whole 16-bit WAV files, in Kaldi's order."""
    return _in_kaldi_order(take.stored for take in _store_all(utterances, output, staging, workers))


def _store_all(utterances: Sequence[Utterance], output: Path, staging: Path, workers: Workers) -> list[_Take]:
    """Any copies are named as lying in the folder `audio` of `output`, and are written to that of `staging`."""
    store = partial(_store, (output / COPIES).absolute(), staging / COPIES)
    results = [one for chunk in workers.map(store, batched(utterances, CHUNK_SIZE), "checking") for one in chunk]
    refuse([one for one in results if isinstance(one, str)])
    return [one for one in results if isinstance(one, _Take)]


def _store(home: Path, folder: Path, utterances: Sequence[Utterance]) -> list[_Take | str]:
    """Each utterance as a whole WAV file, or what is wrong with it."""
    results: list[_Take | str] = []
    for one in utterances:
        try:
            samples, rate = one.read_whole()
        except UserError as error:
            results.append(str(error))
            continue
        source = Path(one.source).absolute()
        if one.path != one.source or one.segment or not str(source).isprintable() or not is_kaldi_wav(source):
            content = wav_bytes(samples, rate)
            name = f"{hashlib.sha256(content).hexdigest()[:20]}.wav"  # so no other audio is overwritten
            write_bytes(folder / name, content)
            source = home / name
        stored = Utterance(one.id, str(source), one.words, one.speaker or one.id)
        results.append(_Take(one, stored, hashlib.sha256(samples.tobytes()).digest()))
    return results


def _in_kaldi_order(utterances: Iterable[Utterance]) -> list[Utterance]:
    """Kaldi needs distinct ids that sort as their speakers do. Where they would not, a running number leads."""
    ordered = sorted(utterances, key=lambda one: (one.speaker, one.id))
    ids = [one.id for one in ordered]
    if ids == sorted(set(ids)):
        return ordered
    return [replace(one, id=f"{number:0{len(str(len(ids)))}d}-{one.id}") for number, one in enumerate(ordered)]
