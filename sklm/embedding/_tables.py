"""Check the words, matrices and attribute tables that word vectors are made of."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from scipy import sparse

from sklm._core.storage import frozen


def check_words(words: Any) -> list[str]:
    """Return a list of plain strings."""
    if isinstance(words, str | bytes | Set) and not isinstance(words, type({}.keys())):
        raise ValueError(f"words must be a list of strings, in order; got {words!r:.60}.")
    if not isinstance(words, Iterable):
        raise ValueError(f"words must be a list of strings; got {words!r:.60}.")
    words = list(words)
    for row, word in enumerate(words):
        if not isinstance(word, str):
            raise ValueError(f"The word of row {row} is {word!r:.60}. Give a string.")
    return list(map(str, words))


def check_matrix(vectors: Any, words: list[str]) -> Any:
    """Return a read-only float32 matrix with a row for each word; a view, if it is one already."""
    if len(set(words)) < len(words):
        ((word, count),) = Counter(words).most_common(1)
        raise ValueError(f"The word {word!r} is given {count} times. Give each word once.")
    try:
        with np.errstate(over="ignore"):
            if sparse.issparse(vectors):
                matrix = sparse.csr_array(vectors, dtype=np.float32, copy=True)
                matrix.check_format(full_check=True)
                matrix.sum_duplicates()
            else:
                matrix = frozen(np.asarray(vectors, np.float32, order="C").view())
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"vectors must be a matrix of numbers, its rows equally long ({error})."
        ) from error
    if matrix.ndim != 2 or matrix.shape[0] != len(words) or (words and not matrix.shape[1]):
        raise ValueError(
            f"There are {len(words)} words but vectors has shape {matrix.shape}. "
            "Give one row of at least one number for each word."
        )
    with np.errstate(invalid="ignore", over="ignore"):
        sums = matrix.sum(axis=1, dtype=np.float64)
    for row in np.flatnonzero(~np.isfinite(sums))[:1]:
        raise ValueError(
            f"The vector of {words[row]!r} (row {row}) holds NaN, infinity or a number too large "
            "for float32. Fill in the value, or leave the word out."
        )
    if sparse.issparse(matrix):
        frozen(matrix.data)
    return matrix


def read_attributes(table: Any) -> tuple[list[Any], Any]:
    """Return the words and the rows of a DataFrame or a mapping."""
    if hasattr(table, "columns"):
        return _of_frame(table)
    if not isinstance(table, Mapping):
        raise ValueError(
            f"table must be a DataFrame, or map words to their attributes; got {table!r:.60}."
        )
    for word, row in table.items():
        values = row.values() if isinstance(row, Mapping) else [row]
        if any(isinstance(value, str) for value in values):
            raise ValueError(
                f"The attributes of {word!r} are {row!r:.60}. Give a list of names, such as "
                "['red', 'round'], a list of numbers, or a dict of numbers by name."
            )
    rows = list(map(_named, table.values()))
    if all(row is None for row in rows):
        return list(table), list(table.values())
    named = [row for row in rows if row is not None]
    if len(named) < len(rows):
        raise ValueError(
            f"The attributes of {list(table)[rows.index(None)]!r} have no names, but others have. "
            "Give every word a list of numbers, or every word a dict or a list of names."
        )
    names = sorted({name for row in named for name in row}, key=str)
    return list(table), [[row.get(name, 0) for name in names] for row in named]


def _named(row: Any) -> Mapping[Any, Any] | None:
    """Return a word's attributes by name, or None if they go by position."""
    if isinstance(row, Mapping):
        return row
    if isinstance(row, Set | list | tuple) and all(isinstance(name, str) for name in row):
        return dict.fromkeys(row, 1)
    return None


def _of_frame(frame: Any) -> tuple[list[Any], Any]:
    columns = [frame[name].to_list() for name in frame.columns]
    names = list(frame.columns)
    if columns and any(isinstance(value, str) for value in columns[0]):
        words, names = columns.pop(0), names[1:]
    else:
        words = list(getattr(frame, "index", [None]))
        if not any(isinstance(word, str) for word in words):
            raise ValueError("The table has no words. Put them in its first column or its index.")
    matrix = np.empty((len(words), len(names)))
    for position, (name, column) in enumerate(zip(names, columns, strict=True)):
        try:
            matrix[:, position] = column
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"The column {name!r} must hold a number or a boolean for each word ({error})."
            ) from error
    return words, matrix
