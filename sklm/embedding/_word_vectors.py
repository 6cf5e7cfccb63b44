"""A vector for each word, and the questions that one can ask of them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse, stats

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Ids, Singles
from sklm._core.checks import check_flag, check_integer, check_option
from sklm._core.storage import FORMAT_VERSION, State, public, restoring, stored_array
from sklm.embedding import _neighbors, _question_files, _vector_files
from sklm.embedding._neighbors import DISTANCES, QUERY_TILE, SIMILARITIES, dense, unit
from sklm.embedding._tables import check_matrix, check_words, read_attributes
from sklm.io._files import PathLike

Ranking = list[tuple[str, float]]


@public("sklm")
class WordVectors:
    """A vector for each word: learnt, one-hot, made of attributes, or read from a file.

    ``word in wv``, ``len(wv)`` and iteration work as for a dict. ``wv[word]`` is a vector and
    ``wv[list_of_words]`` a matrix. The object never changes, so copies and clones share it.
    Read more in :ref:`word_vectors`.

    Parameters
    ----------
    words : sequence of str
        Each word once.
    vectors : array-like or sparse matrix of shape (n_words, n_components)
        A C-ordered float32 array is used without a copy; do not change it afterwards.

    Examples
    --------
    >>> from sklm import WordVectors
    >>> wv = WordVectors(["smart", "wise", "worse"], [[1, 0, 0], [1, 1, 0], [0, 0, 1]])
    >>> wv.nearest("smart", metric="l1")
    [('wise', 1.0), ('worse', 2.0)]
    >>> wv["wise"]
    array([1., 1., 0.], dtype=float32)
    """

    def __init__(self, words: Iterable[str], vectors: Any) -> None:
        words = check_words(words)
        self._vectors = check_matrix(vectors, words)
        self._vocabulary = Vocabulary(words)

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The words, in the order of the rows."""
        return self._vocabulary.words

    @property
    def vectors(self) -> Any:
        """The read-only float32 matrix; a SciPy CSR array if it was given as a sparse one."""
        return self._vectors

    @cached_property
    def _scales(self) -> Floats:
        return _neighbors.inverse_norms(self._vectors)

    @classmethod
    def one_hot(cls, words: Iterable[str]) -> Self:
        """Give each distinct word a dimension of its own, in a sparse matrix.

        Parameters
        ----------
        words : iterable of str

        Returns
        -------
        WordVectors
        """
        distinct = list(dict.fromkeys(check_words(words)))
        return cls(distinct, sparse.identity(len(distinct), np.float32, "csr"))

    @classmethod
    def from_attributes(cls, table: Any) -> Self:
        """Make each attribute of the words a dimension.

        Parameters
        ----------
        table : DataFrame or mapping
            A DataFrame has the words in its first column or its index, and numbers or booleans
            in the other columns. A mapping gives each word a list of numbers, a dict of numbers
            by name, or the names of the attributes that it has. Named attributes are put in
            alphabetical order, and are 0 where absent.

        Returns
        -------
        WordVectors
        """
        return cls(*read_attributes(table))

    @classmethod
    def from_word2vec(
        cls,
        path: PathLike,
        *,
        binary: bool | None = None,
        limit: int | None = None,
        encoding: str = "utf-8",
    ) -> Self:
        """Read a word2vec file, or a ``.vec`` file of fastText.

        Parameters
        ----------
        path : str or path
            A name that ends in ``.gz``, ``.xz`` or ``.bz2`` means compression.
        binary : bool, optional
            The default is true for a name such as ``x.bin`` or ``x.bin.gz``.
        limit : int, optional
            Read only so many words, from the top.
        encoding : str, default="utf-8"

        Returns
        -------
        WordVectors
        """
        limit = _check_limit(limit)
        if _is_binary(path, binary):
            return cls(*_vector_files.read_binary(path, limit, encoding))
        return cls(*_vector_files.read_text(path, True, limit, encoding))

    @classmethod
    def from_glove(
        cls, path: PathLike, *, limit: int | None = None, encoding: str = "utf-8"
    ) -> Self:
        """Read a GloVe file: a word and its numbers on each line, and no header.

        Parameters
        ----------
        path, limit, encoding
            As in :meth:`from_word2vec`.

        Returns
        -------
        WordVectors
        """
        return cls(*_vector_files.read_text(path, False, _check_limit(limit), encoding))

    def to_word2vec(self, path: PathLike, *, binary: bool | None = None) -> None:
        """Write a word2vec file. A word that is empty or holds a space or a line end is refused.

        Parameters
        ----------
        path, binary
            As in :meth:`from_word2vec`.
        """
        binary = _is_binary(path, binary)
        _vector_files.write(path, self.words, self._vectors, has_header=True, binary=binary)

    def to_glove(self, path: PathLike) -> None:
        """Write a GloVe file. A word that is empty or holds a space or a line end is refused.

        Parameters
        ----------
        path : str or path
        """
        _vector_files.write(path, self.words, self._vectors, has_header=False, binary=False)

    def select(self, words: Iterable[str]) -> Self:
        """Keep some of the words.

        Parameters
        ----------
        words : iterable of str

        Returns
        -------
        WordVectors
            With the words in the given order.
        """
        words = check_words(words)
        return type(self)(words, self._vectors[self._ids(words)])

    def similarity(self, first: str, second: str, *, metric: str = "cosine") -> float:
        """Tell how alike two words are.

        Parameters
        ----------
        first, second : str
        metric : {"cosine", "dot"}, default="cosine"
            A vector of zeros has the cosine 0 with every vector.

        Returns
        -------
        float
        """
        rows = self[[first, second]].astype(np.float64)
        if check_option("metric", metric, SIMILARITIES) == "dot":
            return float(rows[0] @ rows[1])
        return float(_neighbors.paired_cosines(rows[:1], rows[1:])[0])

    def distance(self, first: str, second: str, *, metric: str = "cosine") -> float:
        """Tell how far apart two words are.

        Parameters
        ----------
        first, second : str
        metric : {"cosine", "l1", "l2"}, default="cosine"
            The cosine distance is 1 minus the cosine.

        Returns
        -------
        float
        """
        if check_option("metric", metric, ("cosine", *DISTANCES)) == "cosine":
            return 1 - self.similarity(first, second)
        rows = self[[first, second]].astype(np.float64)
        return float(np.linalg.norm(rows[0] - rows[1], 1 if metric == "l1" else 2))

    def nearest(self, query: Any, k: int = 10, *, metric: str = "cosine") -> Any:
        """Find the nearest words, by an exact search. A word is not its own neighbour.

        Parameters
        ----------
        query : str, vector, list of str, or matrix
            One query, or a batch of them, which is much faster than a loop.
        k : int, default=10
        metric : {"cosine", "dot", "l1", "l2"}, default="cosine"

        Returns
        -------
        list of (str, float)
            Nearest first, with the similarity (cosine, dot) or the distance (l1, l2). On a tie the
            earlier word comes first. A batch gives one such list for each query.
        """
        k = check_integer("k", k, 1)
        metric = check_option("metric", metric, SIMILARITIES + DISTANCES)
        if isinstance(query, str):
            return self.nearest([query], k, metric=metric)[0]
        if isinstance(query, Iterable) and not hasattr(query, "shape"):
            query = list(query)
        rankings: list[Ranking] = []
        if _are_words(query):
            for ids in _tiles(self._ids(query)):
                rankings += self._rank(self._vectors[ids], ids[:, None], k, metric)
            return rankings
        points = self._check_points(query)
        for rows in _tiles(np.atleast_2d(points)):
            rankings += self._rank(rows, np.empty((len(rows), 0), np.int32), k, metric)
        return rankings if points.ndim == 2 else rankings[0]

    def analogy(self, a: str, b: str, c: str, k: int = 10) -> Ranking:
        """Complete "``a`` is to ``b`` as ``c`` is to ...".

        Parameters
        ----------
        a, b, c : str
            None of them is given as an answer.
        k : int, default=10

        Returns
        -------
        list of (str, float)
            The words with the largest cosine to ``b - a + c``, each of these scaled to length 1.
        """
        return self._answer(self._ids([a, b, c])[None], check_integer("k", k, 1))[0]

    def evaluate_similarity(self, path: PathLike, *, encoding: str = "utf-8") -> dict[str, Any]:
        """Compare cosines with people's scores of word pairs, such as WordSim-353 or MEN.

        A word without a vector is tried in lower case; failing that, its pair is left out.

        Parameters
        ----------
        path : str or path
            Rows of two words and a score, with tabs, commas, semicolons or spaces between them.
            There may be a header, row numbers and ``#`` comments. If every word ends in ``-n``,
            ``-v`` or ``-j``, these marks are removed.
        encoding : str, default="utf-8"

        Returns
        -------
        dict
            The ``"spearman"`` and ``"pearson"`` correlations, NaN where undefined; ``"n_pairs"``
            in the file; and ``"coverage"``, the share of these that were used.
        """
        pairs = _question_files.read_pairs(path, encoding)
        ids = self._find([pair[:2] for pair in pairs])
        covered = _covered(ids, path)
        scores = np.array([pair[2] for pair in pairs])[covered]
        cosines = _neighbors.paired_cosines(*(self._vectors[side] for side in ids[covered].T))
        varies = np.ptp(scores) > 0 and np.ptp(cosines) > 1e-9
        return {
            "spearman": float(stats.spearmanr(scores, cosines)[0]) if varies else np.nan,
            "pearson": float(stats.pearsonr(scores, cosines)[0]) if varies else np.nan,
            "n_pairs": len(pairs),
            "coverage": float(covered.mean()),
        }

    def evaluate_analogies(self, path: PathLike, *, encoding: str = "utf-8") -> dict[str, Any]:
        """Count the questions to which :meth:`analogy` gives the right first answer.

        A word without a vector is tried in lower case; failing that, its question is left out.

        Parameters
        ----------
        path : str or path
            Four words on each line. A line ``: name`` starts a section.
        encoding : str, default="utf-8"

        Returns
        -------
        dict
            The ``"accuracy"`` on the questions that were used; ``"n_questions"`` in the file;
            ``"coverage"``, the share of these that were used; and ``"sections"``, the same three
            for each section, whose accuracy is NaN if none of its questions was used.
        """
        sections = _question_files.read_analogies(path, encoding)
        ids = self._find([question for section in sections.values() for question in section])
        covered = _covered(ids, path)
        right = np.zeros(len(ids), bool)
        for rows in _tiles(np.flatnonzero(covered)):
            for row, best in zip(rows, self._answer(ids[rows, :3], 1), strict=True):
                right[row] = bool(best) and best[0][0] == self.words[ids[row, 3]]

        def summary(rows: Any) -> dict[str, Any]:
            used = int(covered[rows].sum())
            accuracy = int(right[rows].sum()) / used if used else np.nan
            return {"accuracy": accuracy, "n_questions": len(rows), "coverage": used / len(rows)}

        everything = np.arange(len(ids))
        parts = np.split(everything, np.cumsum(list(map(len, sections.values())))[:-1])
        by_section = dict(zip(sections, map(summary, parts), strict=True))
        return {**summary(everything), "sections": by_section}

    def to_state(self) -> State:
        """Return the words and vectors as arrays and plain containers, with a format version."""
        vectors = self._vectors
        if sparse.issparse(vectors):
            parts = {name: getattr(vectors, name) for name in ("data", "indices", "indptr")}
            vectors = {**parts, "shape": list(vectors.shape)}
        words = self._vocabulary.to_state()
        return {"format_version": FORMAT_VERSION, "words": words, "vectors": vectors}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Check what :meth:`to_state` returned, and rebuild the word vectors."""
        word_vectors = cls.__new__(cls)
        word_vectors.__setstate__(state)
        return word_vectors

    def __getstate__(self) -> State:
        return self.to_state()

    def __setstate__(self, state: State) -> None:
        with restoring("WordVectors object", state.get("format_version")):
            vocabulary, stored = Vocabulary.from_state(state["words"]), state["vectors"]
            if isinstance(stored, dict):
                parts = stored["data"], stored["indices"], stored["indptr"]
                matrix = sparse.csr_array(parts, shape=tuple(stored["shape"]))
            else:
                matrix = stored_array(stored, "vectors", np.float32, (None, None))
            self._vectors = check_matrix(matrix, list(vocabulary.words))
        self._vocabulary = vocabulary

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __copy__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self._vocabulary)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and bool(self._vocabulary.lookup([str(word)])[0] >= 0)

    def __getitem__(self, words: str | Iterable[str]) -> Singles:
        if isinstance(words, str):
            return self[[words]][0]
        return dense(self._vectors[self._ids(words)])

    def __repr__(self) -> str:
        return f"<WordVectors: {len(self):,} words, {self._vectors.shape[1]:,} dimensions>"

    def _ids(self, words: Iterable[str]) -> Ids:
        words = check_words(words)
        ids = self._vocabulary.lookup(words)
        for row in np.flatnonzero(ids < 0)[:1]:
            word = words[row]
            hint = f", but {word.lower()!r} has" if word.lower() in self else ""
            raise KeyError(f"{word!r} has no vector{hint}. Test for a word with `in`.")
        return ids

    def _find(self, rows: Sequence[Sequence[str]]) -> Ids:
        """Return the id of each word, or else of its lower case, or else -1."""
        words = [word for row in rows for word in row]
        ids = self._vocabulary.lookup(words)
        lowered = self._vocabulary.lookup([word.lower() for word in words])
        return np.where(ids < 0, lowered, ids).reshape(len(rows), -1)

    def _check_points(self, query: Any) -> Singles:
        width = self._vectors.shape[1]
        problem = (
            f"query must be a word, a vector of {width} finite numbers, or a list of either kind; "
            f"got {query!r:.60}."
        )
        try:
            with np.errstate(over="ignore"):
                points = np.asarray(dense(query), np.float32)
        except (TypeError, ValueError) as error:
            raise ValueError(problem) from error
        if points.ndim not in (1, 2) or points.shape[-1] != width or not np.isfinite(points).all():
            raise ValueError(problem)
        return points

    def _answer(self, questions: Ids, k: int) -> list[Ranking]:
        a, b, c = (unit(self._vectors[ids]) for ids in questions.T)
        return self._rank(b - a + c, questions, k, "cosine")

    def _rank(self, queries: Any, left_out: Ids, k: int, metric: str) -> list[Ranking]:
        ids, scores = _neighbors.search(self._vectors, self._scales, queries, left_out, k, metric)
        words = self.words
        return [
            [(words[i], score) for i, score in zip(*row, strict=True) if abs(score) < np.inf]
            for row in zip(ids.tolist(), scores.tolist(), strict=True)
        ]


def _tiles(rows: Any) -> Iterator[Any]:
    return (rows[start : start + QUERY_TILE] for start in range(0, len(rows), QUERY_TILE))


def _covered(ids: Ids, path: PathLike) -> Any:
    """Tell in which rows of a file every word has a vector."""
    covered = (ids >= 0).all(axis=1)
    if not covered.any():
        raise ValueError(
            f"Every row of {os.fspath(path)} has a word without a vector. Check the file's "
            "language and columns, or learn the vectors from more text."
        )
    return covered


def _check_limit(limit: Any) -> int | None:
    return None if limit is None else check_integer("limit", limit, 1)


def _is_binary(path: PathLike, binary: Any) -> bool:
    return _vector_files.is_binary(path) if binary is None else check_flag("binary", binary)


def _are_words(query: Any) -> bool:
    is_flat = isinstance(query, list) or len(getattr(query, "shape", ())) == 1
    return is_flat and all(isinstance(each, str) for each in query)
