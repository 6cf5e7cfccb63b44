"""Language models, and the interface that they share."""

from sklm.lm._base import LanguageModel
from sklm.lm._chain import ChainHMM
from sklm.lm._complete import Completion
from sklm.lm._interpolated import InterpolatedLanguageModel
from sklm.lm._markov import IndependentLanguageModel, MarkovLanguageModel

__all__ = [
    "ChainHMM",
    "Completion",
    "IndependentLanguageModel",
    "InterpolatedLanguageModel",
    "LanguageModel",
    "MarkovLanguageModel",
]
