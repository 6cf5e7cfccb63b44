"""Features that depend on where a token stands, or on its whole sequence."""

import unicodedata
from collections.abc import Collection, Sequence, Set
from functools import cache
from typing import Any

import numpy as np

from sklm._core.arrays import Objects, object_array
from sklm._core.checks import check_flag, check_integer
from sklm._core.storage import public
from sklm.features._base import Atom
from sklm.features._spelling import bare
from sklm.features._tokens import Tokens
from sklm.text._batches import Batch, as_list, is_frame


class _InSequence(Atom):
    def _per_word(self) -> bool:
        return False


@public("sklm.features")
class Position(_InSequence):
    """How far a token is from each end of its sequence: 0 is the first, and -1 the last.

    Parameters
    ----------
    limit : int, default=2
        How many places are marked at each end.

    Examples
    --------
    >>> from sklm.features import Position, TokenFeaturizer
    >>> TokenFeaturizer(Position(1)).transform(["John K Smith"])[0]
    [{'position=0': 1.0}, {}, {'position=-1': 1.0}]
    """

    _name = "position"
    _reads_words = False

    def __init__(self, limit: int = 2) -> None:
        self.limit = limit

    def _check(self) -> None:
        check_integer("limit", self.limit, 1, 100)

    def _of_tokens(self, tokens: Tokens) -> list[Any]:
        ids, limit = tokens.ids, self.limit
        before = np.arange(len(ids.values)) - ids.offsets[:-1].repeat(ids.lengths)
        after = ids.lengths.repeat(ids.lengths) - 1 - before
        return _positions(limit)[np.minimum(before, limit), np.minimum(after, limit)].tolist()


@cache
def _positions(limit: int) -> Objects:
    """Return the result for each number of tokens before, and after, up to a limit."""
    starts = [(str(place),) for place in range(limit)]
    ends = [(str(-1 - place),) for place in range(limit)]
    results = object_array(start + end for start in [*starts, ()] for end in [*ends, ()])
    return results.reshape(limit + 1, limit + 1)


@public("sklm.features")
class Context(_InSequence):
    """The value of a column of ``X`` that describes the whole sequence, such as its country.

    A null, or an ``X`` without the column, gives no attribute. Fitting a tagger on such an
    ``X`` warns of a column that is named here.

    Parameters
    ----------
    columns : str or sequence of str, optional
        The default is the columns of the estimator's ``context`` parameter.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklm.features import Context, Shape, TokenFeaturizer
    >>> X = pd.DataFrame({"text": ["1000"], "country": ["BE"]})
    >>> TokenFeaturizer(Context() * Shape()).transform(X)[0]
    [{'country=BE & shape=9': 1.0}]
    """

    _name = ""
    _reads_words = False

    def __init__(self, columns: str | Sequence[str] | None = None) -> None:
        self.columns = columns

    def _check(self) -> None:
        if self.columns is not None:
            check_names("columns", self.columns)

    def _doubts(self, batch: Batch) -> list[str]:
        return [
            f"Context names the column {name!r}, which X lacks, so nothing is learnt from it. "
            "Check its spelling, and that X is a DataFrame."
            for name in (() if self.columns is None else check_names("columns", self.columns))
            if batch.rows and (batch.columns is None or batch.columns.get(name) is None)
        ]

    def _of_tokens(self, tokens: Tokens) -> list[Any]:
        given = self.columns
        names = tokens.context_names if given is None else check_names("columns", given)
        columns = list(map(tokens.batch.context, names))
        if not any(map(any, columns)):
            return [None] * len(tokens.ids.values)
        rows = zip(*columns, strict=True)
        return tokens.spread([dict(zip(names, row, strict=True)) for row in rows])


def check_names(parameter: str, names: Any) -> tuple[str, ...]:
    """Return the names of a parameter that may be one or several."""
    given = [names] if isinstance(names, str) else as_list(names)
    if given is None or not all(isinstance(name, str) for name in given):
        raise ValueError(f"{parameter} must be a name or a list of names; got {names!r:.60}.")
    return tuple(dict.fromkeys(given))


