from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Ids

def signatures(
    words: tuple[str, ...], hints: Ids, max_suffix: int, table: Vocabulary, adding: bool
) -> Ids: ...
def emission_scores(
    ids: Ids,
    guesses: Floats,
    known_classes: Ids,
    known_shares: Floats,
    novel_classes: Ids,
    novel_shares: Floats,
    starts: Ids,
    tags: Ids,
    scores: Floats,
) -> Floats: ...
