import numpy as np
from numpy.typing import NDArray

from sklm._core.arrays import Floats, Ids

def top_k(values: Floats | NDArray[np.float32], k: int) -> Ids: ...
def draw(weights: Floats, random_state: np.random.RandomState) -> Ids: ...
