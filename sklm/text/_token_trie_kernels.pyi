import numpy as np
from numpy.typing import NDArray

from sklm._core.arrays import Ids, Offsets
from sklm.text._token_trie import TokenTrie

def find_matches(
    token_trie: TokenTrie,
    accepting: NDArray[np.uint8],
    symbols: Ids,
    offsets: Offsets,
) -> Offsets: ...
