"""How many edits turn one string, or one list of tokens, into another."""

import unicodedata
from typing import Any

from rapidfuzz.distance import DamerauLevenshtein, Levenshtein

from sklm._core.checks import check_flag
from sklm.text._batches import as_list


def edit_distance(first: Any, second: Any, *, transpositions: bool = False) -> int:
    """Count the fewest insertions, deletions and substitutions that turn one into the other.

    This is the Levenshtein distance, computed by RapidFuzz. Read more in :ref:`word_vectors`.

    Parameters
    ----------
    first, second : str or list of tokens
        Two strings are compared by characters, their accents composed (NFC). Two lists are
        compared by tokens, as they are.
    transpositions : bool, default=False
        Count a swap of two neighbours as one edit: the Damerau-Levenshtein distance.

    Returns
    -------
    int

    Examples
    --------
    >>> from sklm.metrics import edit_distance
    >>> edit_distance("wise", "worse"), edit_distance("wise", "smart")
    (2, 5)
    >>> edit_distance(["so", "wise"], ["wise", "so"], transpositions=True)
    1
    """
    metric = DamerauLevenshtein if check_flag("transpositions", transpositions) else Levenshtein
    if isinstance(first, str) and isinstance(second, str):
        return metric.distance(*(unicodedata.normalize("NFC", text) for text in (first, second)))
    left, right = as_list(first), as_list(second)
    problem = f"Give two strings or two lists of tokens; got {first!r:.40} and {second!r:.40}."
    if left is None or right is None:
        raise ValueError(problem)
    # RapidFuzz compares hashes, and takes "a" for 97. Ids are equal only if the tokens are.
    ids: dict[Any, int] = {}
    try:
        rows = [[ids.setdefault(token, len(ids)) for token in row] for row in (left, right)]
    except TypeError as error:
        raise ValueError(problem) from error
    return metric.distance(rows[0], rows[1])
