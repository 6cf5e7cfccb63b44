from collections.abc import Sequence

from sklm._core.arrays import Floats, Offsets
from sklm.text._batches import Row
from sklm.text._highlight import Spans
from sklm.text._tags import Tag

def collect_spans(
    rows: tuple[Row, ...],
    labels: Sequence[Tag],
    owners: Offsets,
    kinds: Offsets,
    confidences: Floats,
    edges: Offsets,
) -> list[Spans]: ...
