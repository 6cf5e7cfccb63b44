"""The hidden Markov model tagger."""

from typing import Any, Self

import numpy as np

from sklm._core.arrays import Floats, object_array
from sklm._core.checks import check_integer, check_number, check_random_state
from sklm._core.storage import public
from sklm._core.threads import count_threads
from sklm.tagging._base import Tagger, score_paths
from sklm.tagging._constraints import allowed_steps
from sklm.tagging._hmm_counts import HMMCounts
from sklm.tagging._hmm_emissions import Emissions
from sklm.tagging._hmm_guesser import MAX_SUFFIX
from sklm.tagging._hmm_model import HMM
from sklm.tagging._hmm_transitions import TagChain
from sklm.tagging._training import read_tagged
from sklm.text._corpus import require_tokens
from sklm.text._tags import Tag
from sklm.text._tokenizer import TokenizerLike, make_splitter


@public("sklm")
class HMMTagger(Tagger[HMM]):
    """A hidden Markov model: each tag depends on the tags before it, and each token on its tag.

    It learns by counting, in one pass, and tags unknown words by their shape and suffix. Read more
    in :ref:`hmm`.

    Parameters
    ----------
    order : {1, 2}, default=1
        How many previous tags a tag depends on.
    alpha : float, default=0.1
        The pseudo-count added to every transition between two tags, from the begin and to the
        end. With 0, only transitions that were seen are possible.
    word_smoothing : float, default=0.5
        How many observations' worth of weight the guess from a word's shape and suffix has beside
        the word's own counts. With 0, a word can only have tags it was seen with, and an unknown
        word has none.
    max_suffix : int, default=5
        The longest suffix to guess from, in characters.
    constraints : "bio" or collection of (previous, next) pairs, optional
        The transitions that are allowed. See :ref:`constraints`.
    tokenizer : {"whitespace", "word", "char"}, Tokenizer or callable, default="whitespace"
        How a string is split. Lists of tokens are used as they are.
    n_jobs : int, optional
        The number of threads for tagging. None is one, and -1 is all cores.
    verbose : int, default=0
        Whether to show a progress bar while fitting.

    Attributes
    ----------
    classes_ : ndarray of shape (n_tags,)
        The tags, in sorted order.
    vocabulary_ : tuple of str
        The known words, in sorted order.
    transitions_ : ndarray of shape (n_tags + 1, n_tags + 1)
        The probability of each tag (column) after each one tag (row). The last row is the begin of
        a sequence, and the last column its end.

    Examples
    --------
    >>> from sklm import HMMTagger
    >>> tagger = HMMTagger().fit(["the cat sleeps", "a dog runs"], [["D", "N", "V"]] * 2)
    >>> tagger.predict(["the yak runs"]).tolist()
    [['D', 'N', 'V']]
    """

    _model_type = HMM

    vocabulary_: tuple[str, ...]
    transitions_: Floats

    def __init__(
        self,
        order: int = 1,
        *,
        alpha: float = 0.1,
        word_smoothing: float = 0.5,
        max_suffix: int = 5,
        constraints: Any = None,
        tokenizer: TokenizerLike = "whitespace",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.order = order
        self.alpha = alpha
        self.word_smoothing = word_smoothing
        self.max_suffix = max_suffix
        self.constraints = constraints
        self.tokenizer = tokenizer
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from tagged sequences.

        Parameters
        ----------
        X : iterable of sequences
        y : iterable of lists of tags
            One string or integer for each token.
        sample_weight : array-like of shape (n_sequences,), optional
            How many times each sequence counts. Fractions are allowed.

        Returns
        -------
        self
        """
        return self._learn(X, y, sample_weight, None)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from more sequences, with the same result as one fit on all of them.

        New words and tags are admitted. Each call estimates the whole model again.

        Parameters
        ----------
        X : iterable of sequences
        y : iterable of lists of tags
        sample_weight : array-like of shape (n_sequences,), optional

        Returns
        -------
        self
        """
        return self._learn(X, y, sample_weight, self._model)

    def joint_log_proba(self, X: Any, y: Any) -> Floats:
        """Compute ln P(tokens, tags) for each sequence, its end included.

        Parameters
        ----------
        X : iterable of sequences
        y : iterable of lists of tags

        Returns
        -------
        ndarray of shape (n_sequences,)
        """
        parts = self._map_tagged(lambda lattice, _, tags: score_paths(lattice, tags), X, y)
        return np.concatenate([np.empty(0), *parts])

    def score_samples(self, X: Any) -> Floats:
        """Compute ln P(tokens) for each sequence: the sum over all ways to tag it.

        Parameters
        ----------
        X : iterable of sequences

        Returns
        -------
        ndarray of shape (n_sequences,)
            An empty sequence has ``-inf`` unless the training data had one.
        """
        parts = self._map(lambda lattice, _: lattice.marginals()[1], self._batches(X))
        return np.concatenate([np.empty(0), *parts])

    def sample(
        self, n_samples: int = 1, random_state: Any = None, *, max_length: int = 200
    ) -> tuple[list[list[str]], list[list[Tag]]]:
        """Generate tagged sequences.

        Tags follow the transitions that ``constraints`` allow, and each emits one of the words
        that were seen with it.

        Parameters
        ----------
        n_samples : int, default=1
        random_state : int or RandomState, optional
        max_length : int, default=200
            Stop a sample that has not ended after this many tokens.

        Returns
        -------
        X : list of list of str
        y : list of lists of tags

        Examples
        --------
        >>> from sklm import HMMTagger
        >>> HMMTagger(alpha=0).fit(["she sings"], [["pronoun", "verb"]]).sample()
        ([['she', 'sings']], [['pronoun', 'verb']])
        """
        model, rng = self._fitted(), check_random_state(random_state)
        paths = model.sample_paths(
            check_integer("n_samples", n_samples, 0),
            check_integer("max_length", max_length, 0),
            allowed_steps(self.constraints, model),
            rng,
        )
        words = object_array(model.counts.vocabulary.words)[model.sample_words(paths.values, rng)]
        return paths.with_values(words).lists(), model.tags.decode(paths)

    def _learn(self, X: Any, y: Any, sample_weight: Any, earlier: HMM | None) -> Self:
        order = check_integer("order", self.order, 1, 2)
        alpha = check_number("alpha", self.alpha, 0, 1e100)
        smoothing = check_number("word_smoothing", self.word_smoothing, 0, 1e100)
        max_suffix = check_integer("max_suffix", self.max_suffix, 0, MAX_SUFFIX)
        count_threads(self.n_jobs)

        tagged = read_tagged(X, y, make_splitter(self.tokenizer), sample_weight, self.verbose)
        if earlier is None:
            require_tokens(tagged.corpus)
        counts = HMMCounts.count(tagged)
        if earlier is not None:
            counts = earlier.counts.plus(counts)
        chain = TagChain.estimate(counts.trigrams, len(counts.tags), order, alpha)
        emissions = Emissions.estimate(counts, smoothing, max_suffix)
        return self._adopt_checked(HMM(counts, chain, emissions))
