"""Accept any kind of ``X``, and hand it on in checked batches of rows."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pycrfsuite import ItemSequence

from sklm.text._batch_kernels import take_rows
from sklm.text._unicode import normalize

BATCH_SIZE = 1 << 17  # characters of strings, plus tokens of lists
MAX_ROW_LENGTH = 1_000_000_000  # likewise; some corpora are published as a single line

Row = str | list[Any]

# A list of strings as Python, NumPy or JSON prints it.
PRINTED_LIST = re.compile(r"""\[['"].*['"]\]""", re.DOTALL)

_EXPECTED = "must be an iterable of sequences, each a string or a list of tokens"


class RowError(ValueError):
    """A fault in one row of an argument. A caller that has renumbered the rows raises it anew."""

    def __init__(self, row: int, problem: str, name: str = "X") -> None:
        super().__init__(row, problem, name)
        self.row, self.problem, self.name = row, problem, name

    def __str__(self) -> str:
        return f"Row {self.row} of {self.name} {self.problem}"


class Columns:
    """The columns of a DataFrame that describe whole sequences, as strings; None for a null."""

    def __init__(self, frame: Any = None) -> None:
        self._frame = frame
        self._found: dict[str, list[str | None] | None] = {}

    def get(self, name: str) -> list[str | None] | None:
        """Return a column, or None if ``X`` has no such column."""
        if name not in self._found:
            values = None if self._frame is None else find_column(self._frame, name)
            self._found[name] = None if values is None else list(map(context_value, values))
        return self._found[name]


def context_value(value: Any) -> str | None:
    """Return a cell as a string. A column with nulls may have made 1 into 1.0."""
    if isinstance(value, str):
        return normalize("NFC", value.strip()) or None
    if value is None or str(value) in ("nan", "<NA>", "NaT"):
        return None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


class Batch(NamedTuple):
    """Consecutive rows of ``X``."""

    rows: tuple[Row, ...]
    first: int  # the number of the first row
    columns: Columns | None = None  # of all of X
    name: str = "X"  # of the argument, for errors

    @property
    def stop(self) -> int:
        """The number of the row after the last."""
        return self.first + len(self.rows)

    def context(self, name: str) -> list[str | None]:
        """Return each row's value in a column of ``X``; None where it has none."""
        column = self.columns and self.columns.get(name)
        return column[self.first : self.stop] if column else [None] * len(self.rows)


def batches(X: Any, size: int = BATCH_SIZE, name: str = "X") -> Iterator[Batch]:
    """Cut ``X`` into batches of about ``size``, reading a stream only as far as needed."""
    columns = Columns(X) if is_frame(X) else None
    remaining, first, is_full = iter(iterate(X, name)), 0, True
    while is_full:
        rows, is_full = take_rows(remaining, size, first, name, MAX_ROW_LENGTH, _checked_row)
        if rows:
            yield Batch(rows, first, columns, name)
        first += len(rows)


def all_rows(X: Any, name: str = "X") -> list[Row]:
    """Return the checked rows of ``X``, for work that needs to count or revisit them."""
    return [row for batch in batches(X, name=name) for row in batch.rows]


def as_list(values: Any) -> list[Any] | None:
    """Return the items of a sequence, array or series; None for anything else, strings too."""
    if isinstance(values, str | bytes | bytearray | Mapping | set | frozenset):
        return None
    if isinstance(values, np.ndarray):
        return values.tolist() if values.ndim else None
    if hasattr(values, "to_list"):
        return values.to_list()
    if hasattr(values, "to_pylist") and not is_frame(values):
        return values.to_pylist()
    return list(values) if isinstance(values, Iterable) and not is_frame(values) else None


def token_text(token: Any) -> str:
    """Return the text of a token, which may be given as a dict of its features."""
    if isinstance(token, Mapping):
        token = token.get("token", token.get("word"))
    return token if isinstance(token, str) else "_"


def is_frame(X: Any) -> bool:
    """Tell a DataFrame, over which iteration would give the columns instead of the rows."""
    return hasattr(type(X), "columns") or hasattr(type(X), "column_names")


def headers_of(frame: Any) -> list[Any]:
    """Return the names of a DataFrame's columns. Arrow's ``columns`` are the arrays."""
    if hasattr(type(frame), "collect"):
        raise ValueError("A lazy frame has no rows yet. Pass frame.collect().")
    return list(frame.column_names if hasattr(type(frame), "column_names") else frame.columns)


def find_column(frame: Any, name: str) -> list[Any] | None:
    """Return the values of a column, whatever the letter case of its header."""
    headers = [
        header for header in headers_of(frame) if str(header).strip().lower() == name.lower()
    ]
    if len(headers) > 1 and headers.count(name) != 1:
        raise ValueError(f"X has several columns named {name!r}: {headers}. Keep one of them.")
    return as_list(frame[name if name in headers else headers[0]]) if headers else None


def iterate(X: Any, name: str = "X") -> Iterable[Any]:
    """Return the unchecked rows of ``X``, whatever holds them."""
    if type(X) is list:
        return X
    if isinstance(X, str | bytes):
        raise ValueError(
            f"{name} {_EXPECTED}, not a single string. For one text, pass [text]; for a file, "
            "sklm.io.read_text(path)."
        )
    if isinstance(X, os.PathLike):
        raise ValueError(f"{name} {_EXPECTED}, not a path. Pass sklm.io.read_text(path).")
    if is_frame(X):
        for header in ("tokens", "text"):
            if (column := find_column(X, header)) is not None:
                return column
        raise ValueError(
            "A DataFrame must hold its sequences in a column named 'tokens' or 'text', but "
            f"{name} has {headers_of(X)!r:.200}. Rename the column, or pass it alone."
        )
    if hasattr(X, "readline") and hasattr(X, "encoding"):  # tempfile's wrappers are no TextIOBase
        return _lines(X)
    if hasattr(X, "to_pylist"):  # iterating over an Arrow array gives its own scalars
        return X.to_pylist()
    if isinstance(X, np.ndarray) and X.shape[1:] == (1,) and any(" " in str(x) for x in X.flat):
        raise ValueError(
            f"{name} is a 2-D array with one column, which would make each text a single token. "
            f"Pass {name}.ravel()."
        )
    if not isinstance(X, Iterable) or isinstance(X, Mapping) or getattr(X, "ndim", 1) == 0:
        raise ValueError(f"{name} {_EXPECTED}; got {type(X).__name__}.")
    return X


def _lines(file: io.TextIOBase) -> Iterator[str]:
    longest = MAX_ROW_LENGTH + len("\ufeff\r\n")  # of a longer line, enough to refuse it
    for number, line in enumerate(iter(partial(file.readline, longest), "")):
        yield (line if number else line.removeprefix("\ufeff")).rstrip("\r\n")


def _too_long(row: Sized, number: int, name: str) -> RowError:
    unit = "characters" if type(row) is str else "tokens"
    return RowError(
        number,
        f"has more than {MAX_ROW_LENGTH:,} {unit}, which is the limit. Cut it into sentences or "
        "documents.",
        name,
    )


def _checked_row(row: Any, number: int, name: str) -> Row:
    if type(row) is not list:
        row = _as_row(row, number, name)
    if len(row) > MAX_ROW_LENGTH:
        raise _too_long(row, number, name)
    return row


def _as_row(row: Any, number: int, name: str) -> Row:
    if isinstance(row, str):
        return str.__str__(row)
    if isinstance(row, np.ndarray) and row.ndim and len(row) > MAX_ROW_LENGTH:
        raise _too_long(row, number, name)  # before it becomes a list, many times as large
    if (tokens := as_list(row)) is not None:
        return tokens
    if isinstance(row, ItemSequence):
        return row.items()
    if isinstance(row, bytes | bytearray):
        problem = "is bytes. Decode it to a string, or open its file in text mode."
    else:
        problem = (
            f"is {row!r:.60}, not a string or a list of tokens. Drop the row, or replace a "
            "missing text with ''."
        )
    raise RowError(number, problem, name)
