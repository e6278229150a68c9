"""`edlasr recognize`"""

import argparse
import json
import math
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from edlasr.cli.decoder_options import add_grammar, add_model, load_decoder
from edlasr.cli.options import add_jobs, positive, report, settings_from, workers_for_files
from edlasr.cli.usage import Reads
from edlasr.corpus.tables import to_token
from edlasr.errors import UserError, blame
from edlasr.recognition.settings import RecognizeSettings
from edlasr.workers import batched

if TYPE_CHECKING:
    from edlasr.recognition.decoding import Decoder
    from edlasr.recognition.listening import Word

FILES_PER_TASK = 32


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("audio", type=Reads, nargs="+", metavar="AUDIO", help="files, or - for standard input")
    add_grammar(parser)
    forms = parser.add_mutually_exclusive_group()
    for name, text in [
        ("json", "a JSON object per line, with times, confidences and n-best lists"),
        ("ctm", "a CTM line per word"),
        ("text", "Kaldi `text` lines for `edlasr score`; a file's id is its name without the suffix"),
    ]:
        forms.add_argument(f"--{name}", dest="form", action="store_const", const=name, help=text)
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="P",
        help=f"drop words with a lower confidence; default: {RecognizeSettings.threshold}",
    )
    parser.add_argument("--nbest", type=positive, metavar="N", help=f"default: {RecognizeSettings.nbest}")
    parser.add_argument(
        "--rate", type=positive, metavar="HZ", help="of standard input with no header: mono, 16-bit, little-endian"
    )
    add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    live = "-" in args.audio
    if (live and len(args.audio) > 1) or (args.rate and not live):
        raise UserError(
            "give `-` alone for standard input, with --rate if it has no header; files carry their own rate"
        )
    if live and sys.stdin is None:
        raise UserError("standard input: is closed, so there is nothing to listen to")
    keys = _keys(args.audio) if args.form in ("ctm", "text") else {}
    settings, decoder = settings_from(args, RecognizeSettings), load_decoder(args)
    if live:
        for word in _listen(decoder, args.rate, settings):
            print(*_lines("-", "stdin", [word], args.form), sep="\n", flush=True)
        return 0
    paths = sorted(args.audio, key=keys.__getitem__) if args.form == "ctm" else args.audio  # as sclite demands
    workers = workers_for_files(args, paths)
    failed, chunks = False, batched(paths, min(FILES_PER_TASK, math.ceil(len(paths) / workers.count)))
    for results in workers.map(partial(_try_each, decoder, settings), chunks):
        for path, result in results:
            if isinstance(result, UserError):
                failed = True
                report(result)
            else:
                sys.stdout.writelines(f"{line}\n" for line in _lines(path, keys.get(path, ""), result, args.form))
    return int(failed)


def _try_each(
    decoder: Decoder, settings: RecognizeSettings, paths: Sequence[str]
) -> list[tuple[str, list[Word] | UserError]]:
    from edlasr.recognition.stream import recognize_file

    results: list[tuple[str, list[Word] | UserError]] = []
    for path in paths:
        try:
            results.append((path, recognize_file(decoder, settings, path)))
        except UserError as error:
            results.append((path, error))
    return results


def _listen(decoder: Decoder, rate: int | None, settings: RecognizeSettings) -> Iterator[Word]:
    from edlasr.audio.live import open_live
    from edlasr.recognition.stream import Stream

    with blame("standard input"), open_live(sys.stdin.buffer, rate) as audio:
        stream = Stream(decoder, audio.rate, settings)
        for block in audio.blocks():
            yield from stream.feed(block)
        yield from stream.finish()


def _keys(paths: Sequence[str]) -> dict[str, str]:
    """An id for each file: its name, with as many of its folders, and at last its suffix, as keep all ids distinct."""
    parts = [Path(os.path.abspath(path)).parts[1:] for path in paths]  # noqa: PTH100
    for with_suffix, depth in product([False, True], range(1, max(map(len, parts)) + 1)):
        names = [[*own[-depth:-1], own[-1] if with_suffix else Path(own[-1]).stem] if own else [] for own in parts]
        keys = [to_token("-".join(name)) for name in names]
        if len(set(keys)) == len(paths):
            return dict(zip(paths, keys, strict=True))
    twice = next(path for path, key in zip(paths, keys, strict=True) if keys.count(key) > 1)
    raise UserError(f"{twice}: is given twice, or beside a file of the same name but for spaces; ids must differ")


def _lines(path: str, key: str, words: Sequence[Word], form: str | None) -> list[str]:
    if form == "json":
        listed = [asdict(one) | {"nbest": [{"word": w, "confidence": p} for w, p in one.nbest]} for one in words]
        return [json.dumps({"path": path, "words": listed}, ensure_ascii=False)]
    if form == "ctm":
        from edlasr.corpus.timings import ctm_line

        return [f"{ctm_line(key, 1, w.start, w.end, to_token(w.word))} {w.confidence:.2f}" for w in words]
    if form == "text":
        return [" ".join([key, *(to_token(one.word) for one in words)])]
    return [f"{path}\t{' '.join(one.word for one in words)}"]
