import numpy as np
from numpy.typing import NDArray

from sklm._core.arrays import Floats, Ids, Offsets
from sklm.lm._trie import Trie

def find(children: Ids, words: Ids, parents: Ids, wanted: Ids, found: Ids) -> None: ...

class Searcher:
    def __init__(
        self, trie: Trie, log_probas: list[NDArray[np.float32]], backoffs: list[NDArray[np.float32]]
    ) -> None: ...
    def score(self, ids: Ids, offsets: Offsets) -> Floats: ...
    def distributions(self, ids: Ids, offsets: Offsets) -> Floats: ...
