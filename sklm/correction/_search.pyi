from sklm._core.arrays import Floats, Ids, Offsets, Ragged

MAX_WORD_LENGTH: int
MAX_RULE_LENGTH: int

class Searcher:
    def __init__(
        self,
        words: Ragged,
        costs: Floats,
        observed: Ragged,
        intended: Ragged,
        prices: Floats,
        substitution: float,
        deletion: float,
        insertion: float,
        swap: float,
        initial: float,
        split: float,
    ) -> None: ...
    def find(
        self, strings: Ragged, limits: Floats, max_edits: Ids, beam: float, k: int
    ) -> tuple[Ids, Ids, Floats]: ...
    def segment(
        self, strings: Ragged, limits: Floats, floor: float, shortest: int
    ) -> tuple[Ids, Offsets, Ids, Floats]: ...
