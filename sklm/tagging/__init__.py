"""Sequence taggers, and the interface that they share."""

from sklm.tagging._base import Tagger
from sklm.tagging._cmm import CMMTagger
from sklm.tagging._crf import CRFTagger
from sklm.tagging._crfsuite import CRFSuiteTagger
from sklm.tagging._cross_validation import cross_val_predict_proba
from sklm.tagging._explanation import Explanation
from sklm.tagging._hmm import HMMTagger
from sklm.tagging._linear_tagger import Weight
from sklm.tagging._proposals import Proposal, Proposals

__all__ = [
    "CMMTagger",
    "CRFSuiteTagger",
    "CRFTagger",
    "Explanation",
    "HMMTagger",
    "Proposal",
    "Proposals",
    "Tagger",
    "Weight",
    "cross_val_predict_proba",
]
