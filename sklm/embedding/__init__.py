"""Word vectors, and the language model that learns them."""

from sklm.embedding._word_vectors import WordVectors

__all__ = ["WordVectors"]
