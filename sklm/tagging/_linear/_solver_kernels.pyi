import numpy as np
from numpy.typing import NDArray

from sklm._core.arrays import Floats, Offsets, Singles

def move(
    x: Singles,
    descent: Singles,
    preconditioner: Singles,
    history: NDArray[np.uint32],
    slots: Offsets,
    coefficients: Singles,
    scale: float,
    in_orthant: bool,
    moved: Singles,
    start: int,
    stop: int,
) -> Floats: ...
def accept(
    x: Singles,
    gradient: Singles,
    moved: Singles,
    new_gradient: Singles,
    c1: float,
    c2: float,
    preconditioner: Singles,
    history: NDArray[np.uint32],
    slots: Offsets,
    descent: Singles,
    start: int,
    stop: int,
) -> Floats: ...
def adagrad_step(
    places: Offsets,
    gradient: Singles,
    rate: float,
    c1: float,
    c2: float,
    shares: Singles,
    squares: Singles,
    x: Singles,
) -> None: ...
