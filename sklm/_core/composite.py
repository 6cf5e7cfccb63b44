"""The rule for an estimator that is another's parameter.

One that is fitted, bare or frozen, is used as it is and shared with clones. Of any other, the owner
fits a clone.
"""

import warnings
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator


def unfrozen(value: Any) -> Any:
    """Return the estimator inside a ``FrozenEstimator``, or the value itself."""
    return value.estimator if isinstance(value, FrozenEstimator) else value


def is_fixed(value: Any) -> bool:
    """Tell whether a parameter is a language model or tagger that its owner must not fit."""
    return isinstance(value, FrozenEstimator) or hasattr(value, "classes_")


class Composite(BaseEstimator):
    """An estimator with parameters that hold language models or taggers, alone or in lists."""

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of a fitted model within cannot be changed.

        Returns
        -------
        self
        """
        current = self.get_params()
        for key, value in params.items():
            owner, nested, name = key.partition("__")
            model = params.get(owner, current.get(owner))
            if nested and is_fixed(model) and model.get_params().get(name, self) != value:
                raise ValueError(
                    f"{key} cannot be set, because {owner} is fitted and is used as it is. To "
                    "search its parameters, pass a model that is not fitted."
                )
            _warn_of_lost_fit(key, value)
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        for name, value in self.get_params(deep=False).items():
            setattr(twin, name, _shared(value, getattr(twin, name)))
        return twin


def _shared(original: Any, cloned: Any) -> Any:
    """Return a cloned parameter, with the original's fitted models put back."""
    if type(original) in (list, tuple):
        return type(original)(map(_shared, original, cloned))
    return original if is_fixed(original) else cloned


def _warn_of_lost_fit(name: str, value: Any) -> None:
    """Warn if a search has cloned a fitted model of its grid, which no owner can prevent."""
    for item in value if type(value) in (list, tuple) else ():
        _warn_of_lost_fit(name, item)
    if getattr(value, "_cloned_from_fitted", False) and not is_fixed(value):
        warnings.warn(
            f"{name} was given a clone of a fitted model, which has forgotten its text and will be "
            "fitted again. In the grid of a search, wrap fitted models in FrozenEstimator.",
            stacklevel=4,
        )
