from sklm._core.arrays import Floats, Ids, Offsets, Singles

def scan(
    stripes: Singles | Floats,
    carries: Singles | Floats,
    odds: Singles | Floats,
    length: int,
    viterbi: bool,
    ids: Ids,
    offsets: Offsets,
    row: Singles | Floats,
    out: Floats,
) -> None: ...
