"""Features, plain functions as features, and the three ways to combine them.

Any combination reduces to a list of feature *templates*, as in CRF++. A template is a product of
*atoms*, which are the elementary features, each at some offset from the token:

    Lower().at(-1) * (Shape() + Bias())  ->  lower[-1] shape[0],  lower[-1] bias[0]
"""

import inspect
import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain, product
from typing import Any, ClassVar, NamedTuple, Self, cast

from sklearn.base import BaseEstimator

from sklm._core.checks import check_integer
from sklm._core.storage import State, public
from sklm.features._attributes import Affixes
from sklm.features._tokens import EncodedBatch, WordTypes
from sklm.text._batches import Batch, as_list

MAX_OFFSET = 100
MAX_TEMPLATES = 10_000


class Factor(NamedTuple):
    """An elementary feature, looked at some tokens away."""

    atom: "Atom"
    offset: int


Template = tuple[Factor, ...]  # the product of its factors


@public("sklm.features")
class Feature(BaseEstimator):
    """The base class of feature functions.

    A feature gives each token some *attributes*: names such as ``suffix=ing``, each with a value
    that is usually 1. Features have parameters as estimators do, so they clone and can be searched
    over. Read more in :ref:`features`.

    See Also
    --------
    sklm.TokenFeaturizer : Shows the attributes that a feature gives.
    sklm.CRFTagger : Learns a weight for each attribute and tag.

    Examples
    --------
    >>> from sklm.features import Lower, Shape, Suffix
    >>> Suffix(3) + Lower().at(-1, 0) + Shape() * Shape().at(1)
    Suffix(lengths=3) + Lower().at(-1, 0) + Shape() * Shape().at(1)
    """

    def at(self, *offsets: int) -> "Window":
        """Look at neighbouring tokens.

        Parameters
        ----------
        *offsets : int
            How far to look: -1 is the previous token, and 0 the token itself.

        Returns
        -------
        Window
        """
        return Window(self, offsets)

    def __add__(self, other: Any) -> "Union":
        return Union([*_parts(self, Union), *_parts(other, Union)])

    def __radd__(self, other: Any) -> "Union":
        return Union([*_parts(other, Union), *_parts(self, Union)])

    def __mul__(self, other: Any) -> "Cross":
        return Cross([*_parts(self, Cross), *_parts(other, Cross)])

    def _templates(self) -> list[Template]:
        """Check the parameters, and return the products of elementary features."""
        raise ValueError("Feature is only a base class. Wrap your own function in Function.")

    def _stored_params(self) -> dict[str, Any]:
        """Return the parameters as a fitted model keeps them."""
        return {name: getattr(self, name) for name in sorted(_defaults(cast(type, type(self))))}

    @classmethod
    def _from_stored_params(cls, params: dict[str, Any]) -> Self:
        return cls(**params)

    def __getstate__(self) -> State:
        return dict(vars(self))

    def __setstate__(self, state: State) -> None:
        # A parameter that is newer than the stored feature takes its default.
        self.__dict__.update(_defaults(cast(type, type(self))) | state)


class Atom(Feature):
    """A feature that is no combination of others.

    It has one result for each distinct word, unless it is a `TokenAtom`. A result is anything that
    a `Function` may return.
    """

    _name: str
    _reads_words = True
    _shares_label = True  # whether two instances may give attributes of the same name

    def _label(self) -> str:
        """Return the start of the attributes' names."""
        return self._name

    def _per_word(self) -> bool:
        return True

    def _check(self) -> None:
        """Check the parameters."""

    def _missing_input_warnings(self, batch: Batch) -> list[str]:
        """Return a warning for each key or column that the parameters name and the batch lacks."""
        return []

    def _prepared(self) -> "Atom":
        """Return the atom to evaluate, with any work done that need not be repeated."""
        return self

    def _of_words(self, words: WordTypes) -> list[Any] | Affixes:
        raise NotImplementedError

    def _of_tokens(self, tokens: EncodedBatch) -> list[Any]:
        raise NotImplementedError

    def _templates(self) -> list[Template]:
        self._check()
        return [(Factor(self, 0),)]


class TokenAtom(Atom):
    """An atom that needs more than the word, and so has a result for each token."""

    def _per_word(self) -> bool:
        return False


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

    def _of_words(self, words: WordTypes) -> list[Any]:
        return list(map(self.function, words))

    def _of_tokens(self, tokens: EncodedBatch) -> list[Any]:
        return [self.function(row, i) for row in tokens.sequences for i in range(len(row))]


