"""The meaning of a tagger's ``constraints`` parameter."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from sklm._core.arrays import Mask
from sklm.tagging._model import Scorer
from sklm.text._batches import as_list
from sklm.text._tags import FREE, UNSEEN

_TAG = (str, Integral, type(None))
_EXPECTED = "constraints must be None, 'bio', or the allowed (previous, next) pairs of tags"


def allowed_steps(constraints: Any, model: Scorer) -> Mask | None:
    """Return which ``(previous, next)`` steps are allowed, with the boundary last; None for all."""
    if constraints is None:
        return None
    if isinstance(constraints, str) and constraints.lower() in ("bio", "bioes"):
        return model.scheme.well_formed()
    given = list(constraints) if isinstance(constraints, set | frozenset) else as_list(constraints)
    if given is None or isinstance(constraints, Iterator):  # it would be used up by one call
        raise ValueError(f"{_EXPECTED}; got {constraints!r:.60}.")
    tags = []
    for item in given:
        pair = as_list(item)
        if pair is None or len(pair) != 2 or not all(isinstance(tag, _TAG) for tag in pair):
            raise ValueError(f"{_EXPECTED}, but one of them is {item!r:.60}.")
        tags += pair
    pairs = model.tags.encode(tags).reshape(-1, 2)
    # A fold of a cross-validation may lack a tag, so only pairs that all miss are a mistake.
    usable = pairs[(pairs != UNSEEN).all(axis=1)]
    if len(pairs) and not len(usable):
        raise ValueError(
            f"No pair of constraints has the model's tags, {model.tags.tags!r:.200}. "
            "Check their spelling."
        )
    allowed = np.zeros((len(model.tags) + 1,) * 2, bool)
    allowed[usable[:, 0], usable[:, 1]] = True  # FREE, the id of None, indexes the boundary
    allowed[-1] |= FREE not in pairs[:, 0]
    allowed[:, -1] |= FREE not in pairs[:, 1]
    return allowed
