"""Sequence taggers, and the interface that they share."""

from sklm.tagging._base import Tagger
from sklm.tagging._cmm import CMMTagger
from sklm.tagging._crf import CRFTagger
from sklm.tagging._crfsuite import CRFSuiteTagger
from sklm.tagging._cross_validation import cross_val_predict_proba
from sklm.tagging._explain import Explanation, Weight
from sklm.tagging._hmm import HMMTagger

__all__ = [
    "CMMTagger",
    "CRFSuiteTagger",
    "CRFTagger",
    "Explanation",
    "HMMTagger",
    "Tagger",
    "Weight",
    "cross_val_predict_proba",
]