class _Combination(Feature):
    """A list of features, whose parameters are reached by position, as in ``0__lengths``."""

    _symbol: ClassVar[str]

    def __init__(self, features: Sequence[Any]) -> None:
        self.features = features

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, and if ``deep`` each feature and its parameters by position."""
        params = super().get_params(deep=False)
        for position, feature in enumerate(as_list(self.features) or [] if deep else []):
            params[str(position)] = feature
            if isinstance(feature, Feature):
                params |= {f"{position}__{key}": v for key, v in feature.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. The name of a position replaces the feature there."""
        self.features = params.pop("features", self.features)
        for position in range(len(self.features)):
            if str(position) in params:
                self.features = list(self.features)
                self.features[position] = params.pop(str(position))
        return super().set_params(**params)

    def _each(self) -> list[list[Template]]:
        if not (features := as_list(self.features)):
            raise ValueError(f"A list of at least one feature is needed; got {self.features!r}.")
        return [as_feature(feature)._templates() for feature in features]

    def __repr__(self) -> str:
        features = as_list(self.features) or []
        if len(features) < 2 or not all(isinstance(each, Feature) for each in features):
            return f"{type(self).__name__}({self.features!r})"
        bracketed = (f"({each!r})" if type(each) is Union else repr(each) for each in features)
        return f" {self._symbol} ".join(bracketed)


@public("sklm.features")
class Union(_Combination):
    """The attributes of several features together; ``a + b`` for short.

    Parameters
    ----------
    features : list of features or functions
        A search reaches them by position: ``features__1__lengths``, or ``features__1`` to replace
        one.

    Examples
    --------
    >>> from sklm.features import Lower, Suffix
    >>> (Lower() + Suffix(2)).set_params(**{"1__lengths": 3})
    Lower() + Suffix(lengths=3)
    """

    _symbol = "+"

    def _templates(self) -> list[Template]:
        return list(chain.from_iterable(self._each()))


@public("sklm.features")
class Cross(_Combination):
    """Every combination of one attribute from each of several features; ``a * b`` for short.

    A linear model needs a cross to see how features interact. The values are multiplied.

    Parameters
    ----------
    features : list of features or functions

    Examples
    --------
    >>> from sklm.features import Length, Shape, TokenFeaturizer
    >>> TokenFeaturizer(Shape() * Length()).transform(["10115"])[0]
    [{'shape=9 & length=5': 1.0}]
    """

    _symbol = "*"

    def _templates(self) -> list[Template]:
        parts = self._each()
        if math.prod(map(len, parts)) > MAX_TEMPLATES:
            raise ValueError(f"A cross may make at most {MAX_TEMPLATES:,} combinations.")
        return [tuple(chain.from_iterable(templates)) for templates in product(*parts)]


@public("sklm.features")
class Window(Feature):
    """A feature of neighbouring tokens; ``feature.at(-1, 1)`` for short.

    Past either end of the sequence, the attribute is ``<outside>``.

    Parameters
    ----------
    feature : feature or function
    offsets : int or sequence of int, default=(-1, 0, 1)

    Examples
    --------
    >>> from sklm.features import Lower, TokenFeaturizer
    >>> TokenFeaturizer(Lower().at(-1)).transform(["Elm Street"])[0]
    [{'-1:lower<outside>': 1.0}, {'-1:lower=elm': 1.0}]
    """

    def __init__(self, feature: Any, offsets: int | Sequence[int] = (-1, 0, 1)) -> None:
        self.feature = feature
        self.offsets = offsets

    def _templates(self) -> list[Template]:
        return [
            tuple(Factor(atom, offset + shift) for atom, offset in template)
            for shift in check_integers("offsets", self.offsets, -MAX_OFFSET, MAX_OFFSET)
            for template in as_feature(self.feature)._templates()
        ]

    def __repr__(self) -> str:
        if not isinstance(self.feature, Feature) or not (offsets := as_list(self.offsets)):
            return f"Window({self.feature!r}, {self.offsets!r})"
        inner = f"({self.feature!r})" if isinstance(self.feature, _Combination) else self.feature
        return f"{inner}.at({', '.join(map(repr, offsets))})"


def as_feature(feature: Any, parameter: str = "features") -> Feature:
    """Accept a feature, a plain function, or a list of either."""
    if isinstance(feature, Feature):
        return feature
    if isinstance(feature, list | tuple):
        return Union(feature)
    if callable(feature) and not isinstance(feature, type):
        return Function(feature)
    raise ValueError(
        f"{parameter} must be an object from sklm.features, such as Suffix(3), a function, or a "
        f"list of those; got {feature!r:.60}."
    )


def check_name(name: Any) -> None:
    """Check the ``name`` of a feature."""
    if not isinstance(name, str) or not name:
        raise ValueError(f"name must be a string that is not empty; got {name!r:.60}.")


def check_integers(name: str, values: Any, low: int, high: int) -> list[int]:
    """Return the distinct integers of a parameter that may be one or several."""
    return sorted({check_integer(name, each, low, high) for each in as_list(values) or [values]})


@cache
def _defaults(cls: type) -> dict[str, Any]:
    """Return the default of each parameter of a class. Asking for its signature is slow."""
    return {name: each.default for name, each in inspect.signature(cls).parameters.items()}


def _parts(feature: Any, cls: type[_Combination]) -> list[Any]:
    return list(feature.features) if type(feature) is cls else [feature]
