"""Feature functions: what a CMM or CRF tagger may know about each token.

Join features with ``+`` or in a list, cross them with ``*``, and look at neighbours with ``at``.
"""

from sklm.features._base import Cross, Feature, Union, Window
from sklm.features._featurizer import TokenFeaturizer
from sklm.features._presets import address_features, basic_features, name_features, text_features
from sklm.features._sequence import Context, Lexicon, Position
from sklm.features._user import Function, Given, Vectors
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

__all__ = [
    "Bare",
    "Bias",
    "CharNgrams",
    "Context",
    "Cross",
    "DigitRatio",
    "Feature",
    "Function",
    "Given",
    "Length",
    "Lexicon",
    "Lower",
    "Position",
    "Prefix",
    "Punctuation",
    "Shape",
    "Suffix",
    "Token",
    "TokenFeaturizer",
    "Union",
    "Vectors",
    "Window",
    "address_features",
    "basic_features",
    "name_features",
    "text_features",
]
