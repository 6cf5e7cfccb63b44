"""Small data sets that need no download."""

from sklm.datasets._python_docs import load_python_docs
from sklm.datasets._tagged_sentences import load_tagged_sentences

__all__ = ["load_python_docs", "load_tagged_sentences"]
