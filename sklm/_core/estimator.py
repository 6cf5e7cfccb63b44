"""The base class of every estimator: how it holds, replaces and stores what it has learnt."""

import inspect
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, Self, TypeVar

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from sklm._core.storage import FORMAT_VERSION, State, restoring


class Model(ABC):
    """What an estimator has learnt.

    A model is built whole and never changed. That is why threads can share one, and why a fit
    that fails leaves the earlier one usable.
    """

    @abstractmethod
    def attributes(self) -> dict[str, Any]:
        """Return the estimator's public fitted attributes."""

    @abstractmethod
    def to_state(self) -> State:
        """Return the model as arrays, strings, numbers and plain containers."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self:
        """Check a stored state and rebuild the model."""


M = TypeVar("M", bound=Model)


class Estimator(BaseEstimator, Generic[M]):
    """A scikit-learn estimator of sequences, stored with a format version."""

    _model_type: ClassVar[type[Model]]
    _model: M | None = None

    @classmethod
    def _load_model(cls, state: State) -> Any:
        return cls._model_type.from_state(state)

    def _adopt(self, model: M) -> Self:
        """Replace what was learnt, in one step."""
        attributes = model.attributes()
        outdated = [name for name in vars(self) if name.endswith("_") and name not in attributes]
        self.__dict__.update(attributes, _model=model)
        for name in outdated:
            delattr(self, name)
        return self

    def _fitted(self) -> M:
        """Return what was learnt."""
        if self._model is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags

    def __getstate__(self) -> State:
        state = {**vars(self), "format_version": FORMAT_VERSION}
        if self._model is not None:
            for name in self._model.attributes():
                state.pop(name, None)
            state["_model"] = self._model.to_state()
        return state

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        with restoring(type(self).__name__, state.pop("format_version", None)):
            if (stored := state.pop("_model", None)) is not None:
                self._adopt(self._load_model(stored))
        # A parameter that is newer than the stored model takes its default.
        for parameter in inspect.signature(type(self)).parameters.values():
            state.setdefault(parameter.name, parameter.default)
        self.__dict__.update(state)
