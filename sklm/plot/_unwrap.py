"""Find the tagger inside searches and pipelines."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from sklm.tagging import Tagger


def unwrap(estimator: Any) -> tuple[list[Any], Any]:
    """Return the transformers that come before a fitted tagger, and the tagger."""
    if hasattr(estimator, "best_estimator_"):
        return unwrap(estimator.best_estimator_)
    if isinstance(estimator, Pipeline):
        *first, last = (step for _, step in estimator.steps)
        inner, tagger = unwrap(last)
        return [step for step in first if step not in (None, "passthrough")] + inner, tagger
    check_is_fitted(estimator)
    if not isinstance(estimator, Tagger):
        raise ValueError(
            "estimator must be a tagger, or a pipeline or a refitted search that ends in one; "
            f"got {type(estimator).__name__}."
        )
    return [], estimator
