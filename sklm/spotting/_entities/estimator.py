"""The estimator that finds names in running text."""

from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metadata_routing import UNUSED

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Objects, Ragged, object_array
from sklm._core.checks import check_integer, check_number, check_sample_weight, warn
from sklm._core.composite import Composite, is_fixed, unfrozen
from sklm._core.estimator import Estimator
from sklm._core.progress import progress
from sklm._core.storage import public
from sklm._core.threads import count_threads, thread_map
from sklm.lm import LanguageModel, MarkovLanguageModel
from sklm.spotting._entities._span_kernels import MAX_LENGTH
from sklm.spotting._entities.annotations import read_mentions
from sklm.spotting._entities.clitics import match_apostrophes, split_clitics
from sklm.spotting._entities.constants import DEFAULT_PRIOR
from sklm.spotting._entities.model import SpotterModel
from sklm.spotting._entities.training import (
    fit_background,
    fit_entity_models,
    split_examples,
    tokenizer_mismatch,
)
from sklm.tagging import HMMTagger
from sklm.text._batches import Batch, all_rows, batches
from sklm.text._highlight import Spans
from sklm.text._span_lists import collect_spans
from sklm.text._splitter import Scanner, Splitter
from sklm.text._tokenizer import TokenizerLike, make_splitter

_BATCH_SIZE = 1 << 20  # large, since each batch scores anew the words that the model lacks


