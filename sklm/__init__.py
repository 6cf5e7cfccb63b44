"""Statistical language models and sequence taggers as scikit-learn estimators."""

from sklm import datasets, io
from sklm._core.sentinels import END, UNKNOWN, Sentinel
from sklm.lm import Completion, IndependentLanguageModel, MarkovLanguageModel
from sklm.tagging import HMMTagger
from sklm.text import Span, Tokenizer

__version__ = "0.1.0"

__all__ = [
    "END",
    "UNKNOWN",
    "Completion",
    "HMMTagger",
    "IndependentLanguageModel",
    "MarkovLanguageModel",
    "Sentinel",
    "Span",
    "Tokenizer",
    "datasets",
    "io",
]
