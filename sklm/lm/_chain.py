"""The position-specific independent model."""

from typing import Any, Self

from scipy import sparse

from sklm._core.arrays import Floats
from sklm._core.checks import check_integer, check_number, check_option
from sklm._core.parts import Counting, Part
from sklm._core.storage import public
from sklm._core.threads import count_threads
from sklm.lm._base import LanguageModel
from sklm.lm._chain_model import Chain, PositionCounts
from sklm.lm._spelling import SpellingModel
from sklm.text._corpus import NO_TOKENS, read_corpus
from sklm.text._tokenizer import TokenizerLike, make_splitter


@public("sklm")
class ChainHMM(LanguageModel[Chain], Counting[PositionCounts]):
    """A language model in which each token depends on its position alone.

    It suits short sequences whose places have roles, such as product names, codes and motifs.
    Read more in :ref:`chain_hmm`.

    Parameters
    ----------
    alpha : float, default=1.0
        How strongly each position is smoothed toward the distribution of all positions together.
        1 is Witten-Bell smoothing. With 0, only the lengths that were seen are possible, and each
        token only where it was seen.
    unknown : {"spell", "token"}, default="spell"
        How a token that was never seen is scored, as in :class:`MarkovLanguageModel`.
    min_count : int, default=1
        Tokens seen less often, at all positions together, are treated as unknown.
    tokenizer : {"word", "whitespace", "char"}, Tokenizer or callable, default="word"
        How a string is split. Lists of tokens are used as they are.
    n_jobs : int, optional
        The number of threads for scoring. None is one, and -1 is all cores.
    verbose : int, default=0
        Whether to show a progress bar while fitting.

    Attributes
    ----------
    classes_ : ndarray of shape (n_tokens + 2,), dtype=object
        The known tokens in sorted order, ``sklm.END`` and ``sklm.UNKNOWN``.
    emissions_ : sparse array of shape (n_positions, n_tokens + 2)
        The probability of each of ``classes_`` at each position where it was seen, given that a
        token stands there. What a row lacks of 1 is what smoothing gives to other tokens.
    length_proba_ : ndarray of shape (n_positions + 1,)
        The probability of each length from 0 on. What it lacks of 1 is left for longer sequences.

    Examples
    --------
    >>> from sklm import ChainHMM
    >>> model = ChainHMM().fit(["iPhone 4", "iPhone 5", "Pixel 3", "Pixel 4 XL"])
    >>> model.score_samples(["Pixel 5", "5 Pixel"]).round(1)
    array([-3.3, -7.2])
    >>> model.predict(["iPhone", "iPhone 12"]).tolist()
    ['4', sklm.END]
    """

    _model_type = Chain

    emissions_: sparse.csr_array
    length_proba_: Floats

    def __init__(
        self,
        alpha: float = 1.0,
        unknown: str = "spell",
        *,
        min_count: int = 1,
        tokenizer: TokenizerLike = "word",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.unknown = unknown
        self.min_count = min_count
        self.tokenizer = tokenizer
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Count the tokens at each position, and the lengths.

        Parameters
        ----------
        X : iterable of sequences
        y : ignored
        sample_weight : array-like of shape (n_sequences,), optional
            How many times each sequence counts. Fractions are allowed.

        Returns
        -------
        self
        """
        return self._learn(X, sample_weight, adding=False)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add the counts of more sequences, with the same result as one fit on all of them.

        Any parameter may change between calls; ``partial_fit([])`` applies the change.

        Parameters
        ----------
        X : iterable of sequences
        y : ignored
        sample_weight : array-like of shape (n_sequences,), optional

        Returns
        -------
        self
        """
        return self._learn(X, sample_weight, adding=True)

    def _learn(self, X: Any, sample_weight: Any, adding: bool) -> Self:
        self._settings()
        counts = self._count(Part(X, None, sample_weight))
        if adding and self._model is not None:
            counts = self._merge(self._model.counts, counts)
        return self._estimate(counts, adding)

    def _settings(self) -> tuple[float, int, bool]:
        count_threads(self.n_jobs)
        return (
            check_number("alpha", self.alpha, 0, 1e100),
            check_integer("min_count", self.min_count, 1),
            check_option("unknown", self.unknown, ("spell", "token")) == "spell",
        )

    def _count(self, part: Part) -> PositionCounts:
        corpus = read_corpus(
            part.X, make_splitter(self.tokenizer), part.sample_weight, self.verbose
        )
        return PositionCounts.gather(corpus.sorted())

    def _merge(self, first: PositionCounts, second: PositionCounts) -> PositionCounts:
        return first.plus(second)

    def _estimate(self, counts: PositionCounts, adding: bool = False) -> Self:
        # Blank lines are data, so a stream of batches may begin with them.
        if not (counts.vocabulary or (adding and counts.table.nnz)):
            raise ValueError(NO_TOKENS)
        alpha, min_count, spell = self._settings()
        spelling = SpellingModel.fit(counts.vocabulary) if spell else None
        return self._adopt(Chain(counts, alpha, min_count, spelling))