@public("sklm")
class EntitySpotter(Composite, Estimator[SpotterModel]):
    """Named-entity recognition from a list of names, without tagged text.

    A span is a name if a language model of the names makes it likelier than a model of ordinary
    text does, so names that were never listed are found too. This is a generative name-finder like
    that of [1]_, decoded as a semi-Markov (segment) model [2]_. Read more in :ref:`spotting`.

    Parameters
    ----------
    estimator : language model or HMMTagger, optional
        The model of the names. A fitted one, such as a :class:`ChainHMM`, :class:`HMMTagger` or
        :class:`MarkovLanguageModel`, is :ref:`used as it is <fitted_parameters>`. An unfitted
        language model learns from the names, with each rare word replaced by its shape. The
        default is a trigram model with Witten-Bell smoothing.
    prior : float, default=0.01
        The odds that a name begins at a token. Raise it to find more names, and lower it to find
        fewer false ones. It can be changed without fitting again.
    max_length : int, default=32
        The most tokens in a name, up to 1,000.
    tokenizer : {"word", "whitespace", "char"}, Tokenizer or callable, default="word"
        How names and texts are split. Lists of tokens are used as they are.
    n_jobs : int, optional
        The number of threads. None is one, and -1 is all cores.
    verbose : int, default=0
        Whether to show a progress bar while reading the background, and while predicting.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The labels that spans can have, in sorted order.

    See Also
    --------
    CRFTagger : Learns from tagged text, and so also from the words around a name.
    sklm.features.Lexicon : Gives a tagger a list of names as a feature.
    ProfileHMM : Finds the members of a family among whole sequences.

    References
    ----------
    .. [1] Bikel, Miller, Schwartz and Weischedel (1997). Nymble: a high-performance learning
       name-finder. Fifth Conference on Applied Natural Language Processing.
    .. [2] Ostendorf, Digalakis and Kimball (1996). From HMM's to segment models: a unified view of
       stochastic modeling for speech recognition. IEEE Transactions on Speech and Audio
       Processing 4(5).

    Examples
    --------
    >>> from sklm import EntitySpotter
    >>> spotter = EntitySpotter().fit(["iPhone 4", "iPhone 5", "Galaxy S9", "Pixel 3"])
    >>> (span,) = spotter.predict(["She sold her iPhone 12 in 2021."])[0]
    >>> span.text, span.start, span.end
    ('iPhone 12', 13, 22)
    """

    _model_type = SpotterModel
    # These two stand in the places of X and y.
    __metadata_request__fit: ClassVar[dict[str, str]] = {"names": UNUSED, "background": UNUSED}

    classes_: NDArray[Any]

    def __init__(
        self,
        estimator: Any = None,
        *,
        prior: float = DEFAULT_PRIOR,
        max_length: int = 32,
        tokenizer: TokenizerLike = "word",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.prior = prior
        self.max_length = max_length
        self.tokenizer = tokenizer
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, names: Any = None, background: Any = None, sample_weight: Any = None) -> Self:
        """Learn what names look like, and what other text does.

        Parameters
        ----------
        names : iterable of sequences, or dict of them
            Examples, whose spans get the label ``"name"``. A dict has a list for each label. With
            a fitted ``estimator`` they may be left out.
        background : iterable of sequences, or fitted language model, optional
            Ordinary text, which may hold names and may be the text to search. Without it, the
            spotter estimates how common a token is from its shape and length.

            A search or cross-validation passes ``y`` here. If this holds true names in a form
            that :meth:`score` takes, then ``names`` is read as the texts that they mark.
        sample_weight : array-like of shape (n_names,), optional
            How many times each name counts.

        Returns
        -------
        self
        """
        prior, max_length = self._search_settings()
        estimator, splitter = self._name_model(), make_splitter(self.tokenizer)
        examples, background = split_examples(names, background, sample_weight, splitter)
        entities = fit_entity_models(examples, estimator, splitter, max_length)
        model = fit_background(
            entities, background, splitter, prior, max_length, self.n_jobs, self.verbose
        )
        model.known_words  # noqa: B018 (a stored model leaves this to its first search)
        return self._adopt(model)

    def predict(self, X: Any) -> Objects:
        """Find the names in each text.

        Parameters
        ----------
        X : iterable of sequences

        Returns
        -------
        ndarray of shape (n_sequences,), dtype=object
            For each text a list of :class:`Span`, in order and without overlaps. A span's
            ``confidence`` is the model's probability that exactly this span is such a name.
        """
        model, splitter = self._fitted(), make_splitter(self.tokenizer)
        prior, max_length = self._search_settings()

        def spot(batch: Batch) -> list[Spans]:
            return _spot(model, batch, splitter, prior, max_length)

        parts = thread_map(spot, batches(X, _BATCH_SIZE), self.n_jobs)
        return object_array(progress(chain.from_iterable(parts), self.verbose, "Spotting", "texts"))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the F1 of the spans found. A span is right only if both of its ends are.

        Parameters
        ----------
        X : iterable of sequences
        y : iterable of lists
            The true names of each text: as :class:`Span`, ``(start, end)`` or
            ``(start, end, label)`` offsets of characters, dicts with those three keys, strings that
            stand in the text, or one tag for each token, in any :ref:`tag scheme <tag_schemes>`.
            Labels are compared if the spotter knows several.
        sample_weight : array-like of shape (n_sequences,), optional
            The weight of each span of a text.

        Returns
        -------
        float
            0 if there is no true name and none is found.

        Examples
        --------
        >>> from sklm import EntitySpotter
        >>> spotter = EntitySpotter().fit(["iPhone 4", "iPhone 5"])
        >>> spotter.score(["an iPhone 12", "a Walkman"], [["iPhone 12"], ["Walkman"]])
        0.666...
        """
        rows = all_rows(X)
        found, counts = self.predict(rows), []
        mentions = read_mentions(rows, y, make_splitter(self.tokenizer))
        any_label = len(self.classes_) == 1
        for spans, true in zip(found, mentions, strict=True):
            labels = {(span.start, span.end): span.label for span in spans}
            right = {
                (start, end)
                for start, end, label in true
                if (start, end) in labels and (any_label or label in (None, labels[start, end]))
            }
            counts.append((2 * len(right), len(spans) + len(true)))
        weights = check_sample_weight(sample_weight, len(rows))
        weights = np.ones(len(rows)) if weights is None else weights
        if not weights.any():
            raise ValueError("X has nothing to score. Give a text with a weight above 0.")
        twice_right, total = weights @ np.array(counts)
        return float(twice_right / total) if total else 0.0

    def _search_settings(self) -> tuple[float, int]:
        count_threads(self.n_jobs)
        return (
            check_number("prior", self.prior, 0, 1, above=True),
            check_integer("max_length", self.max_length, 1, MAX_LENGTH),
        )

    def _name_model(self) -> Any:
        if (estimator := unfrozen(self.estimator)) is None:
            # Kneser-Ney's discounts are erratic on a short list.
            return MarkovLanguageModel(smoothing="witten-bell", unknown="token")
        if not isinstance(estimator, LanguageModel | HMMTagger):
            raise ValueError(
                "estimator must be a language model, such as ChainHMM(), or a fitted HMMTagger; "
                f"got {self.estimator!r:.60}."
            )
        needs_fit = is_fixed(self.estimator) or isinstance(estimator, HMMTagger)
        if needs_fit and estimator._model is None:
            raise ValueError(
                "An estimator that is frozen or an HMMTagger must be fitted first. In the grid of "
                "a search, wrap a fitted one in FrozenEstimator."
            )
        if mismatch := tokenizer_mismatch(estimator, "estimator", make_splitter(self.tokenizer)):
            raise ValueError(mismatch)
        return estimator


def _check_case(model: SpotterModel, sequences: Ragged, novel: Vocabulary) -> None:
    """Warn if a list is all in capitals or all in small letters, and the text's names are not."""
    if not (lists := [each.listed for each in model.entities if each.listed.is_in_one_case]):
        return
    known = model.known_words[0].words
    used, ids = np.unique(sequences.values, return_inverse=True)
    n_known, others = len(known), novel.words
    words = tuple(known[i] if i < n_known else others[i - n_known] for i in used.tolist())
    for listed in lists:
        if missed := listed.missed_by_case(sequences.with_values(ids), words):
            warn(
                f"X has {missed!r:.60}, but the listed names are all in another letter case, and "
                "do not match it. Write the list as the text is written, or fit with "
                "tokenizer=Tokenizer(casefold=True)."
            )
            return


def _spot(
    model: SpotterModel, batch: Batch, splitter: Splitter, prior: float, max_length: int
) -> list[Spans]:
    """Return the names in each row."""
    (known, table), novel, entities = model.known_words, Vocabulary(), model.entities
    tokens = match_apostrophes(splitter.encode(batch, known, novel), len(known), novel, entities)
    cuttable = batch.rows if splitter.kind == "word" else None
    pieces = split_clitics(tokens, len(known), novel, entities, cuttable)
    is_folded = isinstance(splitter, Scanner) and splitter.casefold and type(batch.rows[0]) is str
    if not batch.first and not is_folded:
        _check_case(model, pieces.sequences, novel)
    found = model.find(pieces.sequences, table, model.score_words(novel.words), prior, max_length)

    rows = pieces.sequences.offsets.searchsorted(found.starts, "right") - 1
    ends = np.stack([found.starts, found.stops - 1], axis=1).ravel()
    edges = pieces.locate(batch, splitter, rows.repeat(2), ends)
    labels = [entity.label for entity in entities]
    return collect_spans(batch.rows, labels, rows, found.types, found.confidences, edges)
