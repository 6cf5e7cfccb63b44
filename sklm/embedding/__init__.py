"""Word vectors, the language model that learns them, and documents pooled from them."""

from sklm.embedding._language_model import EmbeddingLanguageModel
from sklm.embedding._vectorizer import EmbeddingVectorizer
from sklm.embedding._word_vectors import WordVectors

__all__ = ["EmbeddingLanguageModel", "EmbeddingVectorizer", "WordVectors"]
