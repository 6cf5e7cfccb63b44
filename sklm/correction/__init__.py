"""Correct spelling and OCR errors, and choose among the alternatives of a recogniser."""

from sklm.correction._corrector import Edit, SpellingCorrector
from sklm.correction._rescorer import Rescorer

__all__ = ["Edit", "Rescorer", "SpellingCorrector"]
