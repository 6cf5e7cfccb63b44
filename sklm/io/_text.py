"""Plain text, one sequence a line."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sklm._core.storage import public
from sklm.io._files import PathLike, composed_lines
from sklm.text._batches import MAX_ROW_LENGTH


@public("sklm.io")
@dataclass(frozen=True)
class TextFile:
    """The lines of a file, read anew each time they are iterated over.

    :func:`read_text` makes these.

    Parameters
    ----------
    path : str
    encoding : str, default="utf-8"

    Examples
    --------
    >>> from pathlib import Path
    >>> from sklm.io import read_text
    >>> _ = Path("corpus.txt").write_text("tea is hot")
    >>> lines = read_text("corpus.txt")
    >>> list(lines), list(lines)
    (['tea is hot'], ['tea is hot'])
    """

    path: str
    encoding: str = "utf-8"

    def __iter__(self) -> Iterator[str]:
        return composed_lines(self.path, self.encoding, MAX_ROW_LENGTH)


def read_text(path: PathLike, *, encoding: str = "utf-8") -> TextFile:
    r"""Read a text file lazily, one sequence a line.

    Line ends and a byte-order mark are dropped, and accents are composed (Unicode NFC). Blank
    lines are kept, as empty sequences.

    Parameters
    ----------
    path : str or path-like
        A name that ends in ``.gz``, ``.xz`` or ``.bz2`` is decompressed.
    encoding : str, default="utf-8"

    Returns
    -------
    TextFile
        An iterable of strings that any estimator takes as ``X``, any number of times.
        Cross-validation needs to slice its input, so give it ``list(read_text(path))``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from sklm.io import read_text
    >>> _ = Path("corpus.txt").write_text("tea is hot\n\nice is cold\n")
    >>> list(read_text("corpus.txt"))
    ['tea is hot', '', 'ice is cold']
    """
    Path(path).stat()  # a missing file is reported here, not in the middle of a fit
    return TextFile(os.fspath(path), encoding)
