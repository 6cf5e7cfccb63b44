"""Accept any kind of ``X``, and hand it on in checked batches of rows."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

BATCH_SIZE = 1 << 17  # characters of strings, plus tokens of lists

Row = str | list[Any]

_EXPECTED = "X must be an iterable of sequences, each a string or a list of tokens"


class Batch(NamedTuple):
    """Consecutive rows of ``X``."""

    rows: tuple[Row, ...]
    first: int  # the number of the first row

    @property
    def stop(self) -> int:
        """The number of the row after the last."""
        return self.first + len(self.rows)


def batches(X: Any, size: int = BATCH_SIZE) -> Iterator[Batch]:
    """Cut ``X`` into batches of about ``size``, reading a stream only as far as needed."""
    rows: list[Row] = []
    first = filled = 0
    for row in _iterate(X):
        if type(row) is not str and type(row) is not list:
            row = _as_row(row, first + len(rows))
        rows.append(row)
        filled += len(row) + 1
        if filled >= size:
            yield Batch(tuple(rows), first)
            first, rows, filled = first + len(rows), [], 0
    if rows:
        yield Batch(tuple(rows), first)


def all_rows(X: Any) -> list[Row]:
    """Return the checked rows of ``X``, for work that needs to count or revisit them."""
    return [row for batch in batches(X) for row in batch.rows]


def as_list(values: Any) -> list[Any] | None:
    """Return the items of a sequence, array or series; None for anything else, strings too."""
    if isinstance(values, str | bytes | bytearray | Mapping | set | frozenset):
        return None
    if isinstance(values, np.ndarray):
        return values.tolist() if values.ndim else None
    if hasattr(values, "to_list"):
        return values.to_list()
    return list(values) if isinstance(values, Iterable) and not is_frame(values) else None


def is_frame(X: Any) -> bool:
    """Tell a DataFrame, over which iteration would give the columns instead of the rows."""
    return hasattr(type(X), "columns")


def find_column(frame: Any, name: str) -> list[Any] | None:
    """Return the values of a column, whatever the letter case of its header."""
    headers = [header for header in frame.columns if str(header).strip().lower() == name.lower()]
    if len(headers) > 1 and headers.count(name) != 1:
        raise ValueError(f"X has several columns named {name!r}: {headers}. Keep one of them.")
    return as_list(frame[name if name in headers else headers[0]]) if headers else None


def _iterate(X: Any) -> Iterable[Any]:
    if type(X) is list:
        return X
    if isinstance(X, str | bytes):
        raise ValueError(f"{_EXPECTED}, not a single string. For one text, pass [text].")
    if isinstance(X, os.PathLike):
        raise ValueError(f"{_EXPECTED}, not a path. Pass sklm.io.read_text(path).")
    if is_frame(X):
        for name in ("tokens", "text"):
            if (column := find_column(X, name)) is not None:
                return column
        raise ValueError(
            "A DataFrame must hold its sequences in a column named 'tokens' or 'text', but X has "
            f"{list(X.columns)!r:.200}. Rename the column, or pass it alone."
        )
    if isinstance(X, io.TextIOBase):
        return _lines(X)
    if isinstance(X, np.ndarray) and X.shape[1:] == (1,) and any(" " in str(x) for x in X.flat):
        raise ValueError(
            "X is a 2-D array with one column, which would make each text a single token. "
            "Pass X.ravel()."
        )
    if not isinstance(X, Iterable) or isinstance(X, Mapping) or getattr(X, "ndim", 1) == 0:
        raise ValueError(f"{_EXPECTED}; got {type(X).__name__}.")
    return X


def _lines(file: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(file):
        yield (line if number else line.removeprefix("\ufeff")).rstrip("\r\n")


def _as_row(row: Any, number: int) -> Row:
    if isinstance(row, str):
        return str.__str__(row)
    if (tokens := as_list(row)) is not None:
        return tokens
    if isinstance(row, bytes | bytearray):
        raise ValueError(
            f"Row {number} of X is bytes. Decode it to a string, or open its file in text mode."
        )
    raise ValueError(
        f"Row {number} of X is {row!r:.60}, not a string or a list of tokens. "
        "Drop the row, or replace a missing text with ''."
    )
