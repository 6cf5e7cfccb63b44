"""Work through long arrays in steps, since Ctrl-C waits for each call of NumPy to end."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

STEP = 1 << 21


def steps(size: int, width: int = 1) -> Iterator[slice]:
    """Yield consecutive slices that cover ``size`` rows of ``width`` entries."""
    step = max(STEP // width, 1)
    return (slice(start, start + step) for start in range(0, size, step))


def in_steps(function: Callable[[Array], Array], values: Array) -> Array:
    """Return ``function(values)``, for a function that treats each value on its own."""
    if len(values) <= STEP:
        return function(values)
    result = np.empty(len(values), function(values[:1]).dtype)
    for step in steps(len(values)):
        result[step] = function(values[step])
    return result


def compress(values: Array, kept: NDArray[np.bool_] | None) -> Array:
    """Return ``values[kept]``, or all the values for None."""
    if kept is None:
        return values
    result, filled = np.empty((np.count_nonzero(kept), *values.shape[1:]), values.dtype), 0
    for step in steps(len(values)):
        part = values[step][kept[step]]
        result[filled : filled + len(part)] = part
        filled += len(part)
    return result


def expand(values: Array, places: NDArray[np.bool_]) -> Array:
    """Return an array that has the values where ``places`` is true, and is unset elsewhere."""
    result, used = np.empty(len(places), values.dtype), 0
    for step in steps(len(places)):
        size = int(np.count_nonzero(places[step]))
        result[step][places[step]] = values[used : used + size]
        used += size
    return result


def count_before(kept: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Return how many entries are true before each one, and before the end."""
    counts = np.zeros(len(kept) + 1, np.int32)
    for step in steps(len(kept)):
        counts[1:][step] = counts[step.start] + kept[step].cumsum(dtype=np.int32)
    return counts
