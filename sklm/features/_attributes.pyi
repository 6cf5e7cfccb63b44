from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Ids, Offsets

def distinct_rows(values: NDArray[np.float32], ids: Ids, starts: Offsets) -> Ids: ...

class InvalidFeatureValue(ValueError): ...

class Affixes:
    def __init__(self, words: list[str], length: int, at_end: bool) -> None: ...
    def __len__(self) -> int: ...

class FeatureColumn:
    def __init__(self, results: list[Any] | Affixes, named: bool) -> None: ...
    def is_empty(self) -> bool: ...

class TemplateExpander:
    def __init__(self, groups: list[list[list[tuple[bytes, int, int, bool]]]]) -> None: ...
    def expand(
        self,
        columns: dict[int, FeatureColumn],
        words: Ids,
        offsets: Offsets,
        attributes: Vocabulary,
        adding: bool,
    ) -> tuple[NDArray[np.float32], Ids, Offsets]: ...
