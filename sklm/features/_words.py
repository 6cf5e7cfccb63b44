"""Features that depend on a token's spelling alone."""

from collections.abc import Sequence
from copy import copy
from typing import Any

from sklm._core.checks import check_flag, check_integer
from sklm._core.storage import public
from sklm.features._attributes import Affixes
from sklm.features._base import Atom, Factor, Template, check_integers
from sklm.features._spelling import marks
from sklm.features._tokens import WordTypes
from sklm.text._shapes import shape_strings

_LONGEST = 100  # affix or n-gram


@public("sklm.features")
class Bias(Atom):
    """An attribute that every token has, through which a model learns how common each tag is.

    Examples
    --------
    >>> from sklm.features import Bias, TokenFeaturizer
    >>> TokenFeaturizer(Bias()).transform(["Elm"])[0]
    [{'bias': 1.0}]
    """

    _name = "bias"
    _reads_words = False

    def _of_words(self, words: WordTypes) -> list[Any]:
        return [True] * len(words)


@public("sklm.features")
class Token(Atom):
    """The token as it is.

    Examples
    --------
    >>> from sklm.features import Token, TokenFeaturizer
    >>> TokenFeaturizer(Token()).transform(["Elm"])[0]
    [{'token=Elm': 1.0}]
    """

    _name = "token"

    def _of_words(self, words: WordTypes) -> list[Any]:
        return list(words)


@public("sklm.features")
class Lower(Atom):
    """The token in lower case.

    Examples
    --------
    >>> from sklm.features import Lower, TokenFeaturizer
    >>> TokenFeaturizer(Lower()).transform(["Elm"])[0]
    [{'lower=elm': 1.0}]
    """

    _name = "lower"

    def _of_words(self, words: WordTypes) -> list[Any]:
        return words.lower


@public("sklm.features")
class Bare(Atom):
    """The token in lower case and without punctuation, unless that is all it has.

    Examples
    --------
    >>> from sklm.features import Bare, TokenFeaturizer
    >>> TokenFeaturizer(Bare()).transform(["N.W., &"])[0]
    [{'bare=nw': 1.0}, {'bare=&': 1.0}]
    """

    _name = "bare"

    def _of_words(self, words: WordTypes) -> list[Any]:
        return words.bare


@public("sklm.features")
class Length(Atom):
    """The number of characters, as a category.

    Parameters
    ----------
    limit : int, default=12
        Longer tokens count as this long.

    Examples
    --------
    >>> from sklm.features import Length, TokenFeaturizer
    >>> TokenFeaturizer(Length()).transform(["Smith"])[0]
    [{'length=5': 1.0}]
    """

    _name = "length"

    def __init__(self, limit: int = 12) -> None:
        self.limit = limit

    def _check(self) -> None:
        check_integer("limit", self.limit, 1)

    def _of_words(self, words: WordTypes) -> list[Any]:
        return [str(min(len(word), self.limit)) for word in words]


@public("sklm.features")
class DigitRatio(Atom):
    """The share of a token's characters that are digits, as a number.

    Examples
    --------
    >>> from sklm.features import DigitRatio, TokenFeaturizer
    >>> TokenFeaturizer(DigitRatio()).transform(["221B Baker"])[0]
    [{'digit_ratio': 0.75}, {}]
    """

    _name = "digit_ratio"

    def _of_words(self, words: WordTypes) -> list[Any]:
        return [sum(map(str.isdigit, word)) / max(len(word), 1) for word in words]


@public("sklm.features")
class Shape(Atom):
    """The word shape: the classes of a token's characters.

    ``A`` is a capital, ``a`` a small letter, ``x`` a letter without case and ``9`` a digit. Other
    characters stand for themselves.

    Parameters
    ----------
    max_run : int, default=1
        Longer runs of one class are cut to this. Above 1 it is part of the attribute's name.
    bare : bool, default=False
        Whether to look at the token as :class:`Bare` gives it, without case or punctuation.

    Examples
    --------
    >>> from sklm.features import Shape, TokenFeaturizer
    >>> TokenFeaturizer(Shape()).transform(["McCoy 3.50"])[0]
    [{'shape=AaAa': 1.0}, {'shape=9.9': 1.0}]
    >>> TokenFeaturizer(Shape(bare=True)).transform(["McCoy, 12-B"])[0]
    [{'bare_shape=a': 1.0}, {'bare_shape=9a': 1.0}]
    """

    def __init__(self, max_run: int = 1, bare: bool = False) -> None:
        self.max_run = max_run
        self.bare = bare

    def _check(self) -> None:
        check_integer("max_run", self.max_run, 1)
        check_flag("bare", self.bare)

    def _label(self) -> str:
        name = "bare_shape" if self.bare else "shape"
        return name if self.max_run == 1 else f"{name}{self.max_run}"

    def _of_words(self, words: WordTypes) -> list[Any]:
        return shape_strings(words.bare if self.bare else words, self.max_run)


