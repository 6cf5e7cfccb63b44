from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Ids, Offsets

def add_signatures(
    words: tuple[str, ...], variant_tags: Ids, max_suffix: int, table: Vocabulary
) -> Ids: ...
def find_classes(
    words: tuple[str, ...],
    variant_tags: Ids,
    max_suffix: int,
    classes: Vocabulary,
    folded: Vocabulary | None = None,
    fallbacks: Ids | None = None,
) -> Ids: ...
def significant_cells(table: Floats, least_share: float) -> tuple[Ids, Floats]: ...
def commonest_tags(starts: Ids, tags: Ids, counts: Floats) -> Ids: ...
def interpolate(counts: Floats, parents: Offsets, parent_weight: float) -> None: ...
def emission_scores(
    ids: Ids,
    class_scores: Floats,
    known_classes: Ids,
    known_shares: Floats,
    novel_classes: Ids,
    novel_shares: Floats,
    starts: Ids,
    tags: Ids,
    scores: Floats,
) -> Floats: ...
