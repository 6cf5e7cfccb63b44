"""One vector for each document, pooled from word vectors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils import Tags

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Objects, Singles, object_array
from sklm._core.checks import check_number, check_option
from sklm._core.estimator import Estimator, Model
from sklm._core.storage import State, public, require, stored_array, stored_counts
from sklm._core.threads import count_threads, thread_map
from sklm.embedding._language_model import EmbeddingLanguageModel
from sklm.embedding._word_vectors import WordVectors
from sklm.text._batches import Batch, all_rows, batches
from sklm.text._corpus import NO_TOKENS
from sklm.text._splitter import Splitter
from sklm.text._tokenizer import TokenizerLike, make_splitter


@dataclass(eq=False)
class Pooler(Model):
    """A weighted mean of word vectors, less its part along one direction."""

    word_vectors: WordVectors
    weights: Floats
    direction: Floats  # of length 1, or 0 to remove nothing
    by_weight: bool  # whether the sum is divided by that of the weights, or by the word count

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.word_vectors.words)

    def count(self, batch: Batch, splitter: Splitter) -> sparse.csr_array:
        """Return an entry of 1 for each token of each document that has a vector."""
        size = len(self._vocabulary)
        ids, offsets = splitter.encode(batch, self._vocabulary, Vocabulary())
        known = ids < size
        starts = np.append(0, known.cumsum())[offsets]
        arrays = (np.ones(starts[-1], np.float32), ids[known], starts)
        return sparse.csr_array(arrays, (len(batch.rows), size))

    def pool(self, batch: Batch, splitter: Splitter) -> Singles:
        """Return a row for each document."""
        tokens = self.count(batch, splitter)
        tokens.data[:] = self.weights[tokens.indices]
        totals = tokens.sum(axis=1) if self.by_weight else np.diff(tokens.indptr)
        sums = tokens @ self.word_vectors.vectors
        means = sums.toarray() if sparse.issparse(sums) else sums
        means /= np.where(totals > 0, totals, 1)[:, None]
        if self.direction.any():
            means -= np.outer((means * self.direction).sum(axis=1), self.direction)
        return means.astype(np.float32, copy=False)

    def attributes(self) -> dict[str, Any]:
        """Return the estimator's public fitted attributes."""
        return {"word_vectors_": self.word_vectors, "weights_": self.weights.copy()}

    def to_state(self) -> State:
        """Return the arrays."""
        return {
            "word_vectors": self.word_vectors.to_state(),
            "weights": self.weights,
            "direction": self.direction,
            "by_weight": self.by_weight,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Check a stored state and rebuild the model."""
        word_vectors = WordVectors.from_state(state["word_vectors"])
        n_words, size = word_vectors.vectors.shape
        direction = stored_array(state["direction"], "the direction", np.float64, (size,))
        require((np.abs(direction) < 2).all(), "the direction is not of length 1")
        weights = stored_counts(state["weights"], "the weights", (n_words,))
        require(weights.max(initial=0) < 1e6, "the weights are out of range")
        return cls(word_vectors, weights, direction, bool(state["by_weight"]))


@public("sklm")
class EmbeddingVectorizer(TransformerMixin, Estimator[Pooler]):
    """Turn each document into one dense vector, pooled from the vectors of its words.

    The word vectors are learnt from the documents by an :class:`EmbeddingLanguageModel`, or are
    given. Words without a vector are skipped, and a document without any is a row of zeros. Read
    more in :ref:`vectorizer`.

    Parameters
    ----------
    n_components : int, default=100
        The length of the vectors to learn.
    window : int or None, default=10
        How many tokens before a position the language model averages.
    min_count : int or "auto", default="auto"
        Tokens seen less often get no vector. ``"auto"`` rises from 1 to 5 with the corpus's size.
    pooling : {"mean", "tfidf", "sif"}, default="mean"
        ``"tfidf"`` weights the mean by inverse document frequency, smoothed as scikit-learn does.
        ``"sif"`` (Arora, Liang and Ma, 2017) weights a word of frequency p by ``a / (a + p)``, and
        removes the direction that the training documents have most in common.
    sif_smoothing : float, default=1e-3
        The ``a`` of ``"sif"``.
    norm : {"l2", None}, default=None
        Whether each row is scaled to length 1.
    word_vectors : WordVectors, optional
        Vectors to use in place of learning any.
    max_iter : int or "auto", default="auto"
        The language model's passes over the documents.
    tokenizer : {"word", "whitespace", "char"}, Tokenizer or callable, default="word"
        How a string is split. Letter case is kept; ``Tokenizer(casefold=True)`` removes it.
    n_jobs : int, optional
        The number of threads. None is one, and -1 is all cores. Vectors that several threads
        learn differ from run to run.
    random_state : int or RandomState, optional
    verbose : int, default=0
        Whether to show a progress bar while fitting.

    Attributes
    ----------
    word_vectors_ : WordVectors
    weights_ : ndarray of shape (n_words,)
        The weight of each of their words in pooling.

    Examples
    --------
    >>> from sklm import EmbeddingVectorizer, WordVectors
    >>> vectors = WordVectors(["hot", "tea"], [[1, 0], [0, 1]])
    >>> EmbeddingVectorizer(word_vectors=vectors).fit_transform(["hot tea", "green tea", ""])
    array([[0.5, 0.5],
           [0. , 1. ],
           [0. , 0. ]], dtype=float32)
    """

    _model_type = Pooler

    word_vectors_: WordVectors
    weights_: Floats

    def __init__(
        self,
        n_components: int = 100,
        window: int | None = 10,
        min_count: int | str = "auto",
        *,
        pooling: str = "mean",
        sif_smoothing: float = 1e-3,
        norm: str | None = None,
        word_vectors: WordVectors | None = None,
        max_iter: int | str = "auto",
        tokenizer: TokenizerLike = "word",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.window = window
        self.min_count = min_count
        self.pooling = pooling
        self.sif_smoothing = sif_smoothing
        self.norm = norm
        self.word_vectors = word_vectors
        self.max_iter = max_iter
        self.tokenizer = tokenizer
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the word vectors, unless they are given, and the weights for pooling.

        Parameters
        ----------
        X : iterable of sequences
            Any pooling but the mean reads it more than once, and so keeps a generator's rows.
        y : ignored

        Returns
        -------
        self
        """
        pooling = check_option("pooling", self.pooling, ("mean", "tfidf", "sif"))
        smoothing = check_number("sif_smoothing", self.sif_smoothing, above=True)
        check_option("norm", self.norm, ("l2", None))
        count_threads(self.n_jobs)
        splitter = make_splitter(self.tokenizer)
        if pooling != "mean":
            X = _repeatable(X)
        word_vectors = self._word_vectors(X)
        n_words, size = word_vectors.vectors.shape
        pooler = Pooler(word_vectors, np.ones(n_words), np.zeros(size), pooling != "sif")
        if pooling == "mean":
            return self._adopt(pooler)

        counts, n_documents = np.zeros(n_words), 0
        for batch in batches(X):
            tokens, n_documents = pooler.count(batch, splitter), batch.stop
            if pooling == "tfidf":
                tokens.sum_duplicates()
            np.add.at(counts, tokens.indices, 1)
        if not counts.any():
            raise ValueError(f"{NO_TOKENS} Only words that have a vector count.")
        if pooling == "tfidf":
            return self._adopt(
                replace(pooler, weights=1 + np.log((1 + n_documents) / (1 + counts)))
            )
        pooler = replace(pooler, weights=smoothing / (smoothing + counts / counts.sum()))
        return self._adopt(replace(pooler, direction=_main_direction(pooler, X, splitter)))

    def transform(self, X: Any) -> Singles:
        """Pool the word vectors of each document.

        Parameters
        ----------
        X : iterable of sequences

        Returns
        -------
        ndarray of shape (n_sequences, n_components), dtype=float32
        """
        pooler, splitter = self._fitted(), make_splitter(self.tokenizer)
        parts = thread_map(lambda batch: pooler.pool(batch, splitter), batches(X), self.n_jobs)
        rows = np.concatenate([np.empty((0, len(pooler.direction)), np.float32), *parts])
        scaling = check_option("norm", self.norm, ("l2", None)) and len(rows)
        return normalize(rows, copy=False) if scaling else rows

    def fit_transform(self, X: Any, y: Any = None) -> Singles:
        """Fit to documents and transform them.

        Parameters
        ----------
        X : iterable of sequences
        y : ignored

        Returns
        -------
        ndarray of shape (n_sequences, n_components), dtype=float32
        """
        X = _repeatable(X)
        return self.fit(X).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Objects:
        """Name the columns of the output.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str
        """
        size = len(self._fitted().direction)
        return object_array(f"embeddingvectorizer{column}" for column in range(size))

    def _word_vectors(self, X: Any) -> WordVectors:
        if isinstance(self.word_vectors, WordVectors):
            return self.word_vectors
        if self.word_vectors is not None:
            raise ValueError(
                f"word_vectors must be WordVectors; got {self.word_vectors!r:.60}. Pass a fitted "
                "model's word_vectors_, WordVectors.from_word2vec(path) or "
                "WordVectors(words, vectors)."
            )
        model = EmbeddingLanguageModel(unknown="token")
        shared = model.get_params(deep=False).keys() & self.get_params(deep=False).keys()
        return (
            model.set_params(**{name: getattr(self, name) for name in shared}).fit(X).word_vectors_
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


def _repeatable(X: Any) -> Any:
    return all_rows(X) if isinstance(X, Iterator) else X


def _main_direction(pooler: Pooler, X: Any, splitter: Splitter) -> Floats:
    """Return the first singular vector of the pooled documents, without holding them all."""
    size = len(pooler.direction)
    if size > 10_000:
        raise ValueError(f"pooling='sif' takes vectors of up to 10,000 numbers, not {size:,}.")
    gram = np.zeros((size, size))
    for batch in batches(X):
        rows = pooler.pool(batch, splitter).astype(np.float64)
        gram += rows.T @ rows
    return np.linalg.eigh(gram).eigenvectors[:, -1].copy()
