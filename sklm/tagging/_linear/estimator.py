"""The base class of the taggers that read features, with the methods that inspect them."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from sklm._core.arrays import Floats, Objects, Ragged
from sklm._core.checks import check_integer, warn
from sklm._core.storage import public
from sklm.tagging._base import Tagger, best_paths
from sklm.tagging._linear.explanation import Explanation, explain_token
from sklm.tagging._linear.model import FeatureModel, LinearChain
from sklm.text._batches import Batch, context_value
from sklm.text._tags import Tag
from sklm.text._tokenizer import make_splitter

M = TypeVar("M", bound=FeatureModel)


@public("sklm.tagging")
class Weight(NamedTuple):
    """The weight of a state attribute for a tag.

    Attributes
    ----------
    attribute : str
    tag : str or int
    weight : float
        A positive weight makes the tag likelier, and a negative one less likely.

    Examples
    --------
    >>> from sklm import CRFTagger
    >>> from sklm.features import Lower
    >>> tagger = CRFTagger(Lower()).fit(["red", "oak"], [["color"], ["tree"]])
    >>> tagger.strongest_weights(1, tag="tree")[0].attribute
    'lower=oak'
    """

    attribute: str
    tag: Tag
    weight: float


class LinearTagger(Tagger[M]):
    """A tagger whose weights can be inspected."""

    transitions_: Floats
    n_weights_: int
    n_iter_: int
    loss_curve_: Floats

    def _chain(self) -> LinearChain:
        if not isinstance(model := self._fitted(), LinearChain):
            raise ValueError("Only the default classifier has weights here. Inspect estimator_.")
        return model

    def _store(
        self, model: M, tags: Ragged | None, earlier: M | None = None, chosen: str | None = None
    ) -> Self:
        """Adopt a model that was fitted to some tags, after `partial_fit` from an earlier one."""
        model.contexts.warn_of_case_variants()
        return self._adopt_checked(model, tags, earlier, chosen)

    def _batches(self, X: Any, only_best: bool = False) -> Iterator[Batch]:
        """Cut ``X`` into batches, and warn of its unseen contexts. Each prediction does so once."""
        cut = super()._batches(X, only_best)
        if type(X) is list:  # it has no context, and a call for one sequence should be quick
            return cut
        first = list(islice(cut, 1))
        for batch in first:
            self._fitted().contexts.warn_of_unseen(batch.columns)
        return chain(first, cut)

    def get_feature_names_out(self, input_features: Any = None) -> Objects:
        """Name the attributes of tokens that the model uses.

        These are the attributes that have a weight for some tag, as in :meth:`strongest_weights`.
        For a :class:`~sklm.CMMTagger` with an ``estimator``, they are the columns that
        ``estimator_`` was fitted on, in order.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str

        Examples
        --------
        >>> from sklm import CRFTagger
        >>> from sklm.features import Lower
        >>> tagger = CRFTagger(Lower()).fit(["Red oak"], [["color", "tree"]])
        >>> tagger.get_feature_names_out().tolist()
        ['lower=red', 'lower=oak']
        """
        return self._fitted().feature_names()

    def strongest_weights(self, k: int = 20, tag: Tag | None = None) -> list[Weight]:
        """List the weights of attributes that are largest in size.

        Parameters
        ----------
        k : int, default=20
        tag : str or int, optional
            List only the largest positive weights for this tag.

        Returns
        -------
        list of Weight
        """
        model, k = self._chain(), check_integer("k", k, 1)
        entries = model.weights.states.values.tocoo()
        strengths = np.abs(entries.data)
        if tag is not None:
            strengths = entries.data * (entries.col == _tag_id(model, "tag", tag))
        names, tags = model.attribute_names.states.words, model.tags.tags
        return [
            Weight(names[entries.row[i]], tags[entries.col[i]], float(entries.data[i]))
            for i in np.argsort(-strengths, kind="stable")[:k]
            if strengths[i] > 0
        ]

    def transitions_given(self, context: dict[str, Any]) -> Floats:
        """Return the transition weights for sequences with some context.

        Parameters
        ----------
        context : dict
            Such as ``{"country": "BE"}``. A value that was never seen adds nothing, and warns.

        Returns
        -------
        ndarray of shape (n_tags + 1, n_tags + 1)
            Laid out as ``transitions_``.
        """
        model = self._chain()
        if not isinstance(context, dict) or not set(context) <= set(model.templates.context):
            raise ValueError(
                f"context must be a dict with keys among {list(model.templates.context)}; "
                f"got {context!r:.60}."
            )
        values = {name: context_value(value) for name, value in context.items()}
        unseen = (model.contexts.describe_unseen(name, [each]) for name, each in values.items())
        if message := " ".join(filter(None, unseen)):
            warn(message)
        return model.transitions_with([f"{name}={each}" for name, each in values.items() if each])

    def explain(self, X: Any, position: int, rival: Tag | None = None) -> Explanation:
        """Tell why one token gets its tag.

        Parameters
        ----------
        X : iterable of one sequence
            Such as ``[text]``, or one row of a DataFrame as ``frame[3:4]``.
        position : int
            The token, from 0. Negative numbers count from the end.
        rival : str or int, optional
            The tag to compare with. The default is the likeliest other one.

        Returns
        -------
        Explanation
        """
        model, splitter, cut = self._chain(), make_splitter(self.tokenizer_), list(self._batches(X))
        if len(cut) != 1 or len(cut[0].rows) != 1:
            raise ValueError("explain takes an X of exactly one sequence, such as [text].")
        (lattice,) = self._map(lambda lattice, _: lattice, cut)
        path, length = best_paths(lattice, cut[0]).values, len(lattice.emissions)
        if not length:
            raise ValueError("The sequence has no token to explain. Give one that is not empty.")
        at = check_integer("position", position, -length, length - 1) % length
        other = None if rival is None else _tag_id(model, "rival", rival)
        tokens = model.templates.tokens(cut[0], splitter)
        return explain_token(model, tokens, lattice, path, at, other)


def _tag_id(model: LinearChain, name: str, tag: Any) -> int:
    if tag not in model.tags.tags:
        raise ValueError(f"{name} must be one of classes_; got {tag!r:.60}.")
    return model.tags.tags.index(tag)
