"""Find the phrases of a corpus, and join each into one token."""

from sklm.phrases._detector import PhraseDetector
from sklm.phrases._table import Phrase

__all__ = ["Phrase", "PhraseDetector"]
