"""`edlasr recognize`"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from edlasr.cli.options import add_jobs, add_model, load_decoder, positive, report, settings_from
from edlasr.corpus.tables import to_token
from edlasr.errors import UserError
from edlasr.jobs import Workers, batched
from edlasr.recognition.settings import RecognizeSettings

if TYPE_CHECKING:
    from edlasr.recognition.decoding import Decoder
    from edlasr.recognition.words import Word

FILES_PER_TASK = 32
LIVE_BYTES = 1 << 14


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("audio", nargs="+", metavar="AUDIO", help="files, or - for raw PCM on standard input")
    forms = parser.add_mutually_exclusive_group()
    for name, text in [
        ("json", "a JSON object per line, with times, confidences and n-best lists"),
        ("ctm", "a CTM line per word"),
        ("text", "Kaldi `text` lines for `edlasr score`; a file's id is its name without the suffix"),
    ]:
        forms.add_argument(f"--{name}", dest="form", action="store_const", const=name, help=text)
    parser.add_argument("--threshold", type=float, metavar="P", help="drop words with a lower confidence")
    parser.add_argument("--nbest", type=positive, metavar="N", help=f"default: {RecognizeSettings.nbest}")
    parser.add_argument("--rate", type=positive, metavar="HZ", help="of standard input: mono, 16-bit, little-endian")
    add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    live = "-" in args.audio
    if live != bool(args.rate) or (live and len(args.audio) > 1):
        raise UserError("for raw PCM on standard input give `-` alone and --rate; files carry their own rate")
    if args.form in ("ctm", "text") and len({_key(path) for path in args.audio}) < len(args.audio):
        raise UserError(f"--{args.form} names each file without its folder or suffix, and two would be named alike")
    settings, decoder = settings_from(args, RecognizeSettings), load_decoder(args)
    if live:
        for word in _listen(decoder, args.rate, settings):
            print(*_lines("-", [word], args.form), sep="\n", flush=True)
        return 0
    failed, pieces = False, batched(args.audio, min(FILES_PER_TASK, -(-len(args.audio) // args.jobs)))
    for results in Workers(args.jobs).map(partial(_try_each, decoder, settings), pieces):
        for path, result in results:
            if isinstance(result, UserError):
                failed = True
                report(result)
            else:
                sys.stdout.writelines(f"{line}\n" for line in _lines(path, result, args.form))
    return int(failed)


def _try_each(
    decoder: "Decoder", settings: RecognizeSettings, paths: Sequence[str]
) -> list[tuple[str, "list[Word] | UserError"]]:
    from edlasr.recognition.stream import recognize_file

    results: list[tuple[str, list[Word] | UserError]] = []
    for path in paths:
        try:
            results.append((path, recognize_file(decoder, settings, path)))
        except UserError as error:
            results.append((path, error))
    return results


def _listen(decoder: "Decoder", rate: int, settings: RecognizeSettings) -> Iterator["Word"]:
    import numpy as np

    from edlasr.recognition.stream import Stream

    stream, pending = Stream(decoder, rate, settings), b""
    while received := sys.stdin.buffer.read1(LIVE_BYTES):  # type: ignore[union-attr]
        pending += received
        yield from stream.feed(np.frombuffer(pending, "<i2", len(pending) // 2))
        pending = pending[len(pending) // 2 * 2 :]
    yield from stream.finish()


def _key(path: str) -> str:
    return "stdin" if path == "-" else to_token(Path(path).stem)


def _lines(path: str, words: Sequence["Word"], form: str | None) -> list[str]:
    if form == "json":
        listed = [asdict(one) | {"nbest": [{"word": w, "confidence": p} for w, p in one.nbest]} for one in words]
        return [json.dumps({"path": path, "words": listed}, ensure_ascii=False)]
    if form == "ctm":
        return [
            f"{_key(path)} 1 {w.start:.2f} {w.end - w.start:.2f} {to_token(w.word)} {w.confidence:.2f}" for w in words
        ]
    if form == "text":
        return [" ".join([_key(path), *(to_token(one.word) for one in words)])]
    return [f"{path}\t{' '.join(one.word for one in words)}"]
