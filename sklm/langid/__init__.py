"""Tell the language, or any other label, of a text."""

from sklm.langid._detector import LanguageDetector
from sklm.langid._verdict import Verdict

__all__ = ["LanguageDetector", "Verdict"]
