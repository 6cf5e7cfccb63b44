"""Features that users supply: functions, vectors and ready-made dicts."""

import inspect
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from sklm._core.storage import public
from sklm.features._base import Atom
from sklm.features._sequence import check_name, check_names
from sklm.features._tokens import Tokens, Words
from sklm.text._batches import Batch, is_frame


@public("sklm.features")
class Function(Atom):
    """A plain function as a feature. A function that is given as a feature is wrapped in this.

    Parameters
    ----------
    function : callable
        Either ``function(token)``, which is called once for each distinct token, or
        ``function(tokens, i)``, which is called for each position of each sequence. It returns a
        string (a category), a number or a bool (a value), None (nothing), a list of strings, a
        vector of numbers, or a dict of any of these, as for sklearn-crfsuite.
    name : str, optional
        The start of the attributes' names. The default is the function's name.

    Examples
    --------
    >>> from sklm.features import TokenFeaturizer
    >>> def vowels(token):
    ...     return sum(letter in "aeiou" for letter in token)
    >>> TokenFeaturizer([vowels, str.istitle]).transform(["Main st"])[0]
    [{'vowels': 2.0, 'istitle': 1.0}, {}]
    """

    _shares_label = False

    def __init__(self, function: Callable[..., Any], name: str | None = None) -> None:
        self.function = function
        self.name = name

    def _label(self) -> str:
        return self.name or getattr(self.function, "__name__", "function").strip("<>")

    def _check(self) -> None:
        if self.name is not None:
            check_name(self.name)
        if not callable(self.function) or self._n_arguments() > 2:
            raise ValueError(
                f"A feature function must take (token) or (tokens, i); got {self.function!r:.80}."
            )
        try:
            inspect.signature(self.function).bind(*[None] * max(self._n_arguments(), 1))
        except ValueError:  # it has no signature
            pass
        except TypeError as error:
            raise ValueError(
                f"A feature function must take (token) or (tokens, i), but {self._label()} does "
                f"not: {error}. If it is a preset, call it, as in text_features()."
            ) from None

    def _n_arguments(self) -> int:
        try:
            parameters = inspect.signature(self.function).parameters.values()
        except ValueError:  # some built-in functions have no signature
            return 1
        positional = (each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD)
        return sum(each.default is each.empty for each in positional)

    def _per_word(self) -> bool:
        return self._n_arguments() < 2

    def _of_words(self, words: Words) -> list[Any]:
        return list(map(self.function, words))

    def _of_tokens(self, tokens: Tokens) -> list[Any]:
        return [self.function(row, i) for row in tokens.sequences for i in range(len(row))]


@public("sklm.features")
class Vectors(Atom):
    """A dense vector for each word, with one attribute for each dimension.

    A word that has no vector is tried in lower case, and otherwise gives no attribute.

    Parameters
    ----------
    vectors : mapping from str to vector
        Anything that answers ``word in vectors`` and ``vectors[word]``. It is not copied, so do
        not change it after fitting.
    name : str, default="vector"

    Examples
    --------
    >>> from sklm.features import TokenFeaturizer, Vectors
    >>> TokenFeaturizer(Vectors({"elm": [0.25, -0.5]})).transform(["Elm oak"])[0]
    [{'vector=0': 0.25, 'vector=1': -0.5}, {}]
    """

    _shares_label = False

    def __init__(self, vectors: Any, name: str = "vector") -> None:
        self.vectors = vectors
        self.name = name

    def _label(self) -> str:
        return self.name

    def _check(self) -> None:
        check_name(self.name)
        if is_frame(self.vectors):
            raise ValueError("vectors is a DataFrame. Pass a dict from each word to its row.")
        is_mapping = hasattr(self.vectors, "__contains__") and hasattr(self.vectors, "__getitem__")
        if not is_mapping or isinstance(self.vectors, Sequence | np.ndarray):
            raise ValueError(f"vectors must map words to vectors; got {self.vectors!r:.60}.")

    def _of_words(self, words: Words) -> list[Any]:
        vectors = self.vectors
        spellings = (word if word in vectors else word.lower() for word in words)
        return [vectors[word] if word in vectors else None for word in spellings]  # noqa: SIM401


@public("sklm.features")
class Given(Atom):
    """Ready-made features: each token of ``X`` is a dict, as for sklearn-crfsuite.

    A tagger whose ``features`` is None uses this when it is fitted on dicts. Name it to choose
    keys, look at neighbours, or let transitions depend on a key.

    Parameters
    ----------
    keys : str or sequence of str, optional
        The keys to use. The default is all. Fitting a tagger warns of a key that no token has.

    Examples
    --------
    >>> from sklm.features import Given, TokenFeaturizer
    >>> TokenFeaturizer(Given()).transform([[{"word": "elm", "v": [0.25, -0.5]}]])[0]
    [{'word=elm': 1.0, 'v=0': 0.25, 'v=1': -0.5}]
    """

    _name = ""
    _reads_words = False

    def __init__(self, keys: str | Sequence[str] | None = None) -> None:
        self.keys = keys

    def _check(self) -> None:
        if self.keys is not None:
            check_names("keys", self.keys)

    def _doubts(self, batch: Batch) -> list[str]:
        def occurs(key: str) -> bool:
            return any(isinstance(item, dict) and key in item for row in batch.rows for item in row)

        return [
            f"Given names the key {key!r}, which no token of X has, so nothing is learnt from it. "
            "Check its spelling."
            for key in (() if self.keys is None else check_names("keys", self.keys))
            if not occurs(key)
        ]

    def _per_word(self) -> bool:
        return False

    def _of_tokens(self, tokens: Tokens) -> list[Any]:
        items = list(chain.from_iterable(tokens.batch.rows))
        if self.keys is None:
            return items
        keys = check_names("keys", self.keys)
        return [
            {key: item.get(key) for key in keys} if isinstance(item, dict) else None
            for item in items
        ]