@public("sklm.features")
class Lexicon(_InSequence):
    """Membership of a word list, whose entries may have several words.

    A token in a matched entry has the attribute ``name``, and one for its place in the entry:
    ``single``, ``begin``, ``inside`` or ``end``.

    Parameters
    ----------
    entries : collection of str or of lists of tokens
        Strings are split at whitespace.
    name : str, default="lexicon"
    exact : bool, default=False
        Whether letter case and punctuation must match too.

    Examples
    --------
    >>> from sklm.features import Lexicon, TokenFeaturizer
    >>> cities = Lexicon(["new york", "oslo"], name="city")
    >>> TokenFeaturizer(cities).transform(["in New York,"])[0]
    [{}, {'city': 1.0, 'city=begin': 1.0}, {'city': 1.0, 'city=end': 1.0}]
    """

    _shares_label = False

    def __init__(
        self, entries: Collection[Any], name: str = "lexicon", exact: bool = False
    ) -> None:
        self.entries = entries
        self.name = name
        self.exact = exact

    def _label(self) -> str:
        return self.name

    def _check(self) -> None:
        check_name(self.name)
        check_flag("exact", self.exact)
        if is_frame(self.entries):
            raise ValueError("entries is a DataFrame. Pass the column that holds the entries.")
        if isinstance(self.entries, str | bytes) or not isinstance(self.entries, Collection):
            raise ValueError(f"entries must be a list or set of strings; got {self.entries!r:.60}.")

    def _stored_params(self) -> dict[str, Any]:
        # Tuples are a copy, and are compared by value: a store may not keep objects' identity.
        self._check()
        entries = [
            str(entry) if isinstance(entry, str) else self._tokens_of(entry, number)
            for number, entry in enumerate(self.entries)
        ]
        if isinstance(self.entries, Set):
            entries.sort(key=repr)
        return super()._stored_params() | {"entries": tuple(entries)}

    def _tokens_of(self, entry: Any, number: int) -> tuple[str, ...]:
        words = entry.split() if isinstance(entry, str) else as_list(entry)
        if words is None or not all(isinstance(word, str) for word in words):
            raise ValueError(
                f"Entry {number} of the lexicon {self.name!r} is {entry!r:.60}. "
                "Give a string or a list of tokens."
            )
        return tuple(words)

    def _prepared(self) -> Atom:
        return _Matcher(self)


class _Matcher(_InSequence):
    """A lexicon as a tree of its entries' words, in which the key None marks an entry's end."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.exact, key = lexicon.exact, str if lexicon.exact else bare
        self.tree: dict[str | None, Any] = {}
        for number, entry in enumerate(lexicon.entries):
            node = self.tree
            for word in lexicon._tokens_of(entry, number):
                node = node.setdefault(key(unicodedata.normalize("NFC", word)), {})
            node[None] = True

    def _of_tokens(self, tokens: Tokens) -> list[Any]:
        keys, ids = tokens.words if self.exact else tokens.words.bare, tokens.ids
        opens = np.fromiter(map(self.tree.__contains__, keys), bool, len(keys))
        starts = np.flatnonzero(opens[ids.values])
        limits = ids.offsets[ids.offsets.searchsorted(starts, "right")]
        words = ids.values.tolist()
        results: list[Any] = [None] * len(words)
        for start, limit in zip(starts.tolist(), limits.tolist(), strict=True):
            node = self.tree
            for last in range(start, limit):
                if (longer := node.get(keys[words[last]])) is None:
                    break
                if None in (node := longer):
                    inner = ["inside"] * (last - start - 1)
                    places = ["begin", *inner, "end"] if last > start else ["single"]
                    for i, place in enumerate(places, start):
                        results[i] = {**(results[i] or {"": 1}), place: 1}
        return results


def check_name(name: Any) -> None:
    """Check the ``name`` of a feature."""
    if not isinstance(name, str) or not name:
        raise ValueError(f"name must be a string that is not empty; got {name!r:.60}.")
