"""Open text files, compressed or not, for every reader and writer."""

import bz2
import codecs
import gzip
import lzma
import os
import unicodedata
import uuid
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

PathLike = str | os.PathLike[str]

MAX_LINE_LENGTH = 50_000_000  # characters, in every format but plain text
DAMAGE = (EOFError, OSError, lzma.LZMAError, zlib.error)  # what reading a broken archive raises
IF_DAMAGED = "Check that the file is whole, and that its name ends as its compression requires."

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


def open_file(path: Path, mode: str, **options: Any) -> IO[Any]:
    """Open a file, through the compression that its name tells."""
    return _OPENERS.get(path.suffix.lower(), open)(path, mode, **options)


def line_error(path: PathLike, number: int, problem: str) -> ValueError:
    """Return the error for a fault in a line of a file."""
    return ValueError(f"{os.fspath(path)}, line {number}: {problem}")


def read_lines(
    path: PathLike, encoding: str, limit: int = MAX_LINE_LENGTH
) -> Generator[str, None, None]:
    """Yield the lines of a file without their line ends or a byte-order mark.

    A line of more than ``limit`` characters is refused, and the rest of it is never read.
    """
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    remedy = "Pass the file's encoding, such as encoding='cp1252' or encoding='utf-16'."
    number = 0
    with open_file(Path(path), "rt", encoding=codec) as file:
        try:
            for number, line in enumerate(iter(partial(file.readline, limit + 1), ""), 1):
                if number == 1 and "\0" in line:
                    raise line_error(path, 1, f"this is not {encoding} text. {remedy}")
                if len(line := line.removesuffix("\n")) > limit:
                    problem = f"it is longer than the limit of {limit:,} characters."
                    raise line_error(path, number, f"{problem} Break the file into shorter lines.")
                yield line
        except UnicodeDecodeError as error:
            number += 1 + error.object.count(b"\n", 0, error.start)
            raise line_error(path, number, f"this is not {encoding} text. {remedy}") from error
        except DAMAGE as error:
            raise line_error(path, number + 1, f"cannot read on ({error}). {IF_DAMAGED}") from error


def composed_lines(path: PathLike, encoding: str, limit: int = MAX_LINE_LENGTH) -> Iterator[str]:
    """Yield the lines as `read_lines` does, with their accents composed."""
    return map(partial(unicodedata.normalize, "NFC"), read_lines(path, encoding, limit))


@contextmanager
def drafting(path: PathLike) -> Iterator[Path]:
    """Give a name to write to, whose file replaces ``path`` only once it has been written whole."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {os.fspath(path)}: its folder does not exist.")
    if target.exists() and not target.is_file():  # a device or a pipe cannot be replaced
        yield target
        return
    draft = target.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing(path: PathLike) -> Iterator[IO[str]]:
    """Open a UTF-8 file that replaces ``path`` only once it has been written whole."""
    with drafting(path) as draft, open_file(draft, "wt", encoding="utf-8", newline="\n") as file:
        yield file
