"""`edlasr recognize`"""

import argparse
import json
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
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
from edlasr.listening.results import Decision, Word
from edlasr.listening.settings import AWAKE_SECONDS, RecognizeSettings
from edlasr.workers import batched

if TYPE_CHECKING:
    from edlasr.recognition.decoding import Decoder

FILES_PER_TASK = 32

type View = Callable[[Decision], list[Decision]]


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("audio", type=Reads, nargs="+", metavar="AUDIO", help="files, or - for standard input")
    add_grammar(parser)
    forms = parser.add_mutually_exclusive_group()
    for name, text in [
        ("json", "a JSON object per line, with times, confidences and n-best lists"),
        ("commands", "a JSON object per sentence, with its rule and its slots"),
        ("ctm", "a CTM line per word"),
        ("text", "Kaldi `text` lines for `edlasr score`; a file's id is its name without the suffix"),
    ]:
        forms.add_argument(f"--{name}", dest="form", action="store_const", const=name, help=text)
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="P",
        help=f"drop what has a lower confidence; default: {RecognizeSettings.threshold}",
    )
    wake = f"give this word at once, and then one command that begins within {AWAKE_SECONDS:g} s"
    parser.add_argument("--wake", metavar="WORD", help=wake)
    parser.add_argument(
        "--explain", action="store_true", help="say on standard error what was heard, and why it was dropped"
    )
    parser.add_argument("--nbest", type=positive, metavar="N", help=f"default: {RecognizeSettings.nbest}")
    parser.add_argument(
        "--rate", type=positive, metavar="HZ", help="of standard input with no header: mono, 16-bit, little-endian"
    )
    add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    from edlasr.listening.listener import wake_word_of

    live = "-" in args.audio
    if (live and len(args.audio) > 1) or (args.rate and not live):
        raise UserError(
            "give `-` alone for standard input, with --rate if it has no header; files carry their own rate"
        )
    if live and sys.stdin is None:
        raise UserError("standard input: is closed, so there is nothing to listen to")
    keys = _keys(args.audio) if args.form in ("ctm", "text") else {}
    settings = settings_from(args, RecognizeSettings)
    decoder = load_decoder(args)
    with blame(args.model):
        wake_word_of(decoder.model, settings)
    view = partial(_shown, args.explain)
    if live:
        for decision in _listen(decoder, args.rate, settings, view):
            _print("-", "stdin", [decision], args, is_whole_file=False)
            sys.stdout.flush()
        return 0
    paths = sorted(args.audio, key=keys.__getitem__) if args.form == "ctm" else args.audio  # as sclite demands
    workers = workers_for_files(args, paths)
    failed = False
    chunks = batched(paths, min(FILES_PER_TASK, math.ceil(len(paths) / workers.count)))
    for results in workers.map(partial(_try_each, decoder, settings, view), chunks):
        for path, result in results:
            if isinstance(result, UserError):
                failed = True
                report(result)
            else:
                _print(path, keys.get(path, ""), result, args, is_whole_file=True)
    return int(failed)


def _shown(explains: bool, decision: Decision) -> list[Decision]:
    return [decision] if explains or not decision.objection else []


def _try_each(
    decoder: Decoder, settings: RecognizeSettings, view: View, paths: Sequence[str]
) -> list[tuple[str, list[Decision] | UserError]]:
    from edlasr.listening.stream import recognize_file

    results: list[tuple[str, list[Decision] | UserError]] = []
    for path in paths:
        try:
            results.append((path, recognize_file(decoder, settings, path, view)))
        except UserError as error:
            results.append((path, error))
    return results


def _listen(decoder: Decoder, rate: int | None, settings: RecognizeSettings, view: View) -> Iterator[Decision]:
    from edlasr.audio.live import open_live
    from edlasr.listening.stream import Stream

    with blame("standard input"), open_live(sys.stdin.buffer, rate) as audio:
        stream = Stream(decoder, audio.rate, settings, view)
        for block in audio.blocks():
            yield from stream.feed(block)
        yield from stream.finish()


def _print(path: str, key: str, decisions: Sequence[Decision], args: argparse.Namespace, is_whole_file: bool) -> None:
    """A file's words share a line. In live input, each has its own."""
    if args.explain:
        for line in [line for one in decisions for line in one.explanation()] or ["nothing stands out from the noise"]:
            print(f"{path}: {line}", file=sys.stderr)
    if args.form == "commands":
        commands = (command for one in decisions for command in one.given_commands())
        lines = [json.dumps({"path": path, **asdict(command)}, ensure_ascii=False) for command in commands]
    else:
        words = [word for one in decisions for word in one.given_words()]
        groups = [words] if is_whole_file else [[word] for word in words]
        lines = [line for group in groups for line in _lines(path, key, group, args.form)]
    sys.stdout.writelines(f"{line}\n" for line in lines)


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
