"""The base class of transformers that return a sequence for each row."""

from typing import Self

from sklearn.base import TransformerMixin
from sklearn.utils import Tags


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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
