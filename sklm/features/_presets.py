"""Sets of features that work well on their kind of text."""

from sklm.features._base import Union
from sklm.features._sequence import Context, Position
from sklm.features._words import (
    Bare,
    Bias,
    CharNgrams,
    DigitRatio,
    Length,
    Lower,
    Prefix,
    Punctuation,
    Shape,
    Suffix,
    Token,
)


def basic_features() -> Union:
    """Return the token, its length and its share of digits.

    Returns
    -------
    Union

    Examples
    --------
    >>> from sklm.features import basic_features
    >>> basic_features()
    Token() + Length() + DigitRatio()
    """
    return Token() + Length() + DigitRatio()


def text_features() -> Union:
    """Return features for any language and any kind of tag. They are the taggers' default.

    Returns
    -------
    Union

    Examples
    --------
    >>> from sklm import CRFTagger
    >>> from sklm.features import Lexicon, text_features
    >>> tagger = CRFTagger(text_features() + Lexicon(["oslo", "new york"], name="city"))
    """
    return Union(
        [
            Bias(),
            Token(),
            Lower().at(-2, -1, 0, 1, 2),
            Shape().at(-1, 0, 1),
            Shape(5),
            Prefix((1, 2, 3, 4)),
            Suffix((1, 2, 3, 4, 5)),
            Suffix(3).at(-1, 1),
            Lower().at(-1) * Lower(),
            Lower() * Lower().at(1),
            Context() * (Bias() + Shape(5).at(-1, 0, 1)),
        ]
    )


def name_features() -> Union:
    """Return features for the parts of people's and companies' names.

    Returns
    -------
    Union

    Examples
    --------
    >>> from sklm import CRFTagger
    >>> from sklm.features import name_features
    >>> tagger = CRFTagger(name_features()).fit(["John K Smith"], [["first", "middle", "last"]])
    """
    return Union(
        [
            Bias(),
            (Bare() + Shape() + Length() + Punctuation()).at(-1, 0, 1),
            Prefix((1, 2, 3, 4)),
            Suffix((1, 2, 3, 4)),
            CharNgrams((2, 3)),
            Position(),
        ]
    )


def address_features() -> Union:
    """Return features for the parts of postal addresses, which use the country if it is given.

    Returns
    -------
    Union

    Examples
    --------
    >>> from sklm import CRFTagger
    >>> from sklm.features import address_features
    >>> tagger = CRFTagger(address_features()).fit(["7 Elm St"], [["number", "street", "kind"]])
    """
    return Union(
        [
            Bias(),
            (Bare() + Shape() + Shape(5) + Length() + Punctuation()).at(-1, 0, 1),
            Prefix((1, 2, 3, 4)),
            Suffix((1, 2, 3, 4)),
            CharNgrams((2, 3)),
            Position(),
            Context() * (Bias() + Shape(5).at(-1, 0, 1)),
        ]
    )
