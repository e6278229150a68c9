"""What the corpus scripts share: download an archive, unpack it safely, and prepare a manifest of it."""

import argparse
import csv
import hashlib
import http.client
import sys
import tarfile
import tempfile
import urllib.request
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from edlasr.cli.main import main
from edlasr.files import atomic

Row = tuple[Path, str, str, str]  # path, text, speaker, split


def fetch_and_prepare(
    description: str | None, url: str, rows: Callable[[Path], Iterable[Row]], sha256: str | None = None
) -> int:
    """`rows` describes the recordings in the unpacked folder. `sha256` is the archive's, which a mirror must match."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="gets download/, manifest.csv, train/, dev/ and test/")
    parser.add_argument("--url", default=url, help="of a .tar.gz; default: %(default)s")
    parser.add_argument(
        "--sha256", default=sha256, metavar="HEX", help=f"that the archive must have; default: {sha256 or 'any'}"
    )
    args = parser.parse_args()
    unpacked, manifest = args.folder / "download", args.folder / "manifest.csv"
    try:
        if not unpacked.exists():
            _download(args.url, args.sha256, unpacked)
        with atomic(manifest) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            table = [(path.relative_to(args.folder), *labels) for path, *labels in rows(unpacked)]
            csv.writer(file).writerows([("path", "text", "speaker", "split"), *table])
    except (OSError, EOFError, ValueError, tarfile.TarError, zlib.error, http.client.HTTPException) as error:
        print(f"{parser.prog}: error: {args.url}: {error}", file=sys.stderr)
        return 1
    return main(["prepare", str(manifest), "-o", str(args.folder)])


def _download(url: str, sha256: str | None, target: Path) -> None:
    """The target appears only when it is whole."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        archive = Path(scratch, "archive")
        print(f"Downloading {url}", file=sys.stderr)
        urllib.request.urlretrieve(url, archive)
        if sha256:
            _verify(archive, sha256.lower())
        with tarfile.open(archive) as members:
            members.extractall(Path(scratch, "unpacked"), filter="data")
        Path(scratch, "unpacked").rename(target)


def _verify(archive: Path, expected: str) -> None:
    with archive.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != expected:
        raise ValueError(
            f"the archive's SHA-256 is {found}, and should be {expected}; it is damaged, or another version. "
            "Try again, or name another copy with --url, or the checksum of a version that you trust with --sha256"
        )
