from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Ids, Offsets

def distinct_rows(values: NDArray[np.float32], ids: Ids, starts: Offsets) -> Ids: ...

class BadResult(ValueError): ...

class Column:
    def __init__(self, results: list[Any], named: bool) -> None: ...
    def is_empty(self) -> bool: ...

class Expander:
    def __init__(
        self,
        templates: tuple[tuple[tuple[bytes, Column, int, bool], ...], ...],
        attributes: Vocabulary,
        adding: bool,
    ) -> None: ...
    def expand(self, words: Ids, offsets: Offsets) -> tuple[NDArray[np.float32], Ids, Offsets]: ...
