"""Check tagged sequences before they are written, one token a line."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from sklm.text._batches import all_rows
from sklm.text._scan import MAX_TOKEN_LENGTH
from sklm.text._tags import flatten_tags, tag_rows

Tagged = tuple[list[list[str]], list[list[str]]]

_UNWRITABLE = re.compile(r"[\t\n\r\0\ud800-\udfff]|\A[ \ufeff]| \Z|\A\Z")


def writable_sequences(X: Any, y: Any) -> Iterator[list[tuple[str, str]]]:
    """Yield each sequence as (token, tag) pairs, refusing what would not be read back the same."""
    sequences = [row.split() if isinstance(row, str) else row for row in all_rows(X)]
    tags = tag_rows(y, len(sequences))
    flatten_tags(tags, np.cumsum([0, *map(len, sequences)]))
    for row, (tokens, row_tags) in enumerate(zip(sequences, tags, strict=True)):
        if not tokens:
            raise ValueError(f"Row {row} of X is empty, which the format cannot hold. Drop it.")
        labels = list(map(str, row_tags))
        for field in (*tokens, *labels):
            if not isinstance(field, str) or _UNWRITABLE.search(field):
                raise ValueError(
                    f"Row {row} has the token or tag {field!r:.60}, which the format cannot hold. "
                    "Give a string that is not empty and has no tab, line break or outer space."
                )
            if len(field) > MAX_TOKEN_LENGTH:
                raise ValueError(
                    f"Row {row} has a token or tag of {len(field):,} characters, and the limit is "
                    f"{MAX_TOKEN_LENGTH:,}. Cut it, or drop the row."
                )
        yield list(zip(tokens, labels, strict=True))
