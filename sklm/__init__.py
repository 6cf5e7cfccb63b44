"""Statistical language models and sequence taggers as scikit-learn estimators."""

from sklm import datasets, features, metrics, plot
from sklm import io as io  # left out of __all__, where it would hide the standard library's
from sklm._core.sentinels import END, UNKNOWN, Sentinel
from sklm.embedding import EmbeddingLanguageModel, EmbeddingVectorizer, WordVectors
from sklm.features import TokenFeaturizer
from sklm.lm import (
    Completion,
    IndependentLanguageModel,
    InterpolatedLanguageModel,
    MarkovLanguageModel,
)
from sklm.tagging import CMMTagger, CRFSuiteTagger, CRFTagger, HMMTagger
from sklm.text import Span, Spans, Tokenizer

__version__ = "0.1.0"

__all__ = [
    "END",
    "UNKNOWN",
    "CMMTagger",
    "CRFSuiteTagger",
    "CRFTagger",
    "Completion",
    "EmbeddingLanguageModel",
    "EmbeddingVectorizer",
    "HMMTagger",
    "IndependentLanguageModel",
    "InterpolatedLanguageModel",
    "MarkovLanguageModel",
    "Sentinel",
    "Span",
    "Spans",
    "TokenFeaturizer",
    "Tokenizer",
    "WordVectors",
    "datasets",
    "features",
    "metrics",
    "plot",
]
