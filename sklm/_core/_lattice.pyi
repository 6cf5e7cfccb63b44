import numpy as np
from numpy.typing import NDArray

from sklm._core.arrays import Floats, Ids, Offsets
from sklm._core.lattice import Lattice

class Decoder:
    def __init__(self, lattice: Lattice, summing: bool) -> None: ...
    def best_paths(self) -> tuple[Ids, Floats]: ...
    def ranked_paths(self, k: int) -> tuple[Ids, Floats, Offsets]: ...
    def marginals(self) -> tuple[Floats, Floats]: ...
    def loss(self, tags: Ids, weights: Floats) -> tuple[float, Floats, Floats]: ...
    def span_probabilities(
        self,
        starts: Offsets,
        stops: Offsets,
        span_labels: Ids,
        labels: Ids,
        joins: NDArray[np.uint8],
    ) -> Floats: ...
