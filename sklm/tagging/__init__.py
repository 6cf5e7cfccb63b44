"""Sequence taggers, and the interface that they share."""

from sklm.tagging._base import Tagger
from sklm.tagging._cross_validation import cross_val_predict_proba
from sklm.tagging._hmm import HMMTagger

__all__ = ["HMMTagger", "Tagger", "cross_val_predict_proba"]
