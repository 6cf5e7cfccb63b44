from sklm._core.arrays import Floats, Ids, Offsets, Singles

class LaneForwardBackward:
    def __init__(self, weights: Singles, of_edges: Floats) -> None: ...
    def run(
        self,
        scores: Singles,
        tags: Ids,
        offsets: Offsets,
        sample_weight: Floats,
        longest_first: Offsets,
    ) -> float: ...
