import numpy as np
from numpy.typing import NDArray

from sklm._core.arrays import Floats, Ids, Offsets
from sklm.langid._evidence import Evidence
from sklm.langid._spellings import Spellings

CALIBRATED_LENGTH: int
MAX_NGRAM: int
STEPS_PER_NAT: int
WEIGHT_UNITS_PER_NAT: int

def temper(
    costs: Floats, n_words: Offsets, log_priors: Floats, scale: float, exponent: float
) -> None: ...

class Scorer:
    def __init__(
        self, evidence: Evidence, spellings: Spellings, rows: NDArray[np.uint8]
    ) -> None: ...
    def price_words(self, words: Ids, costs: NDArray[np.uint8]) -> None: ...
    def score(
        self, texts: tuple[str, ...], log_priors: Floats, scale: float, exponent: float
    ) -> tuple[Floats, Offsets]: ...
    def itemize(self, texts: tuple[str, ...]) -> tuple[NDArray[np.uint8], Offsets, Offsets]: ...
