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
    def __init__(self, groups: list[list[list[tuple[bytes, int, int, bool]]]]) -> None: ...
    def expand(
        self,
        columns: dict[int, Column],
        words: Ids,
        offsets: Offsets,
        attributes: Vocabulary,
        adding: bool,
    ) -> tuple[NDArray[np.float32], Ids, Offsets]: ...
