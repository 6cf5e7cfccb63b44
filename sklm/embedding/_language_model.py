"""The language model that learns word vectors."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Singles
from sklm._core.checks import (
    check_flag,
    check_integer,
    check_number,
    check_option,
    check_random_state,
)
from sklm._core.storage import public
from sklm._core.threads import count_threads
from sklm.embedding._exact import ExactSoftmax
from sklm.embedding._model import EmbeddingModel, WordCounts
from sklm.embedding._sampled import MAX_NEGATIVES, SampledSoftmax
from sklm.embedding._solver import Solver
from sklm.embedding._stream import Stream
from sklm.embedding._training import train
from sklm.embedding._word_vectors import WordVectors
from sklm.lm._base import LanguageModel
from sklm.lm._spelling import SpellingModel
from sklm.text._corpus import NO_TOKENS
from sklm.text._tokenizer import TokenizerLike, make_splitter

MAX_COMPONENTS = 10_000

# What "auto" means.
_LARGE_VOCABULARY = 1000
_TOKENS_PER_MIN_COUNT = 100_000
_RATE, _LEAST_EXACT_RATE = 0.05, 0.005
_SAMPLED_POSITIONS, _SAMPLED_EPOCHS = 30_000_000, (3, 30)
_EXACT_STEPS, _EXACT_EPOCHS = 300, (3, 200)
_BATCH_SIZES = {False: 512, True: 16_384}  # by whether it is on a GPU


@public("sklm")
class EmbeddingLanguageModel(LanguageModel[EmbeddingModel]):
    """A language model that predicts each token from the mean vector of those before it.

    One table of word vectors serves as both input and output. However it was trained, its
    probabilities are an exact softmax over the vocabulary. Read more in :ref:`embeddings`.

    Parameters
    ----------
    n_components : int, default=100
        The length of each vector.
    window : int or None, default=10
        How many tokens before a position are averaged. None takes the whole prefix.
    min_count : int or "auto", default="auto"
        Tokens seen less often are treated as unknown. ``"auto"`` is 1 for a small corpus, and
        rises by one for each 100,000 tokens, up to 5.
    bias : bool, default=True
        Whether each token's log frequency is added to its logit, which frees the vectors to
        describe meaning.
    solver : {"auto", "exact", "sampled"}, default="auto"
        ``"exact"`` runs Adam on the full softmax, at a cost that grows with the vocabulary.
        ``"sampled"`` compares each token with a few others. ``"auto"`` is exact on a GPU and for
        up to 1,000 distinct tokens.
    max_iter : int or "auto", default="auto"
        The passes over the corpus. ``"auto"`` makes 3 over a large one and more over a small one.
    learning_rate : float or "auto", default="auto"
        The first step size, which falls to 0. ``"auto"`` is 0.05; for the exact solver it is
        lower, down to 0.005, the more steps there are.
    n_negatives : int, default=8
        How many other tokens the sampled solver compares with.
    subsample : float, default=1e-4
        The frequency above which the sampled solver drops a token's occurrences at random. With 0
        it drops none.
    batch_size : int or "auto", default="auto"
        The positions in a step of the exact solver: 512, or 16,384 on a GPU.
    device : str, default="cpu"
        ``"cuda"`` or ``"cuda:1"`` trains the exact softmax with PyTorch, from the ``gpu`` extra.
        ``"torch-cpu"`` runs that same code without a GPU. The fitted model needs no PyTorch.
    unknown : {"spell", "token"}, default="spell"
        With ``"token"``, every unknown token has the probability of one shared symbol. With
        ``"spell"``, that is multiplied by the probability of its spelling.
    tokenizer : {"word", "whitespace", "char"}, Tokenizer or callable, default="word"
        How a string is split. Lists of tokens are used as they are.
    n_jobs : int, optional
        The number of threads. None is one, and -1 is all cores. With more than one, the sampled
        solver's results differ from run to run, since its threads take no locks.
    random_state : int or RandomState, optional
    verbose : int, default=0
        Whether to show a progress bar while fitting.

    Attributes
    ----------
    classes_ : ndarray of shape (n_tokens + 2,), dtype=object
        The known tokens in sorted order, ``sklm.END`` and ``sklm.UNKNOWN``.
    word_vectors_ : WordVectors
        The vector of each known token.
    loss_curve_ : ndarray of shape (n_iterations,)
        The mean loss in each pass. The sampled solver's is against its negatives only, and so is
        far below the log of the perplexity.
    n_iter_ : int
        The passes made so far.

    Examples
    --------
    >>> from sklm import EmbeddingLanguageModel
    >>> X = ["Uncle Iroh was so smart", "Uncle Iroh was so wise"]
    >>> model = EmbeddingLanguageModel(random_state=0).fit(X)
    >>> sorted((text, round(p, 1)) for text, p in model.complete("Uncle Iroh was so ", k=2))
    [('smart', 0.5), ('wise', 0.5)]
    >>> model.word_vectors_.nearest("smart", k=1)[0][0]
    'wise'
    """

    _model_type = EmbeddingModel

    word_vectors_: WordVectors
    loss_curve_: Floats
    n_iter_: int

    def __init__(
        self,
        n_components: int = 100,
        window: int | None = 10,
        *,
        min_count: int | str = "auto",
        bias: bool = True,
        solver: str = "auto",
        max_iter: int | str = "auto",
        learning_rate: float | str = "auto",
        n_negatives: int = 8,
        subsample: float = 1e-4,
        batch_size: int | str = "auto",
        device: str = "cpu",
        unknown: str = "spell",
        tokenizer: TokenizerLike = "word",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.window = window
        self.min_count = min_count
        self.bias = bias
        self.solver = solver
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.n_negatives = n_negatives
        self.subsample = subsample
        self.batch_size = batch_size
        self.device = device
        self.unknown = unknown
        self.tokenizer = tokenizer
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from sequences.

        Parameters
        ----------
        X : iterable of sequences
            It is read once. Past 32 MB, its ids wait in a temporary file, at 4 bytes a token.
        y : ignored
        sample_weight : array-like of shape (n_sequences,), optional
            The weight of each sequence in the counts and in the loss.

        Returns
        -------
        self
        """
        return self._learn(X, sample_weight, adding=False)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over more sequences, at half the first learning rate.

        Tokens join the vocabulary once their count over all calls reaches ``min_count``.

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
        plan, earlier = _Plan(self), self._model if adding else None
        if earlier is not None and earlier.table.shape[1] != plan.n_components:
            raise ValueError(
                f"n_components is {plan.n_components}, but the model was fitted with "
                f"{earlier.table.shape[1]}. Set it back, or start again with fit."
            )
        with Stream() as stream:
            stream.read(X, make_splitter(self.tokenizer), sample_weight, self.verbose)
            if earlier is None and not (stream.n_sequences if adding else stream.n_tokens):
                raise ValueError(NO_TOKENS)
            if not len(stream):
                return self
            return self._adopt(plan.fit(stream, earlier, adding))


