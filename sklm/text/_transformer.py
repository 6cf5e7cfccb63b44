"""The base class of transformers that return a sequence for each row."""

from typing import Any, Self

from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklm._core.arrays import Objects, object_array


class SequenceTransformer(TransformerMixin, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A transformer whose output is never wrapped in a DataFrame.

    A vectorizer in the next step would iterate over a DataFrame's column names, and so silently
    make one row of any number of documents.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__(auto_wrap_output_keys=None)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing, since sequences are not a table.

        Parameters
        ----------
        transform : str, optional
            Ignored. It lets ``Pipeline.set_output`` reach the other steps.

        Returns
        -------
        self
        """
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Objects:
        """Name the one column of the output, so that a pipeline can name a later step's features.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of shape (1,), dtype=object
            The name ``"tokens"``.
        """
        check_is_fitted(self)
        return object_array(["tokens"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
