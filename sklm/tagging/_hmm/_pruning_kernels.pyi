from sklm._core.arrays import Floats, Ids, Ragged
from sklm.tagging._hmm.pruning import PrunedDecoder

BLOCK_WIDTH: int

class CandidateViterbi:
    def __init__(
        self, decoder: PrunedDecoder, sequences: Ragged, novel_rows: Ids, novel_shares: Floats
    ) -> None: ...
    def best_paths(self) -> tuple[Ids, Floats]: ...