class _Affix(Atom):
    """Each length is an atom of its own, which other features of that length share."""

    _at_end: bool
    lengths: Any
    bare: bool

    def _label(self) -> str:
        return f"bare_{self._name}" if self.bare else self._name

    def _templates(self) -> list[Template]:
        check_flag("bare", self.bare)
        return [(Factor(self._of_length(n), 0),) for n in _lengths(self.lengths)]

    def _of_length(self, length: int) -> Atom:
        atom = copy(self)
        atom.lengths = length
        return atom

    def _of_words(self, words: WordTypes) -> Affixes:
        return Affixes(words.bare if self.bare else words.lower, self.lengths, self._at_end)


@public("sklm.features")
class Prefix(_Affix):
    """The first characters of a token, in lower case.

    Parameters
    ----------
    lengths : int or sequence of int, default=(1, 2, 3)
    bare : bool, default=False
        Whether to look at the token as :class:`Bare` gives it, without its punctuation.

    Examples
    --------
    >>> from sklm.features import Prefix, TokenFeaturizer
    >>> TokenFeaturizer(Prefix((1, 2))).transform(["Undoing"])[0]
    [{'prefix=u': 1.0, 'prefix=un': 1.0}]
    """

    _name = "prefix"
    _at_end = False

    def __init__(self, lengths: int | Sequence[int] = (1, 2, 3), bare: bool = False) -> None:
        self.lengths = lengths
        self.bare = bare


@public("sklm.features")
class Suffix(_Affix):
    """The last characters of a token, in lower case.

    Parameters
    ----------
    lengths : int or sequence of int, default=(1, 2, 3, 4)
    bare : bool, default=False
        Whether to look at the token as :class:`Bare` gives it, without its punctuation.

    Examples
    --------
    >>> from sklm.features import Suffix, TokenFeaturizer
    >>> TokenFeaturizer(Suffix(3)).transform(["Undoing"])[0]
    [{'suffix=ing': 1.0}]
    >>> TokenFeaturizer(Suffix(3, bare=True)).transform(["Springfield,"])[0]
    [{'bare_suffix=eld': 1.0}]
    """

    _name = "suffix"
    _at_end = True

    def __init__(self, lengths: int | Sequence[int] = (1, 2, 3, 4), bare: bool = False) -> None:
        self.lengths = lengths
        self.bare = bare


@public("sklm.features")
class CharNgrams(Atom):
    """The distinct character n-grams of a lower-cased token, with ``<`` and ``>`` at its ends.

    Parameters
    ----------
    lengths : int or sequence of int, default=3

    Examples
    --------
    >>> from sklm.features import CharNgrams, TokenFeaturizer
    >>> TokenFeaturizer(CharNgrams(3)).transform(["Elm"])[0]
    [{'chars=<el': 1.0, 'chars=elm': 1.0, 'chars=lm>': 1.0}]
    """

    _name = "chars"

    def __init__(self, lengths: int | Sequence[int] = 3) -> None:
        self.lengths = lengths

    def _check(self) -> None:
        _lengths(self.lengths)

    def _of_words(self, words: WordTypes) -> list[Any]:
        lengths = _lengths(self.lengths)
        return [
            list(dict.fromkeys(word[i : i + n] for n in lengths for i in range(len(word) - n + 1)))
            for word in (f"<{word}>" for word in words.lower)
        ]


@public("sklm.features")
class Punctuation(Atom):
    """The punctuation marks and symbols that a token starts with, holds or ends with.

    Examples
    --------
    >>> from sklm.features import Punctuation, TokenFeaturizer
    >>> TokenFeaturizer(Punctuation()).transform(["St., &"])[0]
    [{'punctuation=inner .': 1.0, 'punctuation=last ,': 1.0}, {'punctuation=only': 1.0}]
    """

    _name = "punctuation"

    def _of_words(self, words: WordTypes) -> list[Any]:
        return list(map(marks, words))


def _lengths(lengths: Any) -> list[int]:
    return check_integers("lengths", lengths, 1, _LONGEST)
