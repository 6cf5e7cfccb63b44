"""The methods that the parsers share."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import TransformerMixin
from sklearn.exceptions import NotFittedError

from sklm._core.arrays import Ids, Objects, object_array
from sklm._core.checks import check_option, check_sample_weight
from sklm._core.lattice import Lattice
from sklm._core.progress import progress
from sklm._core.storage import public
from sklm._core.threads import thread_map
from sklm.parsing import constants
from sklm.parsing._features import FEATURE_SETS, AfterComma
from sklm.parsing._gazetteer import Gazetteer, Lists
from sklm.parsing._input import null_rows, read_records, take
from sklm.parsing._kernels import label_texts
from sklm.parsing._model import ParserModel
from sklm.parsing._tokenizer import RecordTokenizer
from sklm.tagging import CRFTagger
from sklm.tagging._alignment import SpanAligner
from sklm.tagging._base import Tagger, best_paths
from sklm.text._batches import Batch
from sklm.text._columns import library_of, to_column
from sklm.text._tags import FREE

_CONFIDENCE = "confidence"
_JOINER = "; "  # between the texts of a label that occurs more than once in a record


@public("sklm.parsing")
class SpanRecord(dict[str, Any]):
    """A :class:`~sklm.Span` as a dict, which pandas can write to Parquet.

    Its keys can also be read as attributes.

    Examples
    --------
    >>> from sklm.parsing import SpanRecord
    >>> span = SpanRecord(label="PlaceName", text="Reno", start=0, end=4, confidence=0.9)
    >>> span.text, span["end"]
    ('Reno', 4)
    """

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class RecordParser(TransformerMixin, Tagger[ParserModel], auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A CRF tagger of short records, which also turns them into columns."""

    _model_type = ParserModel
    _header: ClassVar[str]  # a name, besides "text", for the column of records
    _feature_set: ClassVar[str]  # for `fit`

    tokenizer: RecordTokenizer = RecordTokenizer()
    constraints = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__(auto_wrap_output_keys=None)

    def __init__(
        self,
        *,
        lists: Mapping[str, Collection[str]] | None = None,
        c1: float = 0.02,
        c2: float = 0.05,
        max_iter: int = 50,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.lists = lists
        self.c1 = c1
        self.c2 = c2
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from labelled records alone. To add to a pretrained parser, use `partial_fit`.

        Parameters
        ----------
        X : iterable of sequences
        y : iterable of lists of tags or spans
            A label for each token, with no prefix such as ``B-``, or
            :ref:`character offsets <spans_as_y>`. ``parser.tokenizer(text)`` gives the tokens.
        sample_weight : array-like of shape (n_sequences,), optional

        Returns
        -------
        self
        """
        if y is None:
            raise ValueError(
                "fit starts afresh, and needs y. A Pipeline or ColumnTransformer fits its steps, "
                "so give it a pretrained parser as sklearn.frozen.FrozenEstimator(parser)."
            )
        gazetteer = Gazetteer.of({**self._keywords(), **_checked_lists(self.lists)})
        records = self._with_context(read_records(X, self._header), X, None)
        aligner = SpanAligner(self.tokenizer._scanner(), None)  # labels take no prefix
        records, y = aligner.tagged(records, y)
        context = None if isinstance(records, list) else ["country"]
        tagger = self._tagger(features=FEATURE_SETS[self._feature_set](gazetteer), context=context)
        tagger.fit(records, y, sample_weight)
        return self._adopt(ParserModel(tagger._fitted(), self._feature_set, gazetteer))

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn corrected records, and keep what was learnt before.

        The online solver makes a pass over the records, and then more over those that are still
        parsed wrongly. Only this parser changes: the cached pretrained model stays as it was.

        Parameters
        ----------
        X : iterable of sequences
        y : iterable of lists of tags or spans
            As for :meth:`fit`. New labels are admitted.
        sample_weight : array-like of shape (n_sequences,), optional

        Returns
        -------
        self
        """
        if (model := self._model) is None:
            return self.fit(X, y, sample_weight)
        records = self._with_context(read_records(X, self._header), X, model)
        records, tags = self._aligner(model).tagged(records, y)
        tagger = self._tagger(c1=0, c2=0, learning_rate=constants.CORRECTION_LEARNING_RATE)
        tagger._adopt(model.chain).partial_fit(records, tags, sample_weight)
        weights = check_sample_weight(sample_weight, len(tags))
        weights = np.ones(len(tags)) if weights is None else weights
        for n_passes in constants.CORRECTION_PASSES:
            wrong = np.flatnonzero(_are_wrong(tagger, records, tags) & (weights > 0)).tolist()
            if not 0 < len(rows := wrong * n_passes) <= constants.MAX_CORRECTION_ROWS:
                break
            tagger.partial_fit(take(records, rows), take(tags, rows), weights[rows])
        return self._adopt(replace(model, chain=tagger._fitted()))

    def predict(self, X: Any, known: Any = None) -> Any:
        """Find the likeliest label of each token.

        Parameters
        ----------
        X : iterable of sequences
            A null is an empty record. ``parser.tokenizer(text)`` gives a string's tokens.
        known : iterable of lists, optional
            Labels to pin, as in :meth:`sklm.tagging.Tagger.predict`.

        Returns
        -------
        ndarray of shape (n_sequences,), dtype=object
            A list of labels for each record. If ``X`` is from polars or Arrow, it is a column of
            that library.
        """
        labels = super().predict(X, known)
        return (
            labels if type(X) is list or library_of(X) in (None, "pandas") else to_column(labels, X)
        )

    def parse(self, X: Any, known: Any = None) -> Any:
        """Find the labelled spans of each record. They leave out the commas between them.

        Parameters
        ----------
        X : iterable of sequences
            A null is an empty record.
        known : iterable of lists, optional
            Labels to pin, as in :meth:`sklm.tagging.Tagger.predict`.

        Returns
        -------
        ndarray of shape (n_sequences,), dtype=object
            A list of :class:`~sklm.Span` for each record. So that the result can be saved with its
            table, an ``X`` from pandas gives :class:`~sklm.parsing.SpanRecord` instead, and one
            from polars or Arrow gives a column of that library.
        """
        spans, library = super().parse(X, known), library_of(X)
        if library == "pandas":
            return object_array([SpanRecord(span._asdict()) for span in row] for row in spans)
        return spans if library is None else to_column(spans, X)

    def transform(self, X: Any) -> Any:
        """Make a row of each record, with a column for each label and one for the confidence.

        Parameters
        ----------
        X : iterable of sequences

        Returns
        -------
        DataFrame or ndarray of shape (n_sequences, n_labels + 1)
            A cell has the text with its label, or a null. Where a label occurs more than once,
            ``"; "`` stands between the texts. ``confidence`` is the probability that the text is a
            record and that all its labels are right. A null record gives a row of nulls.

            An ``X`` from pandas, polars or Arrow gives a table of that library, with the index of
            ``X``. Any other gives an array of objects. :meth:`set_output` overrides this.
        """
        model, rows = self._fitted(), read_records(X, self._header)
        nulls, n_columns = null_rows(rows), len(model.tags) + 1
        scanner = self.tokenizer._scanner()

        def tabulate(batch: Batch) -> Objects:
            tags, confidences = model.best_parses(batch, scanner)
            table = label_texts(batch.rows, tags, n_columns, _JOINER, scanner.in_names)
            table[:, -1] = confidences
            return table

        results = thread_map(tabulate, self._cut(rows, nulls, X), self.n_jobs)
        parts = list(progress(results, self.verbose, "Parsing", "batches"))
        table = (
            parts[0] if len(parts) == 1 else np.vstack([np.empty((0, n_columns), object), *parts])
        )
        if nulls:
            table[nulls, -1] = None
        return self._as_output(table, X)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        """Fit to labelled records, and turn them into columns.

        Parameters
        ----------
        X : iterable of sequences
        y : iterable of lists of tags
        **fit_params
            Passed to :meth:`fit`.

        Returns
        -------
        DataFrame or ndarray
            As from :meth:`transform`.
        """
        X = list(X) if isinstance(X, Iterator) else X
        return self.fit(X, y, **fit_params).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Objects:
        """Name the columns of :meth:`transform`: the labels, and then ``"confidence"``.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str
        """
        names = list(map(str, self._fitted().tags.tags))
        return object_array([*names, _CONFIDENCE + "_" * (_CONFIDENCE in names)])

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what holds the output of :meth:`transform`, whatever holds ``X``.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            ``"default"`` is an array. None changes nothing.

        Returns
        -------
        self
        """
        if transform is not None:
            check_option("transform", transform, ("default", "pandas", "polars"))
            self._sklearn_output_config = {"transform": transform}  # the name that clone copies
        return self

    def _as_output(self, table: Objects, X: Any) -> Any:
        own = getattr(self, "_sklearn_output_config", {}).get("transform")
        given = None if type(X) is list else library_of(X)
        library = own or get_config()["transform_output"].replace("default", "") or given
        if library in (None, "default"):
            return table
        *names, last = self.get_feature_names_out()
        texts = dict(zip(names, table.T.tolist(), strict=False))
        confidences, module = table[:, -1].astype(np.float64), import_module(library)
        # A type of its own keeps a column of nulls a column of text in Parquet.
        if library == "pandas":
            frame = module.DataFrame(texts, X.index if given == library else None, dtype="string")
            return frame.assign(**{last: confidences})
        if library == "pyarrow":
            columns = {name: module.array(each, module.string()) for name, each in texts.items()}
            return module.table(columns | {last: module.array(confidences, from_pandas=True)})
        frame = module.DataFrame(texts, dict.fromkeys(texts, module.String))
        return frame.with_columns(module.Series(last, confidences, nan_to_null=True))

    def _fitted(self) -> ParserModel:
        if self._model is None:
            name = type(self).__name__
            raise NotFittedError(
                f"This {name} is not fitted yet. Call fit first, or start from {name}.pretrained()."
            )
        return self._model

    def _keywords(self) -> Lists:
        """Return the lists that `fit` always uses."""
        raise NotImplementedError

    def _with_context(self, rows: list[Any], X: Any, model: ParserModel | None) -> Any:
        """Return the rows as the CRF takes them. ``model`` is None in `fit`."""
        return rows

    def _tagger(self, **params: Any) -> CRFTagger:
        own = {name: getattr(self, name) for name in ("c1", "c2", "max_iter", "n_jobs", "verbose")}
        return CRFTagger(
            **own | params, edge_features=AfterComma(), tokenizer=self.tokenizer, random_state=0
        )

    def _batches(self, X: Any, only_best: bool = False) -> Iterator[Batch]:
        rows = read_records(X, self._header)
        return self._cut(rows, null_rows(rows), X, only_best)

    def _cut(
        self, rows: list[Any], nulls: list[int], X: Any, only_best: bool = False
    ) -> Iterator[Batch]:
        for number in nulls:
            rows[number] = ""
        return super()._batches(self._with_context(rows, X, self._fitted()), only_best)


def _checked_lists(lists: Any) -> Lists:
    expected = "lists must map names to collections of strings, such as {'city': ['Reno']}"
    if not isinstance(lists, Mapping | None):
        raise ValueError(f"{expected}; got {lists!r:.60}.")
    for name, entries in (lists or {}).items():
        is_list = isinstance(entries, Collection) and not isinstance(entries, str)
        if not is_list or not all(isinstance(each, str) for each in (name, *entries)):
            raise ValueError(f"{expected}; got {name!r:.40}: {entries!r:.60}.")
    return {f"listed {name!r}": entries for name, entries in (lists or {}).items()}


def _are_wrong(tagger: CRFTagger, X: Any, y: list[Any]) -> np.ndarray:
    """Tell for each record whether the tagger differs from any of its tags."""

    def differ(lattice: Lattice, batch: Batch, tags: Ids) -> np.ndarray:
        paths = best_paths(lattice, batch)
        return paths.with_values((paths.values != tags) & (tags != FREE)).sums() > 0

    return np.concatenate([np.empty(0, bool), *tagger._map_tagged(differ, X, y, optional=True)])
