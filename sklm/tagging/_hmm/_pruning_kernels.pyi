from sklm._core.arrays import Floats, Ids, Offsets
from sklm.tagging._hmm.pruning import PrunedDecoder

BLOCK_WIDTH: int

def pruned_viterbi(
    decoder: PrunedDecoder, ids: Ids, offsets: Offsets, novel_rows: Ids, novel_shares: Floats
) -> tuple[Ids, Floats]: ...
