from sklm._core.arrays import Floats, Ids, Offsets

class Search:
    def __init__(
        self,
        nodes: Offsets,
        incoming: Offsets,
        starts: Ids,
        tokens: Ids,
        offsets: Offsets,
        costs: Floats,
        beams: Ids,
        *,
        weight: float,
        width: int,
        packs: bool,
        keeps: bool,
        limit: int,
    ) -> None: ...
    @property
    def done(self) -> bool: ...
    def ask(self) -> tuple[Ids, Offsets, Ids]: ...
    def answer(self, scores: Floats) -> None: ...
    def paths(self, k: int) -> tuple[Ids, Floats, Ids, Ids]: ...
    def posteriors(self) -> Floats: ...