class _Plan:
    """The checked parameters, of which None is "auto", and the fit that follows from them."""

    def __init__(self, given: EmbeddingLanguageModel) -> None:
        def optional(name: str, check: Callable[..., Any], *bounds: Any, **options: Any) -> Any:
            value = getattr(given, name)
            is_auto = isinstance(value, str) and value == "auto"
            return None if is_auto else check(name, value, *bounds, **options)

        self.n_components = check_integer("n_components", given.n_components, 1, MAX_COMPONENTS)
        self.window = None if given.window is None else check_integer("window", given.window, 1)
        self.min_count = optional("min_count", check_integer, 1)
        self.bias = check_flag("bias", given.bias)
        self.solver = optional("solver", check_option, ("exact", "sampled", "auto"))
        self.max_iter = optional("max_iter", check_integer, 1)
        self.rate = optional("learning_rate", check_number, 0, 1e30, above=True)
        self.n_negatives = check_integer("n_negatives", given.n_negatives, 1, MAX_NEGATIVES)
        self.subsample = check_number("subsample", given.subsample, 0, 1)
        self.device = given.device
        if not isinstance(self.device, str) or not re.fullmatch(
            r"(torch-)?cpu|cuda(:\d+)?", self.device
        ):
            raise ValueError(f"device must be 'cpu', 'cuda' or 'torch-cpu'; got {self.device!r}.")
        if self.device != "cpu":
            if self.solver == "sampled":
                raise ValueError("The sampled solver runs only on device='cpu'. Use 'exact'.")
            from sklm.embedding._torch import check_device

            check_device(self.device)
            self.solver = "exact"
        self.batch_size = (
            optional("batch_size", check_integer, 1) or _BATCH_SIZES["cuda" in self.device]
        )
        self.spell = check_option("unknown", given.unknown, ("spell", "token")) == "spell"
        self.n_jobs, self.verbose = count_threads(given.n_jobs), given.verbose
        self.rng = check_random_state(given.random_state)

    def fit(self, stream: Stream, earlier: EmbeddingModel | None, adding: bool) -> EmbeddingModel:
        """Train on a stream."""
        used = stream.counts > 0
        new = WordCounts(stream.vocabulary.subset(used), stream.counts[used], stream.total_weight)
        seen = new.plus(earlier.seen if earlier else WordCounts(Vocabulary(), np.zeros(0), 0))
        vocabulary = self._vocabulary(seen, stream, earlier, adding)
        unigrams = seen.unigrams(vocabulary)
        bias = np.log(unigrams).astype(np.float32) * np.float32(self.bias)
        name = self.solver or ("sampled" if len(vocabulary) > _LARGE_VOCABULARY else "exact")
        solver = self._solver(name, self._first_table(vocabulary, earlier), bias, unigrams, seen)

        symbols = vocabulary.lookup(stream.vocabulary.words)
        symbols[symbols < 0] = len(vocabulary) + 1
        n_epochs = 1 if adding else self.max_iter or self._epochs(name, stream)
        rate = self.rate or self._rate(name, n_epochs * seen.n_positions)
        table, losses = train(
            solver,
            partial(stream.shuffled, symbols, len(vocabulary), self.rng),
            (n_epochs, len(stream)),
            (rate / 2, rate / 2) if adding else (rate, 0),
            self.rng,
            self.n_jobs,
            self.verbose,
        )
        curve = np.append(earlier.losses if earlier else [], losses)
        spelling = SpellingModel.fit(vocabulary) if self.spell else None
        return EmbeddingModel(vocabulary, table, bias, self.window, seen, spelling, curve)

    def _vocabulary(
        self, seen: WordCounts, stream: Stream, earlier: EmbeddingModel | None, adding: bool
    ) -> Vocabulary:
        size = seen.n_positions if earlier else stream.n_tokens
        min_count = self.min_count or min(1 + int(size // _TOKENS_PER_MIN_COUNT), 5)
        kept = (seen.counts >= min_count) | (min_count == 1)
        if earlier is not None:
            kept |= earlier.vocabulary.lookup(seen.vocabulary.words) >= 0
        if not (kept.any() or adding):
            raise ValueError(f"No token of X occurs {min_count} times. Lower min_count.")
        return seen.vocabulary.subset(kept)

    def _first_table(self, vocabulary: Vocabulary, earlier: EmbeddingModel | None) -> Singles:
        generator = np.random.default_rng(self.rng.randint(2**31 - 1))
        table = generator.random((len(vocabulary) + 3, self.n_components), np.float32)
        table -= 0.5
        table *= 0.002
        if earlier is not None:
            table[vocabulary.lookup(earlier.vocabulary.words)] = earlier.table[:-3]
            table[-3:] = earlier.table[-3:]
        return table

    def _solver(
        self, name: str, table: Singles, bias: Singles, unigrams: Floats, seen: WordCounts
    ) -> Solver:
        if name == "sampled":
            settings = (self.window, self.n_negatives, self.subsample)
            return SampledSoftmax(table, bias, unigrams, seen.n_positions, *settings)
        if self.device == "cpu":
            return ExactSoftmax(table, bias, self.window, self.batch_size)
        from sklm.embedding._torch import TorchSoftmax

        return TorchSoftmax(table, bias, self.window, self.batch_size, self.device)

    def _rate(self, name: str, n_positions: float) -> float:
        """Return the first learning rate. Adam's is lower the more steps it has to get there."""
        if name == "sampled":
            return _RATE
        hurry = np.sqrt(_EXACT_STEPS * self.batch_size / n_positions)
        return float(np.clip(_RATE * hurry, _LEAST_EXACT_RATE, _RATE))

    def _epochs(self, name: str, stream: Stream) -> int:
        if name == "sampled":
            return int(np.clip(round(_SAMPLED_POSITIONS / stream.n_positions), *_SAMPLED_EPOCHS))
        n_batches = -(-stream.n_positions // self.batch_size)
        return int(np.clip(_EXACT_STEPS // n_batches, *_EXACT_EPOCHS))
