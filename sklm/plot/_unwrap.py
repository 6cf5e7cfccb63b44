"""Find the estimator to draw inside searches and pipelines."""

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


def find_step(estimator: Any, attribute: str) -> Any:
    """Return the estimator, or the last step inside it, that has a fitted attribute."""
    waiting = [estimator]
    while waiting:
        step = waiting.pop()
        if hasattr(step, attribute):
            return step
        if hasattr(step, "best_estimator_"):
            waiting.append(step.best_estimator_)
        elif isinstance(step, Pipeline):
            waiting += [inner for _, inner in step.steps]
    if hasattr(estimator, "fit"):
        check_is_fitted(estimator)
    raise ValueError(
        f"estimator must have {attribute}, or be a pipeline or a refitted search with a step that "
        f"has; got {type(estimator).__name__}."
    )
