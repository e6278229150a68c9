"""From a corpus to train, dev and test data directories that Kaldi also reads."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from edlasr.audio.reading import is_kaldi_wav, wav_bytes
from edlasr.corpus.datadir import write_datadir
from edlasr.corpus.finding import PREPARED
from edlasr.corpus.importing import Corpus
from edlasr.corpus.manifest import SPLITS
from edlasr.corpus.tables import refuse
from edlasr.corpus.utterance import Utterance
from edlasr.errors import UserError
from edlasr.files import PathLike, check_outputs, digest, read_text, resolved, write_bytes, write_text
from edlasr.jobs import Workers, batched

CHUNK_SIZE = 200
COPIES = "audio"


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
            splits = {name: as_kaldi_files(own, output, workers, new) for name, own in corpus.splits.items()}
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
    present = _tables_in(output)
    if not present:
        return
    try:
        written = dict(json.loads(read_text(output / PREPARED)))
    except (ValueError, TypeError):
        written = {}
    for name, content in present.items():
        if content is None or written.get(name) != content:
            cause = "was changed after `prepare` wrote it" if name in written else "is not on record as `prepare`'s own"
            raise UserError(
                f"{output / name}: {cause}, so its folder will not be replaced; choose another -o, or remove the folder"
            )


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


def as_kaldi_files(
    utterances: Sequence[Utterance], output: Path, workers: Workers, staging: Path | None = None
) -> list[Utterance]:
    """The utterances as whole 16-bit WAV files, in Kaldi's order.

    Any copies are named as lying in the folder `audio` of `output`, and are written to that of `staging` if given.
    """
    store = partial(_store, (output / COPIES).absolute(), (staging or output) / COPIES)
    results = [one for chunk in workers.map(store, batched(utterances, CHUNK_SIZE), "checking") for one in chunk]
    refuse([one for one in results if isinstance(one, str)])
    return _in_kaldi_order(one for one in results if isinstance(one, Utterance))


def _store(home: Path, folder: Path, utterances: Sequence[Utterance]) -> list[Utterance | str]:
    """Each utterance as a whole WAV file, or what is wrong with it."""
    results: list[Utterance | str] = []
    for one in utterances:
        try:
            sound = one.read_whole()
        except UserError as error:
            results.append(str(error))
            continue
        source = Path(one.source).absolute()
        if one.path != one.source or one.segment or not str(source).isprintable() or not is_kaldi_wav(source):
            content = wav_bytes(*sound)
            name = f"{hashlib.sha256(content).hexdigest()[:20]}.wav"  # so no other audio is overwritten
            write_bytes(folder / name, content)
            source = home / name
        results.append(Utterance(one.id, str(source), one.words, one.speaker or one.id))
    return results


def _in_kaldi_order(utterances: Iterable[Utterance]) -> list[Utterance]:
    """Kaldi needs distinct ids that sort as their speakers do. Where they would not, a running number leads."""
    ordered = sorted(utterances, key=lambda one: (one.speaker, one.id))
    ids = [one.id for one in ordered]
    if ids == sorted(set(ids)):
        return ordered
    return [replace(one, id=f"{number:0{len(str(len(ids)))}d}-{one.id}") for number, one in enumerate(ordered)]
