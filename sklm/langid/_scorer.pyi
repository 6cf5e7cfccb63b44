import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklm._core.arrays import Floats, Ids, Offsets
from sklm.langid._evidence import Evidence
from sklm.langid._spellings import Spellings

MAX_NGRAM: int
STEPS_PER_NAT: int
WEIGHT_UNITS_PER_NAT: int

def label_sizes(counts: sparse.csr_array) -> Floats: ...

class Scorer:
    def __init__(
        self, evidence: Evidence, spellings: Spellings, rows: NDArray[np.uint8]
    ) -> None: ...
    def price_words(self, words: Ids, costs: NDArray[np.uint8]) -> None: ...
    def itemize(self, texts: tuple[str, ...]) -> tuple[NDArray[np.uint8], Offsets, Offsets]: ...
