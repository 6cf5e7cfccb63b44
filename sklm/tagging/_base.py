"""The interface of every tagger."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from sklm._core.arrays import Floats, Ids, Objects, Offsets, Ragged, object_array
from sklm._core.checks import check_integer, check_sample_weight, warn
from sklm._core.estimator import Estimator
from sklm._core.lattice import Lattice
from sklm._core.progress import progress
from sklm._core.storage import State, public, require, restoring, stored_counts
from sklm._core.threads import thread_map
from sklm.tagging._alignment import SpanAligner, choose_tokenizer
from sklm.tagging._constraints import allowed_transitions
from sklm.tagging._model import TaggerModel
from sklm.tagging._tables import spans_to_table
from sklm.text._batches import Batch, batches
from sklm.text._highlight import Spans
from sklm.text._schemes import BIGRAM_SHAPE
from sklm.text._span_lists import collect_spans
from sklm.text._spans import Scheme
from sklm.text._splitter import Scanner, Splitter
from sklm.text._tags import (
    FREE,
    UNSEEN,
    fill_absent,
    flatten_tags,
    optional_rows,
    tag_rows,
    warn_of_placeholders,
)
from sklm.text._tokenizer import TokenizerLike, make_splitter

S = TypeVar("S", bound=TaggerModel)
Result = TypeVar("Result")

# A word with a comma or the like, or the last word with a full stop.
_WORD_AND_MARK = re.compile(r"(?<!\S)[^\W\d_]+(?:[,;?!](?!\S)|\.\Z)")
_N_INSPECTED = 8  # rows, of which the first 1,000 characters are searched

_LATTICE_SIZE = 1 << 17  # scores in a batch, few enough to stay in the cache
_MAX_NBEST = 100_000


@public("sklm.tagging")
class Tagger(Estimator[S]):
    """The methods that every sklm tagger has.

    A tagger gives each token of a sequence a tag, and decodes exactly. Read more in :ref:`taggers`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_tags,)
        The tags, in sorted order.

    Examples
    --------
    >>> from sklm import HMMTagger
    >>> from sklm.tagging import Tagger
    >>> isinstance(HMMTagger(), Tagger)
    True
    """

    tokenizer: TokenizerLike
    constraints: Any
    n_jobs: int | None
    verbose: int
    classes_: NDArray[Any]

    @property
    def tokenizer_(self) -> TokenizerLike:
        """The tokenizer in use: ``tokenizer``, unless :ref:`spans <spans_as_y>` needed "word"."""
        return self._tokenizer(self._fitted().chosen_tokenizer)

    def predict(self, X: Any, known: Any = None) -> Objects:
        """Find the likeliest tags for each sequence.

        Parameters
        ----------
        X : iterable of sequences
        known : iterable of lists, optional
            Tags to pin: for each sequence a list with a tag or None for each token. A sequence
            without pins may have None in place of its list.

        Returns
        -------
        ndarray of shape (n_sequences,), dtype=object
            A list of tags for each sequence.

        Examples
        --------
        >>> from sklm import HMMTagger
        >>> tagger = HMMTagger().fit(["7 elm st"], [["number", "street", "type"]])
        >>> tagger.predict(["7 elm st"], known=[["street", None, None]]).tolist()
        [['street', 'street', 'type']]
        """
        return self._predict(X, known)

    def predict_proba(self, X: Any, known: Any = None) -> Objects:
        """Compute the probability of each tag at each token, given the whole sequence.

        Parameters
        ----------
        X : iterable of sequences
        known : iterable of lists, optional
            Tags to pin, as in :meth:`predict`.

        Returns
        -------
        ndarray of shape (n_sequences,), dtype=object
            For each sequence an array of shape (length, n_tags), its columns as in ``classes_``.
        """
        return self._collect(lambda *work: _marginals(*work)[0].arrays(), X, known)

    def predict_nbest(self, X: Any, k: int = 5, known: Any = None) -> Objects:
        """Find the ``k`` likeliest ways to tag each sequence.

        Parameters
        ----------
        X : iterable of sequences
        k : int, default=5
        known : iterable of lists, optional
            Tags to pin, as in :meth:`predict`.

        Returns
        -------
        ndarray of shape (n_sequences,), dtype=object
            For each sequence a list of ``(tags, probability)`` pairs, the likeliest first. It is
            shorter than ``k`` if fewer are possible.
        """
        tags, k = self._fitted().tags, check_integer("k", k, 1, _MAX_NBEST)

        def rank(lattice: Lattice, batch: Batch) -> list[list[tuple[Any, float]]]:
            log_z = _marginals(lattice, batch)[1]
            paths, scores = lattice.ranked_paths(k)
            probabilities = np.exp(np.minimum(scores.values - log_z.repeat(scores.lengths), 0))
            pairs = list(zip(tags.decode(paths), probabilities.tolist(), strict=True))
            return [pairs[a:b] or [([], 1.0)] for a, b in pairwise(scores.offsets.tolist())]

        return self._collect(rank, X, known)

    def log_proba(self, X: Any, y: Any) -> Floats:
        """Compute ln P(tags given tokens) for each sequence.

        Parameters
        ----------
        X : iterable of sequences
        y : iterable of lists of tags or spans

        Returns
        -------
        ndarray of shape (n_sequences,)
            It is ``-inf`` for tags that are impossible, or that the model has never seen.
        """

        def condition(lattice: Lattice, _: Batch, tags: Ids) -> Floats:
            scores, log_z = score_paths(lattice, tags), lattice.marginals()[1]
            np.subtract(scores, log_z, out=scores, where=log_z > -np.inf)
            return np.where(np.diff(lattice.offsets) > 0, np.minimum(scores, 0), 0)

        return np.concatenate([np.empty(0), *self._map_tagged(condition, X, y)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the share of tokens that get the right tag.

        Parameters
        ----------
        X : iterable of sequences
        y : iterable of lists of tags or spans
            A token whose tag is None is not counted, nor is a sequence with None for its list.
            :ref:`Spans <spans_as_y>` are turned into tags.
        sample_weight : array-like of shape (n_sequences,), optional
            The weight of each token of a sequence.

        Returns
        -------
        float
        """

        def count(lattice: Lattice, batch: Batch, tags: Ids) -> Floats:
            paths = best_paths(lattice, batch)
            counted = (paths.values == tags, tags != FREE, tags >= 0)
            return np.stack([paths.with_values(each).sums() for each in counted])

        parts = self._map_tagged(count, X, y, optional=True, only_best=True)
        counts = np.hstack([np.empty((3, 0)), *parts])
        weights = check_sample_weight(sample_weight, counts.shape[1])
        right, total, known = (counts if weights is None else counts * weights).sum(axis=1)
        if not total:
            raise ValueError("X has nothing to score. Give a tagged token with a weight above 0.")
        if not known:
            warn(
                "The score is 0, since no tag of y is one of the model's, "
                f"{self._fitted().tags.tags!r:.200}. Give the tags as they were in fit."
            )
        return float(right / total)

    def parse(self, X: Any, known: Any = None) -> Objects:
        """Find the labelled spans of each sequence.

        Tags such as ``B-city`` and ``I-city`` mark spans, in any :ref:`tag scheme <tag_schemes>`.
        A run of any other tag is one span. ``O`` is outside all spans.

        Parameters
        ----------
        X : iterable of sequences
        known : iterable of lists, optional
            Tags to pin, as in :meth:`predict`.

        Returns
        -------
        ndarray of shape (n_sequences,), dtype=object
            A list of :class:`~sklm.Span` for each sequence.
        """
        scheme, splitter = self._fitted().scheme, make_splitter(self.tokenizer_)

        def find(lattice: Lattice, batch: Batch) -> list[Spans]:
            starts, stops, labels = scheme.spans(best_paths(lattice, batch))
            confidences = lattice.span_probabilities(
                starts, stops, labels, scheme.labels, scheme.joins
            )
            rows = lattice.offsets.searchsorted(starts, "right") - 1
            ends = np.stack([starts, stops - 1], axis=1) - lattice.offsets[rows, None]
            edges = splitter.locate_tokens(batch.rows, rows.repeat(2), ends.ravel())
            kinds = labels.astype(np.int64)
            return collect_spans(batch.rows, scheme.names, rows, kinds, confidences, edges)

        return self._collect(find, X, known)

    def parse_table(self, X: Any, *, separator: str | None = "; ") -> Any:
        """Parse each sequence into a row of a table, with a column for each label.

        Read more in :ref:`span_tables`.

        Parameters
        ----------
        X : iterable of sequences
        separator : str or None, default="; "
            What joins a row's spans that have the same label. With None, each cell is a list.

        Returns
        -------
        DataFrame, Arrow table or dict of lists
            Of the same library as ``X``, and with its index. A dict if ``X`` is from none.

        Examples
        --------
        >>> from sklm import HMMTagger
        >>> X, y = ["old road, york", "old road,"], [["street", "street", "town"], ["street"] * 2]
        >>> tagger = HMMTagger().fit(X, y)
        >>> tagger.parse_table(["old road, york", "old road,"])
        {'street': ['old road', 'old road'], 'town': ['york', None]}
        """
        labels = self._fitted().scheme.names
        return spans_to_table(self.parse(X), X, labels=labels, separator=separator)

    def _tokenizer(self, chosen: str | None) -> TokenizerLike:
        """Return the ``tokenizer`` parameter, or what was chosen in place of its default."""
        return chosen if chosen and self.tokenizer == "whitespace" else self.tokenizer

    def _choose_tokenizer(
        self, X: Any, y: Any, earlier: TaggerModel | None = None
    ) -> tuple[Any, Any, str | None]:
        """Do as `choose_tokenizer`, unless the user or an earlier model has chosen."""
        if earlier is not None:
            return X, y, earlier.chosen_tokenizer
        return choose_tokenizer(X, y) if self.tokenizer == "whitespace" else (X, y, None)

    def _aligner(self, earlier: TaggerModel | None, chosen: str | None = None) -> SpanAligner:
        """Return what turns spans in ``y`` into tags: those of an earlier model, if any."""
        if earlier is None:
            return SpanAligner.of(self._tokenizer(chosen), self.constraints, None)
        tokenizer = self._tokenizer(earlier.chosen_tokenizer)
        return SpanAligner.of(tokenizer, self.constraints, earlier.scheme)

    def _adopt_checked(
        self,
        model: S,
        paths: Ragged | None = None,
        earlier: TaggerModel | None = None,
        chosen: str | None = None,
    ) -> Self:
        """Adopt a newly fitted model, unless the constraints do not suit it.

        ``paths`` are the ids of the training tags, which show the tag scheme. ``earlier`` is the
        model that ``partial_fit`` continued. ``chosen`` is from `_choose_tokenizer`.
        """
        model.chosen_tokenizer = earlier.chosen_tokenizer if earlier else chosen
        if paths is not None and (scheme := Scheme(model.tags.tags)).detected:
            model.add_role_bigrams(scheme.count_paths(paths))
        if earlier is not None and earlier.role_bigrams is not None:
            model.add_role_bigrams(earlier.role_bigrams)
        allowed_transitions(self.constraints, model)
        warn_of_placeholders(set(model.tags.tags).difference(earlier.tags.tags if earlier else ()))
        return self._adopt(model)

    def _predict(self, X: Any, known: Any) -> Objects:
        tags = self._fitted().tags
        return self._collect(lambda *work: tags.decode(best_paths(*work)), X, known, only_best=True)

    def _map(
        self, function: Callable[[Lattice, Batch], Result], cut: Iterable[Batch]
    ) -> Iterator[Result]:
        """Apply a function to the constrained lattice of each batch."""
        model = self._fitted()
        allowed = allowed_transitions(self.constraints, model)

        def decode(batch: Batch, splitter: Splitter) -> Result:
            lattice = model.lattice(batch, splitter)
            return function(lattice if allowed is None else lattice.restricted(allowed), batch)

        return self._map_batches(decode, cut)

    def _map_batches(
        self, function: Callable[[Batch, Splitter], Result], cut: Iterable[Batch]
    ) -> Iterator[Result]:
        model, splitter = self._fitted(), make_splitter(self.tokenizer_)
        is_by_whitespace = isinstance(splitter, Scanner) and splitter.kind == "whitespace"

        def work(batch: Batch) -> Result:
            if is_by_whitespace and not batch.first and model.expects_split_punctuation:
                _warn_of_attached_punctuation(batch, model)
            return function(batch, splitter)

        results = thread_map(work, cut, self.n_jobs)
        return _with_progress(results) if self.verbose else results

    def _batches(self, X: Any, only_best: bool = False) -> Iterator[Batch]:
        model = self._fitted()
        size = model.scores_per_token_of_best_paths if only_best else model.scores_per_token
        return batches(X, _LATTICE_SIZE // size)

    def _map_tagged(
        self,
        function: Callable[[Lattice, Batch, Ids], Result],
        X: Any,
        y: Any,
        optional: bool = False,
        only_best: bool = False,
    ) -> Iterator[Result]:
        """Apply a function to each batch's lattice and the ids of its tags."""
        X, y = self._aligner(self._fitted()).tagged(X, y)
        tag_set, cut = self._fitted().tags, list(self._batches(X, only_best))
        n_rows = cut[-1].stop if cut else 0
        rows, absent = optional_rows(y, n_rows, "y") if optional else (tag_rows(y, n_rows), None)

        def work(lattice: Lattice, batch: Batch) -> Result:
            own = rows[batch.first : batch.stop]
            if absent is not None:
                own = fill_absent(own, absent[batch.first : batch.stop], lattice.offsets)
            tags = flatten_tags(own, lattice.offsets, "y", batch.first, optional=optional)
            return function(lattice, batch, tag_set.encode(tags))

        return self._map(work, cut)

    def _collect(
        self,
        function: Callable[[Lattice, Batch], list[Any]],
        X: Any,
        known: Any,
        only_best: bool = False,
    ) -> Objects:
        """Gather a function's result for each sequence, with the known tags pinned."""
        stream = self._batches(X, only_best)
        if known is None:
            return object_array(chain.from_iterable(self._map(function, stream)))
        tag_set, cut = self._fitted().tags, list(stream)
        rows, absent = optional_rows(known, cut[-1].stop if cut else 0, "known")

        def work(lattice: Lattice, batch: Batch) -> list[Any]:
            span = slice(batch.first, batch.stop)
            own = fill_absent(rows[span], absent[span], lattice.offsets)
            tags = flatten_tags(own, lattice.offsets, "known", batch.first, optional=True)
            pins = Ragged(tag_set.encode(tags), lattice.offsets)
            for position in np.flatnonzero(pins.values == UNSEEN)[:1]:
                raise ValueError(
                    f"Row {batch.first + pins.row_of(position)} of known has the tag "
                    f"{tags[position]!r}, which the model has never seen. Use one of classes_."
                )
            return function(lattice.pinned(pins.values), batch)

        return object_array(chain.from_iterable(self._map(work, cut)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def __getstate__(self) -> State:
        state = super().__getstate__()
        if self._model is not None and self._model.role_bigrams is not None:
            state["_model"]["role_bigrams"] = self._model.role_bigrams
        if self._model is not None and self._model.chosen_tokenizer:
            state["_model"]["chosen_tokenizer"] = self._model.chosen_tokenizer
        return state

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        if self._model is None:
            return
        with restoring(type(self).__name__, state["format_version"]):
            self._model.chosen_tokenizer = chosen = state["_model"].get("chosen_tokenizer")
            require(chosen in (None, "word"), "the tokenizer is unknown")
            if (stored := state["_model"].get("role_bigrams")) is not None:
                self._model.role_bigrams = stored_counts(stored, "the tag bigrams", BIGRAM_SHAPE)


def _with_progress(results: Iterator[Result]) -> Iterator[Result]:
    """Show a progress bar over the batches, unless there is only one."""
    first = list(islice(results, 2))
    yield from progress(chain(first, results), len(first) > 1, "Tagging", "batches")


def score_paths(lattice: Lattice, tags: Ids) -> Floats:
    """Return the score of each sequence's tags, which is ``-inf`` if the model lacks one."""
    scores = lattice.path_scores(np.maximum(tags, 0))
    scores[Ragged(tags == UNSEEN, lattice.offsets).sums() > 0] = -np.inf
    return scores


def best_paths(lattice: Lattice, batch: Batch) -> Ragged:
    """Return each sequence's likeliest tags, or name the row that has none."""
    paths, scores = lattice.best_paths()
    require_paths(scores, lattice.offsets, batch)
    return paths


def _marginals(lattice: Lattice, batch: Batch) -> tuple[Ragged, Floats]:
    marginals, log_z = lattice.marginals()
    require_paths(log_z, lattice.offsets, batch)
    return marginals, log_z


def require_paths(scores: Floats, offsets: Offsets, batch: Batch) -> None:
    """Name the first row that has tokens, and no path."""
    possible = (scores > -np.inf) | (offsets[1:] == offsets[:-1])
    if np.count_nonzero(possible) < len(possible):
        raise ValueError(
            f"Row {batch.first + possible.argmin()} of X cannot be tagged: every tag sequence "
            "has probability 0. Loosen the constraints or the pinned tags, or fit with smoothing."
        )


def _warn_of_attached_punctuation(batch: Batch, model: TaggerModel) -> None:
    """Warn if strings are raw text, but the training data had its punctuation split off."""
    texts = (row[:1000] for row in batch.rows[:_N_INSPECTED] if isinstance(row, str))
    words = (match[0] for text in texts for match in _WORD_AND_MARK.finditer(text))
    if word := next((each for each in words if model.training_words.lookup([each])[0] < 0), None):
        warn(
            f"X is split at whitespace, so {word!r:.60} is one token, but in training punctuation "
            "was split from the words. Set tokenizer='word', or pass lists of tokens."
        )
