from sklm._core.arrays import Floats, Ids, Offsets, Singles

def deal(lengths: Offsets) -> tuple[Offsets, int]: ...

class LaneForwardBackward:
    def __init__(self, weights: Singles, of_edges: Floats) -> None: ...
    def run(
        self,
        scores: Singles,
        tags: Ids,
        offsets: Offsets,
        sample_weight: Floats,
        firsts: Offsets,
        n_steps: int,
    ) -> float: ...
